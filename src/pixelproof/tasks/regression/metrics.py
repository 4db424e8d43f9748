"""A regression's metrics, with intervals that count groups."""

import numpy as np

from pixelproof.stats.estimates import Difference, Estimate, Floats, proportion
from pixelproof.stats.ids import Mask
from pixelproof.stats.ranking import Sampling, mean, ratio
from pixelproof.stats.scores import Metric, Score
from pixelproof.tasks.base import Predicted

MEAN_ABSOLUTE_ERROR = Metric(
    key="mean_absolute_error",
    name="mean absolute error",
    meaning="is how far the answers for {} were off, on average (mean absolute error).",
    is_share=False,
)
_SUSPECT = 2  # times as far off as the interval reaches


def residuals(predicted: Predicted) -> Floats:
    return np.asarray(predicted.decoded["value"] - predicted.targets)


def covered(predicted: Predicted) -> Mask:
    truth, decoded = predicted.targets.astype(np.float32), predicted.decoded
    return np.asarray((decoded["low"] <= truth) & (truth <= decoded["high"]))


def surprise(predicted: Predicted) -> Floats:
    """Each miss, as a multiple of how far its interval reaches on that side."""
    misses, decoded = residuals(predicted), predicted.decoded
    reach = np.abs(np.where(misses > 0, decoded["low"], decoded["high"]) - decoded["value"])
    least = np.maximum((decoded["high"] - decoded["low"]) / 4, 1e-3 * np.abs(misses).mean() + 1e-30)
    return np.asarray(np.abs(misses) / np.maximum(reach, least))


def suspect(predicted: Predicted) -> Mask:
    return surprise(predicted) >= _SUSPECT


def score(predicted: Predicted, spread: float, *, in_full: bool) -> Score:
    """`spread` is that of the values."""
    misses, sampling = residuals(predicted), Sampling(predicted.groups)
    groups = len(np.unique(predicted.groups))
    error = sampling.magnitude(mean(np.abs(misses)))
    if not error.value:  # by the rule of three, so many groups may still be off
        error = Estimate(0.0, (0.0, 3 * spread / groups))
    elif groups < 2:  # one group shows nothing of how groups differ
        error = Estimate(error.value, (0.0, 3 * max(spread, error.value)))
    metrics = {MEAN_ABSOLUTE_ERROR.key: error}
    if in_full:
        metrics["coverage"] = proportion(covered(predicted), predicted.groups)
    if in_full and np.ptp(predicted.targets) and groups > 1:
        variance = mean((predicted.targets - predicted.targets.mean()) ** 2)
        left = sampling.magnitude(ratio(mean(misses**2), variance))
        metrics["r2"] = Estimate(1 - left.value, (1 - left.high, 1 - left.low))
    return Score(len(misses), groups, metrics)


def paired_difference(first: Predicted, second: Predicted) -> Difference:
    """How much smaller the error of the `first` answers is."""
    ours, theirs = (mean(np.abs(residuals(each))) for each in (first, second))
    return Sampling(first.groups).difference(theirs, ours, (ours.value + theirs.value) / 2)
