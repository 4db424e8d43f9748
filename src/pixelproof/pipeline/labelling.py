"""Label: from annotations to a task and its targets."""

from dataclasses import dataclass
from itertools import compress

from pixelproof.models.base import Targets, TrainingSet
from pixelproof.options import Options
from pixelproof.pipeline.dataset import Dataset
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


def learnable_task(dataset: Dataset, options: Options) -> Task:
    """The task that the labels outside a supplied test part define."""
    labels = list(compress(dataset.annotations, ~dataset.supplied_test))
    task = dataset.task_type.from_labels(labels, options, dataset.catalogue.notation)
    learning_for(task).require_learnable(task.encode(labels), options)
    return task


def label(dataset: Dataset, task: Task) -> LabelledSet:
    """Images whose labels the task cannot use are left out, with its reason."""
    rejections = map(task.rejection, dataset.annotations)
    reasons = {row: reason for row, reason in enumerate(rejections) if reason}
    dataset = dataset.leaving_out(reasons)
    targets = task.encode(dataset.annotations)
    return LabelledSet(dataset=dataset, task=task, targets=targets, strata=task.strata(targets))
