"""A regression's metrics, with intervals that count groups."""

import math

import numpy as np

from pixelproof.stats.estimates import Difference, Estimate, Floats
from pixelproof.stats.ids import Mask
from pixelproof.stats.sampling import Sampling, Statistic, mean, proportion, ratio
from pixelproof.stats.scores import ErrorMetric, Score
from pixelproof.tasks.table import ScoredTable


class _RelativeError(ErrorMetric):
    def tolerance(self, score: Score, *, points: float, relative: float) -> float:
        """A mean over columns varies less than each of them, and each must be measured well."""
        columns = sum(key.startswith("mean_absolute_error_") for key in score.metrics)
        return super().tolerance(score, points=points, relative=relative) / math.sqrt(columns or 1)


class _AbsoluteError(ErrorMetric):
    def leading(self, score: Score) -> ErrorMetric:
        """Several columns may differ in their units, so their relative error leads."""
        return RELATIVE_ABSOLUTE_ERROR if RELATIVE_ABSOLUTE_ERROR.is_measured(score) else self


_LIMITS = {"mean_absolute_error": (0, np.inf), "r2": (-np.inf, 1)}
RELATIVE_ABSOLUTE_ERROR = _RelativeError(
    key="relative_absolute_error",
    name="relative absolute error",
    meaning="is the relative absolute error on {}, averaged over the columns. 0 is perfect, and 1 "
    "is no better than always answering the median.",
    limits=_LIMITS | {"relative_absolute_error": (0, np.inf)},
)
MEAN_ABSOLUTE_ERROR = _AbsoluteError(
    key="mean_absolute_error",
    name="mean absolute error",
    meaning="is the mean absolute error on {}. That is how far off an answer is, on average.",
    limits=_LIMITS,
)
COVERAGE = 0.9  # of a prediction interval
_SUSPECT = 2  # times as far off as the interval reaches


def residuals(table: ScoredTable) -> Floats:
    return np.asarray(table.answers["value"] - table.truth)


def has_intervals(table: ScoredTable) -> bool:
    return "low" in table.answers


def bounds(table: ScoredTable) -> tuple[Floats, Floats]:
    """For answers with no intervals, those that would hold all but the largest misses."""
    if has_intervals(table):
        return table.answers["low"], table.answers["high"]
    reach = np.quantile(np.abs(residuals(table)), COVERAGE)
    return table.answers["value"] - reach, table.answers["value"] + reach


def covered(table: ScoredTable) -> Mask:
    low, high = bounds(table)
    truth = table.truth.astype(low.dtype)  # a bound that is the true value may be rounded
    return np.asarray((low <= truth) & (truth <= high))


def surprise(table: ScoredTable) -> Floats:
    """Each miss, as a multiple of how far its interval reaches on that side."""
    misses, (low, high) = residuals(table), bounds(table)
    reach = np.abs(np.where(misses > 0, low, high) - table.answers["value"])
    least = np.maximum((high - low) / 4, 1e-3 * np.abs(misses).mean() + 1e-30)
    return np.asarray(np.abs(misses) / np.maximum(reach, least))


def suspect(table: ScoredTable) -> Mask:
    return surprise(table) >= _SUSPECT


def estimated(error: Statistic, table: ScoredTable, spread: float) -> Estimate:
    """`spread` is that of the values, in the error's unit."""
    if not error.value:  # by the rule of three, so many groups may still be off
        return Estimate(0.0, (0.0, 3 * spread / table.group_count))
    if table.group_count < 2:  # one group shows nothing of how groups differ
        return Estimate(error.value, (0.0, 3 * max(spread, error.value)))
    return Sampling(table.groups).magnitude(error)


def score(table: ScoredTable, spread: float, *, in_full: bool) -> Score:
    """`spread` is that of the values."""
    misses, sampling = residuals(table), Sampling(table.groups)
    groups = table.group_count
    metrics = {MEAN_ABSOLUTE_ERROR.key: estimated(mean(np.abs(misses)), table, spread)}
    if in_full and has_intervals(table):
        metrics["coverage"] = proportion(covered(table), table.groups)
    if in_full and np.ptp(table.truth) and groups > 1:
        variance = mean((table.truth - table.truth.mean()) ** 2)
        left = sampling.magnitude(ratio(mean(misses**2), variance))
        metrics["r2"] = Estimate(1 - left.value, (1 - left.high, 1 - left.low))
    return Score(len(misses), groups, metrics)


def paired_difference(first: ScoredTable, second: ScoredTable) -> Difference:
    """How much smaller the error of the `first` answers is."""
    ours, theirs = (mean(np.abs(residuals(each))) for each in (first, second))
    return Sampling(first.groups).difference(theirs, ours, (ours.value + theirs.value) / 2)
