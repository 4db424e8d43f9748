"""95% intervals that count groups of related images rather than images.

A statistic comes with every image's influence on it. Summed over each group, those give its
variance.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from pixelproof.stats.estimates import Z_95, Difference, Estimate, Floats, balanced_weights, wilson
from pixelproof.stats.ids import GroupIds, Mask, Strata

# In groups: how much evidence it takes to believe...
_PROPORTION_PRIOR = 2  # that a group's images err separately
_STATISTIC_PRIOR = 0.25  # a variance below that of a plain share
_MOST_LOG_MARGIN = 7.0


@dataclass(frozen=True)
class Statistic:
    value: float
    influence: Floats  # how much counting each image once more would change the value
    rests_on: Mask  # the images whose number limits what is known of it

    def __add__(self, other: "Statistic") -> "Statistic":
        influence, rests_on = self.influence + other.influence, self.rests_on | other.rests_on
        return Statistic(self.value + other.value, influence, rests_on)


def mean_statistics(parts: Iterable[Mapping[str, Statistic]]) -> dict[str, Statistic]:
    """The mean of each key. Thousands of parts need no more memory than one."""
    sums: dict[str, Statistic] = {}
    count = 0
    for part in parts:
        count += 1
        for key, each in part.items():
            sums[key] = sums[key] + each if key in sums else each
    return {
        key: Statistic(e.value / count, e.influence / count, e.rests_on) for key, e in sums.items()
    }


def mean(values: Floats) -> Statistic:
    value = float(values.mean())
    return Statistic(value, (values - value) / len(values), np.ones(len(values), bool))


def ratio(top: Statistic, bottom: Statistic) -> Statistic:
    value = top.value / bottom.value
    return Statistic(value, (top.influence - value * bottom.influence) / bottom.value, top.rests_on)


class Sampling:
    """How the images were drawn: in whole groups, and any `strata` in fixed numbers."""

    def __init__(self, groups: GroupIds, strata: Strata | None = None) -> None:
        self._is_free = strata is None
        strata = np.zeros_like(groups) if strata is None else strata
        self._groups = np.unique(groups, return_inverse=True)[1]
        self._strata = np.unique(strata, return_inverse=True)[1]
        self._sizes = np.bincount(self._strata)
        self._all = np.ones(len(groups), bool)
        pairs = np.unique(self._strata * len(groups) + self._groups)
        counts = np.bincount(pairs // len(groups))
        self._bessel = np.sqrt(counts / np.maximum(counts - 1, 1))[self._strata]

    def variance(self, influence: Floats) -> float:
        means = np.bincount(self._strata, influence) / self._sizes
        residuals = (influence - means[self._strata]) * self._bessel
        return float((np.bincount(self._groups, residuals) ** 2).sum())

    def whole_groups(self, rows: Mask) -> float:
        """The effective number of groups among `rows`, where each stratum counts equally."""
        return float(1 / (self._group_shares(rows) ** 2).sum())

    def proportion(self, successes: Mask) -> Estimate:
        """The share of successes; with strata, the mean of each stratum's share.

        The interval is Wilson's, at the number of independent trials that the groups are worth. A
        group counts as one trial, and as more only as far as its images are seen to err separately.
        """
        weights = balanced_weights(self._strata)
        share = float(np.mean(np.bincount(self._strata, successes) / self._sizes))
        groups = self.whole_groups(self._all)
        prior = _PROPORTION_PRIOR * self._leading_square() / 4
        if_whole = share * (1 - share) / max(groups - 1, 1)
        trials = groups * (if_whole + prior) / (self.variance(weights * successes) + prior)
        return Estimate(share, wilson(share, min(trials, 1 / (weights**2).sum())))

    def paired_proportions(self, first: Mask, second: Mask) -> Difference:
        """The `first` proportion less the `second`, where both are of the same images."""
        gains = balanced_weights(self._strata) * (first.astype(float) - second)
        # One imagined group on which they disagree, so that full agreement keeps a width.
        margin = self._student(self.variance(gains) + self._leading_square(), self._all)
        value = float(gains.sum())
        return Difference(value, (max(value - margin, -1.0), min(value + margin, 1.0)))

    def estimate(self, statistic: Statistic) -> Estimate:
        """Wilson's interval, at the number of trials that would have the same variance.

        A value of 1 has no variance, and then counts as one trial for each group.
        """
        value, groups = min(statistic.value, 1.0), self.whole_groups(statistic.rests_on)
        prior = _STATISTIC_PRIOR / groups**2 / 4
        variance = self.variance(statistic.influence)
        if self._is_free:  # the few groups that hold the positives then differ more than they show
            variance = (self._margin(statistic) / Z_95) ** 2
        trials = (value * (1 - value) + prior * groups) / (variance + prior)
        return Estimate(value, wilson(value, trials))

    def magnitude(self, statistic: Statistic) -> Estimate:
        """Of an error or a ratio: Student's interval on its logarithm, as these are skewed."""
        if not (value := statistic.value):
            return Estimate(0.0, (0.0, 0.0))
        prior = (value / self.whole_groups(statistic.rests_on)) ** 2  # a few can agree by luck
        factor = float(np.exp(min(self._margin(statistic, prior) / value, _MOST_LOG_MARGIN)))
        return Estimate(value, (value / factor, value * factor))

    def log_odds(self, statistic: Statistic) -> Estimate:
        """Of a share strictly between 0 and 1: Student's interval on its log odds."""
        odds = statistic.value / (1 - statistic.value)
        influence = statistic.influence / (1 - statistic.value) ** 2
        low, high = self.magnitude(Statistic(odds, influence, statistic.rests_on)).interval
        return Estimate(statistic.value, (low / (1 + low), high / (1 + high)))

    def difference(self, first: Statistic, second: Statistic, unit: float) -> Difference:
        """The `first` less the `second`, where both are of the same images.

        One group is imagined on which they differ by `unit`, so that full agreement keeps a width.
        """
        rows, value = first.rests_on | second.rests_on, first.value - second.value
        gap = Statistic(value, first.influence - second.influence, rows)
        margin = self._margin(gap, (unit / self.whole_groups(rows)) ** 2)
        return Difference(value, (value - margin, value + margin))

    def _margin(self, statistic: Statistic, prior: float = 0) -> float:
        """Half of a 95% interval. A large group pulls the mean its way, so it counts for more."""
        shares = np.bincount(self._groups, statistic.rests_on) / statistic.rests_on.sum()
        leverage = np.sqrt(1 - 1 / len(shares)) / np.maximum(1 - shares, 0.5)
        variance = self.variance(statistic.influence * leverage[self._groups]) + prior
        return self._student(variance, statistic.rests_on)

    def _student(self, variance: float, rows: Mask) -> float:
        from scipy.special import stdtrit

        freedom = max(self.whole_groups(rows) - 1, 1)
        return float(stdtrit(freedom, 0.975) * np.sqrt(variance))

    def _group_shares(self, rows: Mask) -> Floats:
        weights = rows / np.maximum(np.bincount(self._strata, rows), 1)[self._strata]
        return np.asarray(np.bincount(self._groups, weights) / weights.sum())

    def _leading_square(self) -> float:
        """The squared share of the groups that weigh most in a variance."""
        shares = self._group_shares(self._all)
        return float((shares**4).sum() / (shares**2).sum())


def proportion(successes: Mask, groups: GroupIds, strata: Strata | None = None) -> Estimate:
    return Sampling(groups, strata).proportion(successes)
