"""Metrics of a yes-or-no question, and plain means, with intervals that count groups.

Each metric comes with every image's influence on it. Summed over a group, those give its variance.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from pixelproof.stats.estimates import Difference, Estimate, Floats, wilson
from pixelproof.stats.ids import GroupIds, Mask, Strata

_PRIOR_GROUPS = 0.25  # how much evidence it takes to believe a variance below that of a plain share
_MOST_LOG_MARGIN, _Z = 7.0, 1.96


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


class Sampling:
    """How the images were drawn: in whole groups, and any `strata` in fixed numbers."""

    def __init__(self, groups: GroupIds, strata: Strata | None = None) -> None:
        self._is_free = strata is None
        strata = np.zeros_like(groups) if strata is None else strata
        self._groups = np.unique(groups, return_inverse=True)[1]
        self._strata = np.unique(strata, return_inverse=True)[1]
        self._sizes = np.bincount(self._strata)
        pairs = np.unique(self._strata * len(groups) + self._groups)
        counts = np.bincount(pairs // len(groups))
        self._bessel = np.sqrt(counts / np.maximum(counts - 1, 1))[self._strata]

    def variance(self, influence: Floats) -> float:
        means = np.bincount(self._strata, influence) / self._sizes
        residuals = (influence - means[self._strata]) * self._bessel
        return float((np.bincount(self._groups, residuals) ** 2).sum())

    def whole_groups(self, rows: Mask) -> float:
        """The effective number of groups among `rows`, where each stratum counts equally."""
        weights = rows / np.maximum(np.bincount(self._strata, rows), 1)[self._strata]
        shares = np.bincount(self._groups, weights) / weights.sum()
        return float(1 / (shares**2).sum())

    def estimate(self, statistic: Statistic) -> Estimate:
        """Wilson's interval, at the number of trials that would have the same variance.

        A value of 1 has no variance, and then counts as one trial for each group.
        """
        value, groups = min(statistic.value, 1.0), self.whole_groups(statistic.rests_on)
        prior = _PRIOR_GROUPS / groups**2 / 4
        variance = self.variance(statistic.influence)
        if self._is_free:  # the few groups that hold the positives then differ more than they show
            variance = (self._margin(statistic) / _Z) ** 2
        trials = (value * (1 - value) + prior * groups) / (variance + prior)
        return Estimate(value, wilson(value, trials))

    def magnitude(self, statistic: Statistic) -> Estimate:
        """Of an error or a ratio: Student's interval on its logarithm, as these are skewed."""
        if not (value := statistic.value):
            return Estimate(0.0, (0.0, 0.0))
        prior = (value / self.whole_groups(statistic.rests_on)) ** 2  # a few can agree by luck
        factor = float(np.exp(min(self._margin(statistic, prior) / value, _MOST_LOG_MARGIN)))
        return Estimate(value, (value / factor, value * factor))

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
        from scipy.special import stdtrit

        shares = np.bincount(self._groups, statistic.rests_on) / statistic.rests_on.sum()
        leverage = np.sqrt(1 - 1 / len(shares)) / np.maximum(1 - shares, 0.5)
        variance = self.variance(statistic.influence * leverage[self._groups]) + prior
        freedom = max(self.whole_groups(statistic.rests_on) - 1, 1)
        return float(stdtrit(freedom, 0.975) * np.sqrt(variance))


class Ranking:
    """Images in the order of a score that should be high for the positive ones."""

    def __init__(self, positive: Mask, scores: Floats) -> None:
        self._positive = positive
        levels, self._level = np.unique(scores, return_inverse=True)
        # Counts at each distinct score, the lowest first.
        self._hits = np.bincount(self._level, positive, len(levels)).astype(float)
        self._misses = np.bincount(self._level, ~positive, len(levels)).astype(float)

    def auroc(self) -> Statistic:
        """The chance that a positive outranks a negative, with DeLong's influences."""
        hits, misses, positive = self._hits, self._misses, self._positive
        beaten = (misses.cumsum() - misses / 2) / misses.sum()
        beating = (_at_or_above(hits) - hits / 2) / hits.sum()
        value = float(hits @ beaten / hits.sum())
        of_hit, of_miss = (beaten - value) / hits.sum(), (beating - value) / misses.sum()
        rarer = positive if hits.sum() <= misses.sum() else ~positive
        return Statistic(
            value, np.where(positive, of_hit[self._level], of_miss[self._level]), rarer
        )

    def average_precision(self) -> Statistic:
        hits, flagged = self._hits, _at_or_above(self._hits + self._misses)
        precision = _at_or_above(hits) / flagged
        value = float(hits @ precision / hits.sum())
        of_hit = precision - value + (hits * (1 - precision) / flagged).cumsum()
        of_miss = -(hits * precision / flagged).cumsum()
        influence = np.where(self._positive, of_hit[self._level], of_miss[self._level])
        return Statistic(value, influence / hits.sum(), self._positive)

    def curves(self) -> tuple[Floats, Floats, Floats]:
        """False positive rate, recall and precision, as the threshold falls."""
        hits, misses = self._hits[::-1].cumsum(), self._misses[::-1].cumsum()
        return misses / misses[-1], hits / hits[-1], hits / (hits + misses)


def yes_or_no(positive: Mask, scores: Floats, flagged: Mask) -> dict[str, Statistic]:
    """The usual metrics by key, or none where the images lie all on one side."""
    if positive.all() or not positive.any():
        return {}
    ranking = Ranking(positive, scores)
    return {
        "auroc": ranking.auroc(),
        "average_precision": ranking.average_precision(),
        "sensitivity": rate(flagged, positive),
        "specificity": rate(~flagged, ~positive),
        "f1": f1(positive, flagged),
    }


def mean(values: Floats) -> Statistic:
    value = float(values.mean())
    return Statistic(value, (values - value) / len(values), np.ones(len(values), bool))


def ratio(top: Statistic, bottom: Statistic) -> Statistic:
    value = top.value / bottom.value
    return Statistic(value, (top.influence - value * bottom.influence) / bottom.value, top.rests_on)


def rate(successes: Mask, among: Mask) -> Statistic:
    """Such as sensitivity: the share of successes `among` some images."""
    value = float(successes[among].mean())
    return Statistic(value, among * (successes - value) / among.sum(), among)


def f1(positive: Mask, flagged: Mask) -> Statistic:
    both, total = 2.0 * (positive & flagged), positive.astype(float) + flagged
    value = float(both.sum() / total.sum())
    return Statistic(value, (both - value * total) / total.sum(), positive | flagged)


def _at_or_above(counts: Floats) -> Floats:
    return counts[::-1].cumsum()[::-1]
