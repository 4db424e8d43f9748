"""Scores, with 95% intervals that count groups of related images rather than images."""

from statistics import NormalDist
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

Labels = NDArray[np.intp]

_Z = NormalDist().inv_cdf(0.975)
_PRIOR_GROUPS = 2  # how much evidence it takes to believe that a group's images err separately


class Score(TypedDict):
    images: int
    groups: int
    errors: int
    accuracy: float
    balanced_accuracy: float
    accuracy_interval: list[float]
    balanced_accuracy_interval: list[float]


class Difference(TypedDict):
    """One model's balanced accuracy less another's, on the same images."""

    difference: float
    interval: list[float]


def score(labels: Labels, predicted: Labels, groups: Labels) -> Score:
    """Score predictions. Balanced accuracy is the mean recall of the classes that are present."""
    right = (labels == predicted).astype(float)
    plain, balanced = np.full(len(labels), 1 / len(labels)), class_weights(labels)
    return Score(
        images=len(labels),
        groups=len(np.unique(groups)),
        errors=int((labels != predicted).sum()),
        accuracy=float(right.mean()),
        balanced_accuracy=balanced_accuracy(labels, predicted),
        accuracy_interval=_interval(right, plain, np.zeros_like(labels), groups),
        balanced_accuracy_interval=_interval(right, balanced, labels, groups),
    )


def class_weights(labels: Labels) -> NDArray[np.float64]:
    """One weight an image. They sum to 1, and to the same within each class."""
    counts = np.bincount(labels)
    return 1.0 / (counts[labels] * np.count_nonzero(counts))


def balanced_accuracy(labels: Labels, predicted: Labels) -> float:
    counts = np.bincount(labels)
    found = np.bincount(labels, labels == predicted)
    return float(np.mean(found[counts > 0] / counts[counts > 0]))


def paired_difference(labels: Labels, first: Labels, second: Labels, groups: Labels) -> Difference:
    """How far the `first` predictions are ahead of the `second`."""
    from scipy.special import stdtrit

    gain = (first == labels).astype(float) - (second == labels)
    weights = class_weights(labels)
    shares = _group_shares(weights, groups)
    # One imagined group on which they disagree, so that full agreement keeps a width.
    variance = _variance(gain, weights, labels, groups) + _leading_square(shares)
    margin = stdtrit(max(1 / (shares**2).sum() - 1, 1), 0.975) * np.sqrt(variance)
    difference = float(gain @ weights)
    return Difference(
        difference=difference,
        interval=[float(max(difference - margin, -1)), float(min(difference + margin, 1))],
    )


def wilson(share: float, count: float) -> list[float]:
    """Wilson's 95% interval for a share of `count` independent trials.

    >>> [round(end, 3) for end in wilson(1.0, 3)]
    [0.439, 1.0]
    """
    spread = _Z**2 / count
    centre = (share + spread / 2) / (1 + spread)
    margin = np.sqrt(spread * share * (1 - share) + spread**2 / 4) / (1 + spread)
    return [float(np.clip(centre - margin, 0, share)), float(np.clip(centre + margin, share, 1))]


def _interval(
    right: NDArray[np.float64], weights: NDArray[np.float64], strata: Labels, groups: Labels
) -> list[float]:
    """Wilson's interval at the number of independent trials that the groups are worth.

    A group counts as one trial, and as more only as far as its images are seen to err separately.
    """
    share = round(float(right @ weights), 12)  # so that a perfect score is exactly 1
    shares = _group_shares(weights, groups)
    whole_groups = 1 / (shares**2).sum()
    prior = _PRIOR_GROUPS * _leading_square(shares) / 4
    seen = _variance(right, weights, strata, groups)
    if_whole = share * (1 - share) / max(whole_groups - 1, 1)
    trials = whole_groups * (if_whole + prior) / (seen + prior)
    return wilson(share, min(trials, 1 / (weights**2).sum()))


def _variance(
    values: NDArray[np.float64], weights: NDArray[np.float64], strata: Labels, groups: Labels
) -> float:
    """The variance of a weighted mean, when groups are drawn whole within each stratum."""
    _, strata = np.unique(strata, return_inverse=True)
    _, groups = np.unique(groups, return_inverse=True)
    means = np.bincount(strata, values * weights) / np.bincount(strata, weights)
    group_counts = np.bincount(np.unique(np.stack([strata, groups]), axis=1)[0])
    bessel = np.sqrt(group_counts / np.maximum(group_counts - 1, 1))
    residuals = weights * (values - means[strata]) * bessel[strata]
    return float((np.bincount(groups, residuals) ** 2).sum())


def _group_shares(weights: NDArray[np.float64], groups: Labels) -> NDArray[np.float64]:
    return np.bincount(np.unique(groups, return_inverse=True)[1], weights).astype(float)


def _leading_square(shares: NDArray[np.float64]) -> float:
    """The squared share of the groups that weigh most in a variance."""
    return float((shares**4).sum() / (shares**2).sum())
