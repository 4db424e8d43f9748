"""Whether images that share a name are alike.

An image's nearest neighbour is often too little to group by, but is ample to confirm a grouping:
it shares the image's value more often than values shuffled within each stratum would.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.special import pdtrc

from pixelproof.splits.leaks import within
from pixelproof.splits.linkage import Pairs
from pixelproof.stats.ids import GroupIds, Strata

SIGNIFICANCE = 0.001
_TIMES_CHANCE = 2
_LEAST_SHARE = 0.15  # of the images that share their value with any other


@dataclass(frozen=True)
class NeighbourTest:
    """How many pairs of nearest neighbours share a value."""

    observed: int
    expected: float  # by chance
    possible: int  # pairs in which an image shares its value with any other

    @property
    def p_value(self) -> float:
        """The pairs form a forest, so they are nearly independent; Poisson's tail is the wider."""
        return float(pdtrc(self.observed - 1, self.expected)) if self.observed else 1.0

    @property
    def log_likelihood_ratio(self) -> float:
        """It still ranks those whose p-value rounds to zero."""
        excess = self.observed - self.expected
        return float(self.observed * np.log1p(excess / self.expected) - excess) if excess > 0 else 0

    def confirms(self, tests: int) -> bool:
        """With a Bonferroni correction for that many `tests`."""
        needed = max(_TIMES_CHANCE * self.expected, _LEAST_SHARE * self.possible)
        return self.observed >= needed and self.p_value < SIGNIFICANCE / tests


def neighbour_test(values: GroupIds, pairs: Pairs, strata: Strata) -> NeighbourTest:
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
    return NeighbourTest(
        observed=int(within(pairs, values).sum()),
        expected=float(np.sum(sharing / (sizes[first] * sizes[second] - itself))),
        possible=int((np.bincount(values)[values[pairs]] > 1).any(axis=1).sum()),
    )
