"""Label: from annotations to a task and its targets."""

from dataclasses import dataclass
from itertools import compress

from pixelproof.data import Annotation
from pixelproof.grouping.find import Grouping, find_groups, plan_grouping
from pixelproof.models.base import Targets, TrainingSet
from pixelproof.options import Options
from pixelproof.pipeline.dataset import Data, Dataset, read_dataset
from pixelproof.splits.folds import make_folds
from pixelproof.stats.ids import GroupIds, Mask, Strata
from pixelproof.tasks import learning_for
from pixelproof.tasks.scoring import Task


@dataclass(frozen=True, kw_only=True)
class LabelledSet:
    dataset: Dataset
    task: Task
    targets: Targets
    strata: Strata

    def examples(self, rows: Mask, groups: GroupIds, seed: int) -> TrainingSet:
        return TrainingSet(
            images=self.dataset.images.take(rows),
            targets=self.targets[rows],
            strata=self.strata[rows],
            groups=groups[rows],
            folds=make_folds(self.strata[rows], groups[rows], seed),
            objective=learning_for(self.task.fitted_on(self.targets[rows])),
            seed=seed,
        )


def task_of(dataset: Dataset, options: Options) -> Task:
    """The task that the labels outside a supplied test part define."""
    return dataset.task_type.from_labels(_training(dataset), options, dataset.catalogue.notation)


def learnable_task(dataset: Dataset, options: Options) -> Task:
    task = task_of(dataset, options)
    learning_for(task).require_learnable(task.encode(_training(dataset)), options)
    return task


def _training(dataset: Dataset) -> list[Annotation]:
    return list(compress(dataset.annotations, ~dataset.supplied_test))


def grouped(data: Data, options: Options) -> tuple[LabelledSet, Grouping]:
    """DATA, read and grouped as `train` does it, for a command that trains nothing."""
    dataset = read_dataset(data, options)
    plan = plan_grouping(dataset, options)
    dataset = dataset.embedded(plan.extractors)
    labelled = label(dataset, task_of(dataset, options))
    return labelled, find_groups(labelled.dataset, plan, labelled.strata)


def label(dataset: Dataset, task: Task) -> LabelledSet:
    """Images whose labels the task cannot use are left out, with its reason."""
    rejections = map(task.rejection, dataset.annotations)
    reasons = {row: reason for row, reason in enumerate(rejections) if reason}
    dataset = dataset.leaving_out(reasons)
    targets = task.encode(dataset.annotations)
    return LabelledSet(dataset=dataset, task=task, targets=targets, strata=task.strata(targets))
