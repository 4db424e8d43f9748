"""Split: the training part with its folds, and the test part."""

from dataclasses import dataclass

import numpy as np

from pixelproof.errors import InputError
from pixelproof.models.base import TrainingSet
from pixelproof.pipeline.grouping import GroupingPlan
from pixelproof.pipeline.labelling import LabelledSet
from pixelproof.splits.groups import Relations
from pixelproof.splits.linkage import numbered
from pixelproof.splits.parts import Parts, keep_supplied, split_by_group, without_conflicts


@dataclass(frozen=True, kw_only=True)
class Split:
    parts: Parts
    examples: TrainingSet
    paths: list[str]  # of the examples


def choose_parts(labelled: LabelledSet, relations: Relations, plan: GroupingPlan) -> Parts:
    dataset, parts = labelled.dataset, None
    supplied = dataset.supplied_test.any()
    if plan.settled:
        parts = Parts(
            kind=plan.settled.split.kind, train=~dataset.supplied_test, test=dataset.supplied_test
        )
    elif supplied:
        parts = keep_supplied(labelled.strata, dataset.supplied_test, relations.leaks)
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
