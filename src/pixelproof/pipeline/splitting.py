"""Split: the training part with its folds, and the test part."""

from dataclasses import dataclass

import numpy as np

from pixelproof.errors import InputError
from pixelproof.grouping.find import Grouping
from pixelproof.grouping.relations import Relations
from pixelproof.models.base import TrainingSet
from pixelproof.pipeline.dataset import Dataset
from pixelproof.pipeline.labelling import LabelledSet
from pixelproof.run.audit import Leak
from pixelproof.run.evidence import SplitRecord
from pixelproof.splits.linkage import numbered
from pixelproof.splits.parts import Parts, keep_supplied, split_by_group, without_conflicts


@dataclass(frozen=True, kw_only=True)
class Split:
    parts: Parts
    examples: TrainingSet
    paths: list[str]  # of the examples
    like: SplitRecord | None = None  # of the earlier run whose parts and groups these are


def choose_parts(
    labelled: LabelledSet, grouping: Grouping, like: SplitRecord | None = None
) -> Parts:
    """With `like`, the supplied parts are an earlier run's, and stand as they are."""
    dataset, relations, parts = labelled.dataset, grouping.relations, None
    supplied = dataset.supplied_test
    if like:
        parts = Parts(kind=like.kind, train=~supplied, test=supplied)
    elif supplied.any():
        parts = keep_supplied(labelled.strata, supplied, relations.leaks)
    if parts is None:
        test = split_by_group(labelled.strata, relations.groups, dataset.digests)
        parts = Parts(kind="anew" if supplied.any() else "by group", train=~test, test=test)
    parts = parts.without(grouping.unplaced)
    return without_conflicts(parts, numbered(dataset.annotations), numbered(dataset.digests))


def supplied_leaks(dataset: Dataset, relations: Relations) -> list[Leak]:
    """As `train` and `audit` both list them."""
    paths = dataset.paths
    return [Leak(test=paths[e.test], train=paths[e.train], kind=e.kind) for e in relations.leaks]


def split_dataset(
    labelled: LabelledSet, grouping: Grouping, seed: int, like: SplitRecord | None = None
) -> Split:
    parts = choose_parts(labelled, grouping, like)
    if not parts.train.any():
        raise InputError("Every training image has several labels. Give each image only one.")
    examples = labelled.examples(parts.train, grouping.relations.fold_groups, seed)
    if not examples.fold_masks():
        raise InputError(
            f"No {labelled.task.subset_noun} has two different images, so nothing can be checked. "
            "Collect at least five images of each, and better thirty."
        )
    paths = labelled.dataset.paths_at(np.flatnonzero(parts.train))
    return Split(parts=parts, examples=examples, paths=paths, like=like)
