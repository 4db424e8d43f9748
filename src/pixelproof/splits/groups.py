"""The groups that a split respects, from names, from appearance, or from both.

Throughout, `strata` is -1 for an image of a supplied test part, whose label must not be seen.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pixelproof.splits.folds import group_stratum_counts
from pixelproof.splits.leaks import (
    LeakedPair,
    crosses,
    crossing_pairs,
    leaked_pairs,
    shares_stratum,
    within,
)
from pixelproof.splits.linkage import Pairs, joined, linked, numbered, successive_pairs
from pixelproof.splits.overlap_search import FIRST_TRIES, Pictures, find_overlaps
from pixelproof.splits.related import Similarity
from pixelproof.stats.ids import GroupIds, Mask, Strata

_CLOSE, _VERY_CLOSE = 0.6, 0.4  # relative distances
_GROUPS_LEFT = 0.8  # of the named or the loosest groups, whichever are fewer
_FEWEST_CLOSE = 3  # test images; fewer may be look-alikes by chance
_KAPPA_OF_FRAMES, _KAPPA_OF_SHOTS, _KAPPA_OF_NAMES = 0.9, 0.85, 0.3


@dataclass(frozen=True, kw_only=True)
class Relations:
    copies: GroupIds
    groups: GroupIds
    fold_groups: GroupIds  # `groups`, unless the user's are too few to validate with
    divided_strata: Sequence[int] = ()  # those that lay mostly in one group, which was divided
    leaks: Sequence[LeakedPair] = ()  # across a supplied split


def named_relations(named: GroupIds, copies: GroupIds, strata: Strata) -> Relations:
    """Named groups, joined where they share a copy. The test part never divides them."""
    fold_groups = groups = joined(named, copies)
    counts, test = _counts(groups, strata), strata < 0
    per_stratum = np.count_nonzero(counts, axis=0)
    if np.sum(per_stratum > 1) < min(2, int(np.sum(per_stratum > 0))):
        # Nothing could be validated, so the folds alone divide each stratum's only group.
        fold_groups = _divided(groups, counts[:, per_stratum == 1].sum(axis=1) > 0, copies)
    gained = np.count_nonzero(_counts(fold_groups, strata), axis=0) > per_stratum
    return Relations(
        copies=copies,
        groups=groups,
        fold_groups=fold_groups,
        divided_strata=np.flatnonzero(gained & (per_stratum == 1)).tolist(),
        leaks=leaked_pairs(
            {"copy": crossing_pairs(copies, test), "group": crossing_pairs(groups, test)}, test
        ),
    )


def found_relations(
    similarity: Similarity,
    strata: Strata,
    pictures: Pictures,
    named: GroupIds | None = None,
    *,
    binding: bool = False,
) -> Relations:
    """Groups from appearance, joined with the `named` ones, which are never divided.

    A name on both sides of a supplied split is a leak if it tells the stratum, or with `binding`.
    """
    copies, repeats, test = similarity.copies, similarity.levels[-1], strata < 0
    is_fixed_scene = _is_fixed_scene(similarity, strata)
    overlaps = _overlaps(similarity, copies if is_fixed_scene else repeats, test, pictures)
    overlapping = linked(len(strata), overlaps)
    levels = [*(joined(level, overlapping) for level in similarity.levels), repeats]
    groups, divided = divide_dominant(levels, copies, strata)
    repeats = _common(groups, repeats)

    if is_fixed_scene:
        pairs = similarity.pairs_closer_than(_VERY_CLOSE)
        repeated, shots = pairs[within(pairs, repeats)], pairs[:0]
    else:
        repeated = crossing_pairs(repeats, test)
        shots = _other_shots(similarity, groups, joined(repeats, overlapping), strata)
    if named is not None:
        if binding or shares_stratum(successive_pairs(named, ~test), strata, _KAPPA_OF_NAMES):
            shots = np.vstack([crossing_pairs(named, test), shots])
        divisions = [_common(level, groups) for level in levels[:-1]]  # each with the overlaps
        groups, divided = _joined_with_names(divisions, joined(named, copies), strata), []
    copied = crossing_pairs(copies, test)
    return Relations(
        copies=copies,
        groups=groups,
        fold_groups=groups,
        divided_strata=divided,
        leaks=leaked_pairs(
            {"copy": copied, "repeat": repeated, "overlap": overlaps, "group": shots}, test
        ),
    )


def _joined_with_names(levels: Sequence[GroupIds], named: GroupIds, strata: Strata) -> GroupIds:
    """By the loosest level that leaves most of the groups.

    Names run across look-alikes, so that together they can chain a whole stratum into one group.
    """
    enough = _GROUPS_LEFT * min(named.max(), levels[0].max())
    *looser, tightest = (joined(level, named) for level in levels)
    kept = [level for level in looser if level.max() >= enough]
    return divide_dominant([*kept, tightest], named, strata)[0]


def _is_fixed_scene(similarity: Similarity, strata: Strata) -> bool:
    """Whether the tight repeats are one scene with different things in it, as their labels show."""
    repeats, nearest = similarity.levels[-1], similarity.nearest_outside(similarity.copies)
    return not (
        similarity.is_coarse
        or shares_stratum(successive_pairs(repeats, strata >= 0), strata, _KAPPA_OF_SHOTS)
        # A long clip may change its label, and its neighbouring frames still agree.
        or shares_stratum(nearest[within(nearest, repeats)], strata, _KAPPA_OF_FRAMES)
    )


def _overlaps(similarity: Similarity, known: GroupIds, test: Mask, pictures: Pictures) -> Pairs:
    """Overlaps that would cross the split, among pairs that are not `known` to be related."""
    wanted = ~within(similarity.pairs, known)
    pairs, distances = similarity.pairs[wanted], similarity.relative_distances[wanted]
    if test.any():
        rows = np.flatnonzero(crosses(pairs, test))
    else:  # a few pairs within groups show whether this set is worth searching
        is_grouped = within(pairs, similarity.levels[0])
        rows = np.append(np.flatnonzero(is_grouped)[:FIRST_TRIES], np.flatnonzero(~is_grouped))
    return find_overlaps(pairs[rows], distances[rows] < _CLOSE, pictures, len(test))


def _other_shots(
    similarity: Similarity, groups: GroupIds, explained: GroupIds, strata: Strata
) -> Pairs:
    """Across the split, the groups that are shots of one thing rather than look-alikes.

    In such a group, a third of the test images have a close training image, other than those
    already `explained`.
    """
    test = strata < 0

    def closer_than(limit: float) -> Pairs:
        pairs = similarity.pairs_closer_than(limit)
        return pairs[within(pairs, groups) & ~within(pairs, explained)]

    close = closer_than(_CLOSE)
    if not shares_stratum(close, strata, _KAPPA_OF_SHOTS):
        return close[:0]
    if test[np.unique(close[crosses(close, test)])].sum() < _FEWEST_CLOSE:
        close = closer_than(_VERY_CLOSE)
    close, loose = close[crosses(close, test)], crossing_pairs(groups, test)
    tested, confirmed = (np.unique(pairs[test[pairs]]) for pairs in (loose, close))
    if 3 * len(confirmed) < len(tested):  # else all the groups are likely to be real
        sizes, proofs = (np.bincount(groups[r], minlength=len(test)) for r in (tested, confirmed))
        loose = loose[(3 * proofs >= sizes)[groups[loose[:, 0]]]]
    return np.vstack([close, loose])


def divide_dominant(
    levels: Sequence[GroupIds], finest: GroupIds, strata: Strata
) -> tuple[GroupIds, list[int]]:
    """Groups from nested clusterings, the loosest first, and the strata that made one divide.

    A group that leaves a stratum nothing to be tested on gives way to the next level within it.
    """
    groups, divided = levels[0], set[int]()
    for finer in [*levels[1:], finest]:
        holds = _holds_most(groups, strata, is_tight=finer is finest)
        before = np.count_nonzero(_counts(groups, strata), axis=0)
        groups = _divided(groups, holds.sum(axis=1) > 0, finer)
        gained = np.count_nonzero(_counts(groups, strata), axis=0) > before
        divided |= set(np.flatnonzero(holds.any(axis=0) & gained).tolist())
    return groups, sorted(divided)


def _holds_most(groups: GroupIds, strata: Strata, *, is_tight: bool) -> NDArray[np.bool_]:
    """(groups, strata). A stratum of one image gains nothing from any division."""
    counts = _counts(groups, strata)
    shares = np.where(counts > 1, counts / np.maximum(counts.sum(axis=0), 1), 0)
    # Most of several strata in one group is a fixed scene. Knowing it gives no label away.
    holds = (shares > 0.5) & (np.count_nonzero(shares > 0.5, axis=1) > 1)[:, np.newaxis]
    # Tight repeats are real, so they are divided only when the stratum has next to nothing else.
    return np.asarray(holds | (shares > (0.9 if is_tight else 2 / 3)))


def _counts(groups: GroupIds, strata: Strata) -> NDArray[np.int32]:
    return group_stratum_counts(strata + 1, groups)[1][:, 1:]


def _divided(groups: GroupIds, divide: Mask, finer: GroupIds) -> GroupIds:
    """`divide` has a value for each group, in the order in which they first appear."""
    return _common(groups, np.where(divide[numbered(groups.tolist())], finer, -1))


def _common(first: GroupIds, second: GroupIds) -> GroupIds:
    """Together only where both are."""
    return numbered(list(zip(first.tolist(), second.tolist(), strict=True)))
