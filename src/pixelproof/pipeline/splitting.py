"""Split: the training part with its folds, and the test part."""

from dataclasses import dataclass, replace

import numpy as np

from pixelproof.checks.scoring import Scorer
from pixelproof.errors import InputError
from pixelproof.models.base import TrainingSet
from pixelproof.models.head import probe
from pixelproof.options import Options
from pixelproof.pipeline.grouping import Descriptor, GroupingPlan
from pixelproof.pipeline.labelling import LabelledSet
from pixelproof.splits.folds import NEVER_HELD_OUT
from pixelproof.splits.groups import Relations
from pixelproof.splits.linkage import numbered
from pixelproof.splits.parts import Parts, keep_supplied, split_by_group, without_conflicts
from pixelproof.stats.ids import GroupIds, Mask

_GAP_THAT_MATTERS = 0.02
_PROBE_REPEATS = 3  # one shuffle of a small set moves its score by as much as the gap
_IMAGES_FOR_ONE_PROBE = 2000


@dataclass(frozen=True, kw_only=True)
class Split:
    parts: Parts
    examples: TrainingSet
    paths: list[str]  # of the examples


def choose_parts(labelled: LabelledSet, relations: Relations, plan: GroupingPlan) -> Parts:
    def grouping_matters(train: Mask) -> bool:
        examples = labelled.examples(train, relations.fold_groups, seed=0)
        return _grouping_gap(labelled, examples, plan.descriptor) > _GAP_THAT_MATTERS

    dataset, parts = labelled.dataset, None
    supplied = dataset.supplied_test.any()
    if plan.settled:
        parts = Parts(kind=plan.settled, train=~dataset.supplied_test, test=dataset.supplied_test)
    elif supplied:
        parts = keep_supplied(labelled.strata, dataset.supplied_test, relations, grouping_matters)
    if parts is None:
        test = split_by_group(labelled.strata, relations.groups, dataset.digests)
        parts = Parts(kind="anew" if supplied else "by group", train=~test, test=test)
    return without_conflicts(parts, numbered(dataset.labels), numbered(dataset.digests))


def split_dataset(
    labelled: LabelledSet, relations: Relations, plan: GroupingPlan, seed: int
) -> Split:
    parts = choose_parts(labelled, relations, plan)
    if not parts.train.any():
        raise InputError("Every training image has several labels. Give each image only one.")
    examples = labelled.examples(parts.train, relations.fold_groups, seed)
    if not examples.fold_masks():
        raise InputError(
            f"No {labelled.task.subset_noun} has two different images, so nothing can be checked. "
            "Collect at least five images of each, and better thirty."
        )
    paths = labelled.dataset.paths_at(np.flatnonzero(parts.train))
    return Split(parts=parts, examples=examples, paths=paths)


def _grouping_gap(labelled: LabelledSet, examples: TrainingSet, descriptor: Descriptor) -> float:
    """How much higher a plain head scores when folds ignore the groups."""
    if len(np.unique(examples.groups)) == len(examples):
        return 0.0
    features, task = descriptor.of(examples.images), labelled.task
    if not (scored := examples.folds != NEVER_HELD_OUT).any():
        return 1.0

    def score(groups: GroupIds, seed: int) -> float:
        # A seed of its own: the user's seed must not move images between the parts.
        outputs = probe(features, replace(examples, seed=seed).regrouped(groups))
        scorer = Scorer.calibrated(task, examples, [""] * len(examples), outputs, Options())
        return task.metric.of(scorer.score(outputs, scored)).value

    seeds = range(_PROBE_REPEATS if len(examples) < _IMAGES_FOR_ONE_PROBE else 1)
    alone = np.arange(len(examples))
    return float(np.mean([score(alone, seed) - score(examples.groups, seed) for seed in seeds]))
