"""A regression's metrics, with intervals that count groups."""

import numpy as np

from pixelproof.stats.estimates import Difference, Estimate, Floats
from pixelproof.stats.ids import Mask
from pixelproof.stats.sampling import Sampling, mean, proportion, ratio
from pixelproof.stats.scores import ErrorMetric, Score
from pixelproof.tasks.table import ScoredTable

MEAN_ABSOLUTE_ERROR = ErrorMetric(
    key="mean_absolute_error",
    name="mean absolute error",
    meaning="is how far the answers for {} were off, on average (mean absolute error).",
    limits={"mean_absolute_error": (0, np.inf), "r2": (-np.inf, 1)},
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


def score(table: ScoredTable, spread: float, *, in_full: bool) -> Score:
    """`spread` is that of the values."""
    misses, sampling = residuals(table), Sampling(table.groups)
    groups = table.group_count
    error = sampling.magnitude(mean(np.abs(misses)))
    if not error.value:  # by the rule of three, so many groups may still be off
        error = Estimate(0.0, (0.0, 3 * spread / groups))
    elif groups < 2:  # one group shows nothing of how groups differ
        error = Estimate(error.value, (0.0, 3 * max(spread, error.value)))
    metrics = {MEAN_ABSOLUTE_ERROR.key: error}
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
