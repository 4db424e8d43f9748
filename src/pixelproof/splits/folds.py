"""Folds for cross-validation that keep groups whole and spread each stratum evenly."""

import numpy as np
from numpy.typing import NDArray

from pixelproof.stats.ids import FoldIds, GroupIds, Rows, Strata

NEVER_HELD_OUT = -1


def group_stratum_counts(strata: Strata, groups: GroupIds) -> tuple[GroupIds, NDArray[np.int32]]:
    """Groups numbered from 0 as they first appear, and each one's images of each stratum."""
    _, first, inverse = np.unique(groups, return_index=True, return_inverse=True)
    numbers = np.argsort(np.argsort(first))[inverse]
    counts = np.zeros((numbers.max() + 1, strata.max() + 1), dtype=np.int32)
    np.add.at(counts, (numbers, strata), 1)
    return numbers, counts


def make_folds(strata: Strata, groups: GroupIds, seed: int, most: int = 5) -> FoldIds:
    """A fold for each image: `most` folds, or fewer where no stratum has that many groups.

    The only group of a stratum is never held out, since no model could then get it right.
    """
    numbers, counts = group_stratum_counts(strata, groups)
    groups_per_stratum = np.count_nonzero(counts, axis=0)
    indispensable = counts[:, groups_per_stratum == 1].sum(axis=1) > 0
    shares = counts / np.maximum(counts.sum(axis=0), 1)
    filled = np.zeros((min(most, groups_per_stratum.max()), counts.shape[1]))
    totals = np.zeros(len(filled))
    fold_of_group = np.full(len(counts), NEVER_HELD_OUT)

    # Large groups go first, but sizes are blurred so that the seed matters for them too.
    rank = counts.sum(axis=1) * np.random.default_rng(seed).uniform(1, 3, len(counts))
    for group in np.argsort(-rank):
        if not indispensable[group]:
            fold = np.lexsort((totals, (filled @ shares[group]).round(12)))[0]
            filled[fold] += shares[group]
            totals[fold] += shares[group].sum()
            fold_of_group[group] = fold
    return fold_of_group[numbers]


def spread_sample(strata: Strata, groups: GroupIds, most: int) -> Rows:
    """At most `most` rows, taken from the strata in turn and, within one, from its groups."""
    by_group = np.argsort(_turns(groups), kind="stable")
    return np.sort(by_group[np.argsort(_turns(strata[by_group]), kind="stable")[:most]])


def _turns(keys: GroupIds) -> NDArray[np.intp]:
    """For each element, how many earlier ones have the same key."""
    order = np.argsort(keys, kind="stable")
    turns = np.empty(len(keys), dtype=np.intp)
    turns[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return turns
