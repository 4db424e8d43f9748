"""Means over images, with 95% intervals that count groups of related images rather than images."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from pixelproof.stats.ids import GroupIds, Strata

Floats = NDArray[np.floating[Any]]

_Z = NormalDist().inv_cdf(0.975)
_PRIOR_GROUPS = 2  # how much evidence it takes to believe that a group's images err separately


@dataclass(frozen=True)
class Estimate:
    value: float
    interval: tuple[float, float]

    @property
    def low(self) -> float:
        return self.interval[0]

    @property
    def high(self) -> float:
        return self.interval[1]

    @property
    def width(self) -> float:
        return self.high - self.low


@dataclass(frozen=True)
class Difference:
    """How much better one model did than another on the same images; negative if it did worse."""

    difference: float
    interval: tuple[float, float]

    @property
    def reversed(self) -> "Difference":
        """The same, as the other model sees it."""
        return Difference(-self.difference, (-self.interval[1], -self.interval[0]))

    @property
    def verdict(self) -> Literal["better", "worse", "unclear"]:
        low, high = self.interval
        return "better" if low > 0 else "worse" if high < 0 else "unclear"


def balanced_weights(strata: Strata) -> NDArray[np.float64]:
    """One weight an image. They sum to 1, and to the same within each stratum."""
    counts = np.bincount(strata)
    return 1.0 / (counts[strata] * np.count_nonzero(counts))


def proportion(
    successes: NDArray[np.bool_], groups: GroupIds, strata: Strata | None = None
) -> Estimate:
    """The share of successes; with `strata`, the mean of each stratum's share.

    The interval is Wilson's, at the number of independent trials that the groups are worth. A
    group counts as one trial, and as more only as far as its images are seen to err separately.
    """
    strata = np.zeros_like(groups) if strata is None else strata
    values, weights, counts = successes.astype(float), balanced_weights(strata), np.bincount(strata)
    share = float(np.mean(np.bincount(strata, values)[counts > 0] / counts[counts > 0]))
    shares = _group_shares(weights, groups)
    whole_groups = 1 / (shares**2).sum()
    prior = _PRIOR_GROUPS * _leading_square(shares) / 4
    seen = _variance(values, weights, strata, groups)
    if_whole = share * (1 - share) / max(whole_groups - 1, 1)
    trials = whole_groups * (if_whole + prior) / (seen + prior)
    return Estimate(share, wilson(share, min(trials, 1 / (weights**2).sum())))


def paired_proportions(
    first: NDArray[np.bool_], second: NDArray[np.bool_], groups: GroupIds, strata: Strata
) -> Difference:
    """The `first` proportion less the `second`, where both are of the same images."""
    from scipy.special import stdtrit

    gain, weights = first.astype(float) - second, balanced_weights(strata)
    shares = _group_shares(weights, groups)
    # One imagined group on which they disagree, so that full agreement keeps a width.
    variance = _variance(gain, weights, strata, groups) + _leading_square(shares)
    margin = stdtrit(max(1 / (shares**2).sum() - 1, 1), 0.975) * np.sqrt(variance)
    difference = float(gain @ weights)
    ends = float(max(difference - margin, -1)), float(min(difference + margin, 1))
    return Difference(difference, ends)


def wilson(share: float, count: float) -> tuple[float, float]:
    """Wilson's 95% interval for a share of `count` independent trials.

    >>> [round(end, 3) for end in wilson(1.0, 3)]
    [0.439, 1.0]
    """
    spread = _Z**2 / count
    centre = (share + spread / 2) / (1 + spread)
    margin = np.sqrt(spread * share * (1 - share) + spread**2 / 4) / (1 + spread)
    return float(np.clip(centre - margin, 0, share)), float(np.clip(centre + margin, share, 1))


def _variance(values: Floats, weights: Floats, strata: Strata, groups: GroupIds) -> float:
    """The variance of a weighted mean, when groups are drawn whole within each stratum."""
    _, strata = np.unique(strata, return_inverse=True)
    _, groups = np.unique(groups, return_inverse=True)
    means = np.bincount(strata, values * weights) / np.bincount(strata, weights)
    group_counts = np.bincount(np.unique(strata * len(groups) + groups) // len(groups))
    bessel = np.sqrt(group_counts / np.maximum(group_counts - 1, 1))
    residuals = weights * (values - means[strata]) * bessel[strata]
    return float((np.bincount(groups, residuals) ** 2).sum())


def _group_shares(weights: Floats, groups: GroupIds) -> NDArray[np.float64]:
    return np.bincount(np.unique(groups, return_inverse=True)[1], weights).astype(float)


def _leading_square(shares: NDArray[np.float64]) -> float:
    """The squared share of the groups that weigh most in a variance."""
    return float((shares**4).sum() / (shares**2).sum())
