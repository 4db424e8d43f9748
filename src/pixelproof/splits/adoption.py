"""Whether something that came with the images, such as a column, marks groups of them.

An image's nearest neighbour is often too little to group by, but is ample to confirm a grouping:
it shares the image's value more often than values shuffled within each stratum would.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.special import pdtrc

from pixelproof.splits.leaks import within
from pixelproof.splits.linkage import Pairs, joined
from pixelproof.splits.related import Similarity
from pixelproof.stats.ids import GroupIds, Strata

FEWEST_GROUPS = 10  # fewer values are a coarse factor, such as the site
_FEWEST_IDS = 5
_GROUPS_FOR_A_STRATUM = 3  # two to validate with, and one to test
_FALSE_ADOPTION = 0.001  # the chance of one, over all the candidates of a set
_TIMES_CHANCE = 2
_LEAST_SHARE = 0.15  # of the images that share their value with any other


@dataclass(frozen=True)
class Support:
    """How many pairs of nearest neighbours share a value."""

    observed: int
    expected: float  # by chance
    possible: int  # pairs in which an image shares its value with any other

    @property
    def p_value(self) -> float:
        """The pairs form a forest, so they are nearly independent; Poisson's tail is the wider."""
        return float(pdtrc(self.observed - 1, self.expected)) if self.observed else 1.0

    @property
    def surprise(self) -> float:
        """The log-likelihood ratio, which still ranks those whose p-value rounds to zero."""
        excess = self.observed - self.expected
        return float(self.observed * np.log1p(excess / self.expected) - excess) if excess > 0 else 0

    def marks_groups(self, candidates: int) -> bool:
        needed = max(_TIMES_CHANCE * self.expected, _LEAST_SHARE * self.possible)
        return self.observed >= needed and self.p_value < _FALSE_ADOPTION / candidates


def support(values: GroupIds, pairs: Pairs, strata: Strata) -> Support:
    """Among `pairs` of nearest neighbours. A stratum of -1 is not seen."""
    pairs = np.unique(np.sort(pairs[(strata[pairs] >= 0).any(axis=1)], axis=1), axis=0)
    # An unseen image takes its neighbour's stratum, kept apart from the images that are seen.
    blocks, offset = np.where(strata < 0, 0, strata + 1), strata.max() + 1
    for row, neighbour in (pairs.T, pairs.T[::-1]):
        unseen = strata[row] < 0
        blocks[row[unseen]] = offset + 1 + strata[neighbour[unseen]]
    sizes = np.bincount(blocks).astype(float)
    counts = coo_array((np.ones(len(values)), (blocks, values))).tocsr()
    first, second = blocks[pairs.T]
    itself = (first == second) * sizes[first]
    sharing = (counts @ counts.T).toarray()[first, second] - itself
    return Support(
        observed=int(within(pairs, values).sum()),
        expected=float(np.sum(sharing / (sizes[first] * sizes[second] - itself))),
        possible=int((np.bincount(values)[values[pairs]] > 1).any(axis=1).sum()),
    )


def adopt(
    candidates: Sequence[GroupIds], is_id: Sequence[bool], similarity: Similarity, strata: Strata
) -> int | None:
    """Which candidate marks the groups, if any. `is_id` is for a header that says so itself."""
    usable = [
        number
        for number, values in enumerate(candidates)
        if _can_split(values, similarity.copies, strata, is_id=is_id[number])
    ]
    if ids := [number for number in usable if is_id[number]]:
        best = min(ids, key=lambda number: candidates[number].max())  # patients before lesions
    else:
        pairs = similarity.nearest_outside(similarity.copies) if usable else similarity.pairs
        found = {number: support(candidates[number], pairs, strata) for number in usable}
        if not (proven := [n for n in usable if found[n].marks_groups(len(usable))]):
            return None
        best = max(proven, key=lambda number: found[number].surprise)
    while (wider := _wider(best, usable, candidates, similarity, strata)) is not None:
        best = wider
    return best


def _wider(
    best: int,
    usable: Sequence[int],
    candidates: Sequence[GroupIds],
    similarity: Similarity,
    strata: Strata,
) -> int | None:
    """A candidate that gathers whole groups of the best which are alike, as patients do clips."""
    groups = candidates[best]
    wider = [
        number
        for number in usable
        if groups.max() > candidates[number].max() == joined(groups, candidates[number]).max()
    ]
    if not wider:
        return None
    seen_first = np.argsort(strata < 0, kind="stable")
    rows = seen_first[np.unique(groups[seen_first], return_index=True)[1]]  # one of each group
    pairs = similarity.nearest_clusters(groups)
    found = {number: support(candidates[number][rows], pairs, strata[rows]) for number in wider}
    proven = [number for number in wider if found[number].marks_groups(len(wider))]
    return max(proven, key=lambda number: found[number].surprise, default=None)


def _can_split(values: GroupIds, copies: GroupIds, strata: Strata, *, is_id: bool) -> bool:
    """Whether they join any images, and leave enough groups to split by."""
    groups, seen = joined(values, copies), strata >= 0
    sizes = np.bincount(groups[seen])
    if groups.max() == copies.max() or 2 * sizes.max() > seen.sum():
        return False
    per_stratum = np.bincount(np.unique([strata[seen], groups[seen]], axis=1)[0])
    return bool(
        np.count_nonzero(sizes) >= (_FEWEST_IDS if is_id else FEWEST_GROUPS)
        and np.median(per_stratum[per_stratum > 0]) >= (2 if is_id else _GROUPS_FOR_A_STRATUM)
    )
