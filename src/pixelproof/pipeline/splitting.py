"""Split: the training part with its folds, and the test part."""

from dataclasses import dataclass, replace

import numpy as np

from pixelproof.errors import InputError
from pixelproof.models.base import Examples
from pixelproof.models.head import probe
from pixelproof.pipeline.dataset import Dataset
from pixelproof.pipeline.grouping import Descriptor, relate
from pixelproof.pipeline.settings import Settings
from pixelproof.splits.folds import NEVER_HELD_OUT, make_folds
from pixelproof.splits.groups import Relations
from pixelproof.splits.linkage import numbered
from pixelproof.splits.parts import (
    Mask,
    Parts,
    keep_supplied,
    split_by_group,
    supplied_test,
    without_conflicts,
)
from pixelproof.stats.scores import Labels, balanced_accuracy

_GAP_THAT_MATTERS = 0.02
_PROBE_REPEATS = 3  # one shuffle of a small set moves its score by as much as the gap
_IMAGES_FOR_ONE_PROBE = 2000


@dataclass(frozen=True, kw_only=True)
class Split:
    dataset: Dataset
    relations: Relations
    parts: Parts
    examples: Examples


def require_classes(dataset: Dataset) -> None:
    if len(dataset.classes) < 2:
        raise InputError(
            f"The images to learn from are all of one class, {dataset.classes[0]!r}, and a "
            "classifier needs two or more. Put each class in a folder of its own inside DATA."
        )


def without_unlearnable_classes(dataset: Dataset) -> Dataset:
    """Leave out the classes that DATA has only in its test part."""
    learnable = np.isin(dataset.labels, dataset.labels[~supplied_test_part(dataset)])
    rows = np.flatnonzero(~learnable).tolist()
    return dataset.leaving_out(
        {row: f"class '{dataset.entries[row].label}' has no training image" for row in rows}
    )


def choose_parts(dataset: Dataset, relations: Relations, descriptor: Descriptor) -> Parts:
    def grouping_matters(train: Mask) -> bool:
        examples = make_examples(dataset, train, relations.fold_groups, seed=0)
        return _grouping_gap(examples, descriptor) > _GAP_THAT_MATTERS

    parts, supplied = None, supplied_test_part(dataset)
    if supplied.any():
        parts = keep_supplied(dataset.labels, supplied, relations, grouping_matters)
    if parts is None:
        test = split_by_group(dataset.labels, relations.groups, dataset.digests)
        parts = Parts(kind="anew" if supplied.any() else "by group", train=~test, test=test)
    return without_conflicts(parts, dataset.labels, numbered(dataset.digests))


def split_dataset(dataset: Dataset, settings: Settings, descriptor: Descriptor) -> Split:
    relations = relate(dataset, settings, descriptor, ~supplied_test_part(dataset))
    parts = choose_parts(dataset, relations, descriptor)
    if not parts.train.any():
        raise InputError("Every training image has several labels. Give each image only one.")
    examples = make_examples(dataset, parts.train, relations.fold_groups, settings.seed)
    if (examples.folds == NEVER_HELD_OUT).all():
        raise InputError(
            "No class has two different images, so nothing can be checked. Collect at least "
            "five images of each class, and better thirty."
        )
    return Split(dataset=dataset, relations=relations, parts=parts, examples=examples)


def make_examples(dataset: Dataset, rows: Mask, groups: Labels, seed: int) -> Examples:
    labels = dataset.labels[rows]
    return Examples(
        images=dataset.images.take(rows),
        labels=labels,
        groups=groups[rows],
        folds=make_folds(labels, groups[rows], seed),
        classes=len(dataset.classes),
        seed=seed,
    )


def refolded(examples: Examples, groups: Labels, seed: int) -> Examples:
    """The same examples, with folds that keep only these `groups` whole."""
    return replace(examples, groups=groups, folds=make_folds(examples.labels, groups, seed))


def supplied_test_part(dataset: Dataset) -> Mask:
    return supplied_test([entry.part for entry in dataset.entries])


def _grouping_gap(examples: Examples, descriptor: Descriptor) -> float:
    """How much higher a plain head scores when folds ignore the groups."""
    if len(np.unique(examples.groups)) == len(examples.groups):
        return 0.0
    features = descriptor.of(examples.images)
    scored = examples.folds != NEVER_HELD_OUT
    if not scored.any():
        return 1.0

    def mean_score(groups: Labels) -> float:
        repeats = _PROBE_REPEATS if len(groups) < _IMAGES_FOR_ONE_PROBE else 1
        # Seeds of its own: the user's seed must not move images between the parts.
        runs = [probe(features, refolded(examples, groups, seed)) for seed in range(repeats)]
        guesses = [logits[scored].argmax(axis=1) for logits in runs]
        return float(np.mean([balanced_accuracy(examples.labels[scored], g) for g in guesses]))

    return mean_score(np.arange(len(features))) - mean_score(examples.groups)
