"""Whether something that came with the images, such as a column, marks groups of them.

An image's nearest neighbour is often too little to group by, but is ample to confirm a grouping:
it shares the image's value more often than values shuffled within each stratum would.
"""

from collections.abc import Mapping, Sequence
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
_LUMP, _SHARE_IN_LUMPS = 0.4, 0.1  # of a stratum; of the images
_COLUMN_WEIGHT = 3  # someone recorded a column on purpose, where a part of a name is our guess


@dataclass(frozen=True, eq=False)
class Candidate:
    values: GroupIds
    is_column: bool = False
    is_id: bool = False  # its header says so, and it needs no other evidence

    def gathers(self, finer: "Candidate") -> bool:
        """Whether its groups are unions of those of `finer`, and fewer."""
        count = self.values.max()
        return bool(finer.values.max() > count == joined(finer.values, self.values).max())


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


def adopt(candidates: Sequence[Candidate], similarity: Similarity, strata: Strata) -> int | None:
    """The position of the candidate that marks the groups, if any does."""
    usable = [each for each in candidates if _can_split(each, similarity.copies, strata)]
    if ids := [each for each in usable if each.is_id]:
        best = min(ids, key=lambda each: each.values.max())  # patients before lesions
    elif found := _best_supported(usable, similarity, strata):
        best = found
    else:
        return None
    while wider := _wider(best, usable, similarity, strata):
        best = wider
    return candidates.index(best)


def _best_supported(
    candidates: Sequence[Candidate], similarity: Similarity, strata: Strata
) -> Candidate | None:
    pairs = similarity.nearest_outside(similarity.copies)
    proven = _proven({each: support(each.values, pairs, strata) for each in candidates})
    if not proven:
        return None
    best = max(proven, key=lambda each: proven[each] * (_COLUMN_WEIGHT if each.is_column else 1))
    if best.is_column:
        return best
    # The nearest neighbours of 'cup6-090' share the pose too, but the thing is 'cup6'.
    wider = [each for each in proven if each.gathers(best) and not _is_lumpy(each.values, strata)]
    return max(wider, key=proven.__getitem__, default=best)


def _is_lumpy(values: GroupIds, strata: Strata) -> bool:
    """Whether some values hold much of a stratum, as a hospital's name does but no patient's."""
    values, strata = values[strata >= 0], strata[strata >= 0]
    cells = np.unique([values, strata], axis=1, return_inverse=True)[1].ravel()
    shares = np.bincount(cells)[cells] / np.bincount(strata)[strata]
    return bool(np.mean(shares > _LUMP) > _SHARE_IN_LUMPS)


def _wider(
    best: Candidate, candidates: Sequence[Candidate], similarity: Similarity, strata: Strata
) -> Candidate | None:
    """A candidate that gathers whole groups of the best which are alike, as patients do clips."""
    if not (wider := [each for each in candidates if each.gathers(best)]):
        return None
    seen_first = np.argsort(strata < 0, kind="stable")
    rows = seen_first[np.unique(best.values[seen_first], return_index=True)[1]]  # one of each group
    pairs = similarity.nearest_clusters(best.values)
    proven = _proven({each: support(each.values[rows], pairs, strata[rows]) for each in wider})
    return max(proven, key=proven.__getitem__, default=None)


def _proven(found: Mapping[Candidate, Support]) -> dict[Candidate, float]:
    return {each: its.surprise for each, its in found.items() if its.marks_groups(len(found))}


def _can_split(candidate: Candidate, copies: GroupIds, strata: Strata) -> bool:
    """Whether it joins any images, and leaves enough groups to split by."""
    groups, seen, is_id = joined(candidate.values, copies), strata >= 0, candidate.is_id
    sizes = np.bincount(groups[seen])
    if groups.max() == copies.max() or 2 * sizes.max() > seen.sum():
        return False
    per_stratum = np.bincount(np.unique([strata[seen], groups[seen]], axis=1)[0])
    return bool(
        np.count_nonzero(sizes) >= (_FEWEST_IDS if is_id else FEWEST_GROUPS)
        and np.median(per_stratum[per_stratum > 0]) >= (2 if is_id else _GROUPS_FOR_A_STRATUM)
    )
