"""The groups that a split respects, and what to do when one of them swallows a class."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pixelproof.splits.folds import group_stratum_counts
from pixelproof.splits.linkage import joined, numbered
from pixelproof.stats.ids import GroupIds, Strata

_SMALLEST_SWALLOWED_CLASS = 2


@dataclass(frozen=True, kw_only=True)
class Relations:
    """A cluster number for each image, three times over; each level contains the one before."""

    copies: GroupIds
    repeats: GroupIds
    groups: GroupIds
    fold_groups: GroupIds  # `groups`, unless the user's are too few to validate with
    swallowed: Sequence[int] = ()  # classes whose main group had to be divided
    is_named: bool = False
    binding: bool = False  # the user asked for these groups, so no split may cross them


def guessed_relations(levels: Sequence[GroupIds], copies: GroupIds, strata: Strata) -> Relations:
    """Groups from `levels`: nested clusterings from the loosest to the tight repeats.

    A group that leaves a class nothing to be tested on gives way to the next level within it.
    `strata` is -1 where a label must not be seen.
    """
    groups = levels[0]
    swallowed: set[int] = set()
    for finer in [*levels[1:], copies]:
        divide, classes = _swallowing(groups, strata, is_tight=finer is copies)
        divided = _divided(groups, divide, finer)
        if divided.max() > groups.max():
            groups, swallowed = divided, swallowed | classes
    return Relations(
        copies=copies,
        repeats=numbered(list(zip(groups.tolist(), levels[-1].tolist(), strict=True))),
        groups=groups,
        fold_groups=groups,
        swallowed=sorted(swallowed),
    )


def named_relations(
    named: GroupIds, copies: GroupIds, strata: Strata, *, binding: bool
) -> Relations:
    """The user's groups, joined where they share a copy. The test part never divides them."""
    groups = joined(named, copies)
    counts = _counts(groups, strata)
    per_class = np.count_nonzero(counts, axis=0)
    fold_groups, swallowed = groups, []
    if np.count_nonzero(per_class > 1) < 2:  # no two classes could be validated
        lone = (per_class == 1) & (counts.sum(axis=0) >= _SMALLEST_SWALLOWED_CLASS)
        fold_groups = _divided(groups, counts[:, lone].sum(axis=1) > 0, copies)
        swallowed = np.flatnonzero(lone).tolist()
    return Relations(
        copies=copies,
        repeats=copies,
        groups=groups,
        fold_groups=fold_groups,
        swallowed=swallowed,
        is_named=True,
        binding=binding,
    )


def _swallowing(
    groups: GroupIds, strata: Strata, *, is_tight: bool
) -> tuple[NDArray[np.bool_], set[int]]:
    """Which groups to divide, and for the sake of which classes."""
    counts = _counts(groups, strata)
    shares = counts / np.maximum(counts.sum(axis=0), 1)
    # Most of several classes in one group is a fixed scene. Knowing it gives no label away.
    holds = (shares > 0.5) & (np.count_nonzero(shares > 0.5, axis=1) > 1)[:, np.newaxis]
    # Tight repeats are real, so they are divided only when the class has next to nothing else.
    holds |= shares > (0.9 if is_tight else 2 / 3)
    return holds.any(axis=1), set(np.flatnonzero(holds.any(axis=0)).tolist())


def _counts(groups: GroupIds, strata: Strata) -> NDArray[np.int32]:
    return group_stratum_counts(strata + 1, groups)[1][:, 1:]


def _divided(groups: GroupIds, divide: NDArray[np.bool_], finer: GroupIds) -> GroupIds:
    within = np.where(divide[groups], finer, -1)
    return numbered(list(zip(groups.tolist(), within.tolist(), strict=True)))
