"""Whether two samples differ, where each group of related images counts once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pixelproof.stats.estimates import Floats, balanced_weights
from pixelproof.stats.ids import GroupIds, Mask

# Among thousands of images any difference is significant, so a smaller one is passed over.
_LEAST_RANK_SHIFT, _LEAST_SHARE_SHIFT = 0.1, 0.05


@dataclass(frozen=True)
class Sample:
    values: Floats
    groups: GroupIds

    @cached_property
    def weights(self) -> Floats:
        return balanced_weights(self.groups)

    @cached_property
    def group_count(self) -> int:
        return len(np.unique(self.groups))

    def quantile(self, share: float) -> float:
        return float(np.quantile(self.values, share, weights=self.weights, method="inverted_cdf"))

    def share(self, rows: Mask) -> float:
        return float(self.weights[rows].sum())


def rank_test(reference: Sample, new: Sample) -> float:
    """The p-value of the new values being higher, by Mann and Whitney's test.

    A group's mean rank is taken to vary as much as one image's, which is the most that it can.
    """
    from scipy.special import ndtr

    counts = reference.group_count, new.group_count
    weights = np.append(counts[0] * reference.weights, counts[1] * new.weights) / sum(counts)
    distinct = np.unique(np.append(reference.values, new.values), return_inverse=True)[1]
    masses = np.bincount(distinct, weights)
    ranks = (masses.cumsum() - masses / 2)[distinct]  # from 0 to 1, with a mean of a half
    old, fresh = np.split(ranks, [len(reference.values)])
    shift = fresh @ new.weights - old @ reference.weights
    if shift < _LEAST_RANK_SHIFT:
        return 1.0
    variance = weights @ (ranks - 0.5) ** 2 * sum(counts) / (sum(counts) - 1)
    return float(ndtr(-shift / np.sqrt(variance * (1 / counts[0] + 1 / counts[1]))))


def excess_test(reference: Sample, new: Sample, limit: float) -> float:
    """The p-value of more new values lying above `limit`, by Fisher's exact test."""
    from scipy.stats import hypergeom

    old, fresh = (each.share(each.values > limit) for each in (reference, new))
    if fresh - old < _LEAST_SHARE_SHIFT:
        return 1.0
    before, now = round(old * reference.group_count), round(fresh * new.group_count)
    total = reference.group_count + new.group_count
    return float(hypergeom.sf(now - 1, total, before + now, new.group_count)) if now > 1 else 1.0
