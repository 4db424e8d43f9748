"""The one rule: groups join every certain relation, and then look-alikes where there is room.

Throughout, `strata` is -1 for an image of a supplied test part, whose label must not be seen.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pixelproof.grouping.joining import chains
from pixelproof.grouping.overlap_search import FIRST_TRIES, Pictures, find_overlaps
from pixelproof.grouping.similarity import Similarity
from pixelproof.splits.folds import group_stratum_counts
from pixelproof.splits.leaks import (
    LeakedPair,
    LeakKind,
    crosses,
    crossing_pairs,
    leaked_pairs,
    shares_stratum,
    within,
)
from pixelproof.splits.linkage import Pairs, joined, linked, numbered, successive_pairs
from pixelproof.stats.ids import GroupIds, Mask, Strata

_CLOSE, _VERY_CLOSE = 0.6, 0.4  # relative distances
_FEWEST_CLOSE = 3  # test images; fewer may be look-alikes by chance
_KAPPA_OF_SHOTS = 0.85


@dataclass(frozen=True, kw_only=True)
class Relations:
    copies: GroupIds
    related: GroupIds  # by a name, a video, an overlap or a repeat
    groups: GroupIds  # those, and look-alikes
    fold_groups: GroupIds  # `groups`, unless the named ones are too few to validate with
    divided_strata: Sequence[int] = ()  # those that lay mostly in one group, which was divided
    leaks: Sequence[LeakedPair] = ()  # across a supplied split


def relate(
    similarity: Similarity,
    strata: Strata,
    pictures: Pictures,
    *,
    names: Sequence[GroupIds] = (),
    binding: Sequence[GroupIds] = (),
    videos: GroupIds | None = None,
    look_alikes: bool = True,
) -> Relations:
    """Join all that relates these images, and list what crosses a supplied split.

    names: the groups that each kind of name gives. They are never divided.
    binding: those of the `names` that a supplied split must not divide either.
    videos: each video with its frames.
    look_alikes: whether images that merely look alike may share a group too.
    """
    copies, test = similarity.copies, strata < 0
    named = joined(copies, *names)
    videos = copies if videos is None else videos
    *alike, repeats = similarity.levels
    is_fixed_scene = _is_fixed_scene(similarity, strata)
    # Where names place most images, likeness that has to give way to them is no loss.
    has_namesake = np.bincount(named)[named] > np.bincount(copies)[copies]
    is_named = not look_alikes or has_namesake.mean() > 0.5
    levels = [level for level in alike if look_alikes and not chains(level, named)]
    if not (is_fixed_scene and is_named):
        levels.append(repeats)

    searched, _ = divide_dominant([joined(level, named) for level in levels], named, strata)
    known = copies if is_fixed_scene else _common(repeats, searched)
    overlaps = _overlaps(similarity, known, searched, test, pictures)
    overlapping = linked(len(strata), overlaps)
    certain, divided = divide_dominant([joined(named, videos, overlapping)], named, strata)
    groups, divided_alike = divide_dominant([joined(e, certain) for e in levels], certain, strata)
    repeats = _common(groups, repeats)

    if is_fixed_scene:
        pairs = similarity.pairs_closer_than(_VERY_CLOSE)
        repeated, shots = pairs[within(pairs, repeats)], pairs[:0]
    else:
        repeated = crossing_pairs(repeats, test)
        shots = _other_shots(similarity, joined(repeats, overlapping), strata)
    bound = joined(copies, overlapping, videos, *binding)
    kinds: dict[LeakKind, Pairs] = {
        "copy": crossing_pairs(copies, test),
        "repeat": repeated,
        "overlap": overlaps,
        "group": np.vstack([crossing_pairs(bound, test), shots]),
    }
    related = certain if is_fixed_scene else joined(certain, repeats)
    if not is_named:
        divided += divided_alike
    return settle(groups, copies, related, strata, divided, leaked_pairs(kinds, test))


def relate_by_names(names: Sequence[GroupIds], copies: GroupIds, strata: Strata) -> Relations:
    """The same rule, for images that cannot be compared."""
    groups, test = joined(copies, *names), strata < 0
    kinds: dict[LeakKind, Pairs] = {
        "copy": crossing_pairs(copies, test),
        "group": crossing_pairs(groups, test),
    }
    return settle(groups, copies, groups, strata, [], leaked_pairs(kinds, test))


def settle(
    groups: GroupIds,
    copies: GroupIds,
    related: GroupIds,
    strata: Strata,
    divided: Sequence[int] = (),
    leaks: Sequence[LeakedPair] = (),
) -> Relations:
    """These groups as they are. If nothing could be validated, the folds alone divide some."""
    fold_groups, counts = groups, _counts(groups, strata)
    per_stratum = np.count_nonzero(counts, axis=0)
    if np.sum(per_stratum > 1) < min(2, int(np.sum(per_stratum > 0))):
        fold_groups = _divided(groups, counts[:, per_stratum == 1].sum(axis=1) > 0, copies)
    gained = np.count_nonzero(_counts(fold_groups, strata), axis=0) > per_stratum
    return Relations(
        copies=copies,
        related=_common(related, groups),
        groups=groups,
        fold_groups=fold_groups,
        divided_strata=sorted({*divided, *np.flatnonzero(gained & (per_stratum == 1)).tolist()}),
        leaks=leaks,
    )


def _is_fixed_scene(similarity: Similarity, strata: Strata) -> bool:
    """Whether the tight repeats are one scene with different things in it, as their labels show."""
    repeats, nearest = similarity.levels[-1], similarity.nearest_outside(similarity.copies)
    return not (
        similarity.is_coarse
        or shares_stratum(successive_pairs(repeats, strata >= 0), strata, _KAPPA_OF_SHOTS)
        # A long clip may change its label, and its neighbouring frames still agree.
        or shares_stratum(nearest[within(nearest, repeats)], strata, _KAPPA_OF_SHOTS)
    )


def _overlaps(
    similarity: Similarity, known: GroupIds, groups: GroupIds, test: Mask, pictures: Pictures
) -> Pairs:
    """Overlaps that would cross the split, among pairs that are not `known` to be related."""
    wanted = ~within(similarity.pairs, known)
    pairs, distances = similarity.pairs[wanted], similarity.relative_distances[wanted]
    rows = np.arange(len(pairs))
    if not test.any():  # a few pairs within groups show whether this set is worth searching
        is_grouped = within(pairs, groups)
        rows = np.append(np.flatnonzero(is_grouped)[:FIRST_TRIES], np.flatnonzero(~is_grouped))
    return find_overlaps(pairs[rows], distances[rows] < _CLOSE, pictures, test)


def _other_shots(similarity: Similarity, explained: GroupIds, strata: Strata) -> Pairs:
    """Pairs across the split that are shots of one thing, other than those already `explained`.

    Any set holds a few pairs that merely look alike, so those count only where they are too many.
    """
    test = strata < 0
    groups = divide_dominant(similarity.levels, similarity.copies, strata)[0]

    def closer_than(limit: float) -> Pairs:
        pairs = similarity.pairs_closer_than(limit)
        return pairs[within(pairs, groups) & ~within(pairs, explained)]

    def tested(pairs: Pairs) -> int:
        return int(test[np.unique(pairs[crosses(pairs, test)])].sum())

    close, very_close = closer_than(_CLOSE), closer_than(_VERY_CLOSE)
    if not shares_stratum(close, strata, _KAPPA_OF_SHOTS):
        return close[:0]
    if tested(close) >= max(_FEWEST_CLOSE, test.sum() / 3):
        return np.vstack([close, crossing_pairs(groups, test)])
    if tested(very_close) >= max(_FEWEST_CLOSE, tested(close) / 3):
        return close
    return very_close


def divide_dominant(
    levels: Sequence[GroupIds], finest: GroupIds, strata: Strata
) -> tuple[GroupIds, list[int]]:
    """Groups from nested clusterings, the loosest first, and the strata that made one divide.

    A group that leaves a stratum nothing to be tested on gives way to the next level within it.
    """
    groups, *finer_levels = *levels, finest
    divided = set[int]()
    for finer in finer_levels:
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
