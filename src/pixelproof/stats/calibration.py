"""Probabilities that can be taken at their word, and thresholds on them."""

from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from pixelproof.stats.scores import Labels, class_weights

Floats = NDArray[np.floating[Any]]


class Bin(TypedDict):
    images: int
    confidence: float
    accuracy: float


def log_softmax(logits: Floats) -> Floats:
    shifted = logits - logits.max(axis=-1, keepdims=True)
    result: Floats = shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
    return result


def softmax(logits: Floats) -> Floats:
    return np.exp(log_softmax(logits))


def log_loss(logits: Floats, labels: Labels) -> float:
    """Cross-entropy with every class weighted equally."""
    return float(-log_softmax(logits)[np.arange(len(labels)), labels] @ class_weights(labels))


def fit_temperature(logits: Floats, labels: Labels, independent: int) -> float:
    """The divisor of held-out logits that fits best, with every class weighted equally.

    `independent` groups without an error do not prove certainty, so by Laplace's rule one in
    `independent + 2` is taken to belong to the runner-up.
    """
    from scipy.optimize import minimize_scalar

    logits = logits.astype(np.float64)
    rows, weights, doubt = np.arange(len(labels)), class_weights(labels), 1 / (independent + 2)
    rivals = np.where(np.arange(logits.shape[1]) == labels[:, None], -np.inf, logits).argmax(1)

    def loss(log_temperature: float) -> float:
        logs = log_softmax(logits / np.exp(log_temperature))
        return float(-((1 - doubt) * logs[rows, labels] + doubt * logs[rows, rivals]) @ weights)

    best = minimize_scalar(loss, bounds=(-5, 5), method="bounded", options={"xatol": 1e-3})
    return float(np.exp(best.x))


def reliability(confidence: Floats, right: NDArray[np.bool_], bins: int = 10) -> list[Bin]:
    """Accuracy within equal steps of confidence; empty steps are left out."""
    steps = np.minimum((confidence * bins).astype(int), bins - 1)
    return [
        Bin(
            images=int((steps == step).sum()),
            confidence=float(confidence[steps == step].mean()),
            accuracy=float(right[steps == step].mean()),
        )
        for step in np.unique(steps)
    ]


def calibration_error(confidence: Floats, right: NDArray[np.bool_]) -> float:
    """The mean gap between confidence and accuracy, over ten steps of confidence."""
    bins = reliability(confidence, right)
    gaps = sum(each["images"] * abs(each["confidence"] - each["accuracy"]) for each in bins)
    return gaps / len(confidence)


def catching_threshold(probability: Floats, wanted: NDArray[np.bool_], share: float) -> float:
    """A threshold that at least `share` of the `wanted` images reach, with the fewest others.

    Any value down to the next image does the same here; halfway in log odds leaves room for new
    images on both sides.
    """
    ranked = np.sort(probability[wanted])[::-1]
    last_caught = ranked[int(np.ceil(share * len(ranked) - 1e-9)) - 1]
    below = probability[probability < last_caught]
    if not below.size:
        return float(last_caught)
    ends = np.clip(np.array([below.max(), last_caught], dtype=float), 1e-30, 1 - 1e-7)
    odds = np.sqrt(np.prod(ends / (1 - ends)))
    return float(min(odds / (1 + odds), last_caught))
