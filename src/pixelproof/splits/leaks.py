"""Leaks: training images that are related to test images."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np

from pixelproof.splits.linkage import Pairs
from pixelproof.stats.ids import GroupIds, Mask, Strata

LeakKind = Literal["copy", "repeat", "overlap", "group"]

_FEWEST_PAIRS = 10  # to judge by


class LeakedPair(NamedTuple):
    train: int
    test: int
    kind: LeakKind


def leaked_pairs(related: Mapping[LeakKind, Pairs], test: Mask) -> list[LeakedPair]:
    """Enough of the pairs that cross the split to name each image in one. The first kind wins."""
    leaks, named = [], set[int]()
    for kind, pairs in related.items():
        for first, second in pairs[crosses(pairs, test)].tolist():
            if not {first, second} <= named:
                named |= {first, second}
                trained, tested = (second, first) if test[first] else (first, second)
                leaks.append(LeakedPair(trained, tested, kind))
    return leaks


def crosses(pairs: Pairs, test: Mask) -> Mask:
    return np.asarray(test[pairs[:, 0]] != test[pairs[:, 1]])


def within(pairs: Pairs, clusters: GroupIds) -> Mask:
    return np.asarray(clusters[pairs[:, 0]] == clusters[pairs[:, 1]])


def crossing_pairs(clusters: GroupIds, test: Mask) -> Pairs:
    """Each image of a cluster that lies on both sides, with a member from the other side."""
    pairs = []
    for side in (test, ~test):
        member = np.full(clusters.max() + 1, -1)
        member[clusters[side]] = np.flatnonzero(side)
        rows = np.flatnonzero(~side & (member[clusters] >= 0))
        pairs.append(np.column_stack([rows, member[clusters[rows]]]))
    return np.concatenate(pairs)


def shares_stratum(pairs: Pairs, strata: Strata, least: float) -> bool:
    """Whether such pairs agree in stratum, by a Cohen's kappa of `least`, or are too few to tell.

    Where they do not, what relates them is a scene that recurs under any label, as before a fixed
    camera. A stratum of -1 is not seen.
    """
    seen = strata[pairs][(strata[pairs] >= 0).all(axis=1)]
    if len(seen) < _FEWEST_PAIRS:
        return True
    counts = np.bincount(strata[strata >= 0])
    chance = (counts @ counts) / counts.sum() ** 2
    return bool(np.mean(seen[:, 0] == seen[:, 1]) - chance >= least * (1 - chance))
