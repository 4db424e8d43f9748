"""Probabilities that can be taken at their word."""

from dataclasses import dataclass

import numpy as np

from pixelproof.stats.estimates import Floats, balanced_weights
from pixelproof.stats.ids import ClassIds, Mask

_MOST_LOGITS = 2_000_000  # ample for fitting one number


@dataclass(frozen=True, kw_only=True)
class Bin:
    images: int
    confidence: float
    accuracy: float


@dataclass(frozen=True, kw_only=True)
class Coverage:
    """The accuracy of the most confident share of the answers."""

    answered: float
    accuracy: float
    confidence: float


def log_softmax(logits: Floats) -> Floats:
    shifted = logits - logits.max(axis=-1, keepdims=True)
    result: Floats = shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
    return result


def softmax(logits: Floats) -> Floats:
    powers = np.exp(logits - logits.max(axis=-1, keepdims=True))
    result: Floats = np.divide(powers, powers.sum(axis=-1, keepdims=True), out=powers)
    return result


def log_loss(logits: Floats, labels: ClassIds) -> float:
    """Cross-entropy with every class weighted equally."""
    return float(-log_softmax(logits)[np.arange(len(labels)), labels] @ balanced_weights(labels))


def fit_temperature(logits: Floats, labels: ClassIds, independent: int) -> float:
    """The divisor of held-out logits that fits best, with every class weighted equally.

    `independent` groups without an error do not prove certainty, so by Laplace's rule one in
    `independent + 2` is taken to belong to the runner-up.
    """
    from scipy.optimize import minimize_scalar

    step = 1 + logits.size // _MOST_LOGITS
    logits, labels = logits[::step].astype(np.float64), labels[::step]
    rows, weights, doubt = np.arange(len(labels)), balanced_weights(labels), 1 / (independent + 2)
    rivals = np.where(np.arange(logits.shape[1]) == labels[:, None], -np.inf, logits).argmax(1)

    def loss(log_temperature: float) -> float:
        logs = log_softmax(logits / np.exp(log_temperature))
        return float(-((1 - doubt) * logs[rows, labels] + doubt * logs[rows, rivals]) @ weights)

    best = minimize_scalar(loss, bounds=(-5, 5), method="bounded", options={"xatol": 1e-3})
    return float(np.exp(best.x))


def reliability(confidence: Floats, right: Mask, bins: int = 10) -> list[Bin]:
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


def calibration_error(confidence: Floats, right: Mask) -> float:
    """The mean gap between confidence and accuracy, over ten steps of confidence."""
    bins = reliability(confidence, right)
    gaps = sum(each.images * abs(each.confidence - each.accuracy) for each in bins)
    return gaps / len(confidence)


def coverage(confidence: Floats, right: Mask) -> list[Coverage]:
    """Accuracy when only the most confident 5%, 10%, ... of the images are answered."""
    order = np.argsort(-confidence, kind="stable")
    counts = np.unique(np.ceil(np.linspace(0.05, 1, 20) * len(order) - 1e-9).astype(int))
    return [
        Coverage(
            answered=float(count / len(order)),
            accuracy=float(right[order[:count]].mean()),
            confidence=float(confidence[order[count - 1]]),
        )
        for count in counts
    ]
