"""The linear head: a scaler and logistic regression, with every class weighted equally."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_triangular
from scipy.optimize import minimize
from threadpoolctl import ThreadpoolController

from pixelproof.models.base import Examples, Logits
from pixelproof.stats.calibration import log_softmax
from pixelproof.stats.scores import Labels, class_weights
from pixelproof.workers import core_count

Features = NDArray[np.float32]  # (images, D)
Item = TypeVar("Item")
Result = TypeVar("Result")

_ABSENT_LOGIT = -1e4  # for a class that the training images lack
_PROBE_C = 0.03
_STOPPING = {"ftol": 1e-4, "maxiter": 150}
_JITTER = 1e-4  # keeps the factorisation going where images repeat


@dataclass(frozen=True, kw_only=True)
class Head:
    """logits = (features - mean) @ weights + bias. The scaler's division is in the weights."""

    mean: NDArray[np.float32]  # (D,)
    weights: NDArray[np.float32]  # (D, classes)
    bias: NDArray[np.float32]  # (classes,)

    def logits(self, features: Features) -> Logits:
        return (features - self.mean) @ self.weights + self.bias


def fit_heads(
    features: Features, labels: Labels, classes: int, path: Sequence[float]
) -> list[Head]:
    """One head for each `C` on a rising `path`; each fit starts from the one before."""
    mean, scale = scaling(features)
    compact, expand = _compact((features - mean) / scale)
    present, targets = np.unique(labels, return_inverse=True)
    solution = np.zeros((compact.shape[1] + 1, len(present)), dtype=np.float32)
    heads = []
    for c in path:
        solution = _regress(compact, targets, c, start=solution)
        weights = np.zeros((features.shape[1], classes), dtype=np.float32)
        bias = np.full(classes, _ABSENT_LOGIT, dtype=np.float32)
        weights[:, present], bias[present] = expand(solution[:-1]) / scale[:, None], solution[-1]
        heads.append(Head(mean=mean, weights=weights, bias=bias))
    return heads


def scaling(features: Features) -> tuple[Features, Features]:
    """Each column's mean, and its deviation, or 1 where it varies by no more than rounding."""
    mean = features.mean(axis=0, dtype=np.float64).astype(np.float32)
    centred = features - mean
    deviation = np.sqrt(np.einsum("nd,nd->d", centred, centred) / len(features))
    return mean, np.where(deviation > 1e-6 * (1 + np.abs(mean)), deviation, 1).astype(np.float32)


def _regress(points: Features, targets: Labels, c: float, start: Features) -> Features:
    """(D + 1, classes): the weights, then the bias, of scikit-learn's LogisticRegression.

    Its objective is written out here because importing it takes longer than a small set's fits.
    """
    rows = np.arange(len(targets))
    share = (len(targets) * class_weights(targets)).astype(np.float32)
    penalty = (2 if start.shape[1] == 2 else 1) / c  # of two classes, each has half the one score
    # The bias is solved for in units that make its curvature like that of the weights.
    unit = np.float32(np.sqrt(np.einsum("nd,nd->", points, points) / points.size) + 1)

    def loss_and_gradient(flat: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        solution = flat.reshape(start.shape).astype(np.float32)
        weights = solution[:-1]
        logs = log_softmax(points @ weights + unit * solution[-1])
        loss = penalty * np.vdot(weights, weights) / 2 - share @ logs[rows, targets]
        error = np.exp(logs)
        error[rows, targets] -= 1
        error *= share[:, np.newaxis]
        gradient = [(error.T @ points).T + penalty * weights, unit * error.sum(axis=0)]
        return float(loss), np.vstack(gradient, dtype=np.float64).ravel()

    units = np.append(np.ones(len(start) - 1, np.float32), unit)[:, np.newaxis]
    first = (start / units).ravel().astype(np.float64)
    best = minimize(loss_and_gradient, first, jac=True, method="L-BFGS-B", options=_STOPPING)
    return np.asarray(best.x.reshape(start.shape) * units, dtype=np.float32)


def _compact(features: Features) -> tuple[Features, Callable[[Features], Features]]:
    """The same points in at most one dimension an image, and the way back for their weights.

    The penalised optimum lies in the span of the images, so nothing is lost.
    """
    count, width = features.shape
    if width <= count:
        return features, lambda weights: weights
    products = (features @ features.T).astype(np.float64)
    factor = np.linalg.cholesky(products + _JITTER * width * np.eye(count))

    def expand(weights: Features) -> Features:
        per_image = solve_triangular(factor, weights, trans="T", lower=True, check_finite=False)
        return np.asarray(features.T @ per_image.astype(np.float32))

    return factor.astype(np.float32), expand


def fit_folds(features: Features, examples: Examples, path: Sequence[float]) -> list[list[Head]]:
    """For each `C` on the path, one head for each fold, fitted without that fold."""

    def fit(held: NDArray[np.bool_]) -> list[Head]:
        return fit_heads(features[~held], examples.labels[~held], examples.classes, path)

    return [list(heads) for heads in zip(*in_parallel(fit, examples.fold_masks()), strict=True)]


def held_out_logits(heads: Sequence[Head], features: Features, examples: Examples) -> Logits:
    logits = examples.blank_logits()
    for head, held in zip(heads, examples.fold_masks(), strict=True):
        logits[held] = head.logits(features[held])
    return logits


def probe(features: Features, examples: Examples) -> Logits:
    """Held-out logits of one plain head, for questions about the data rather than a model."""
    return held_out_logits(fit_folds(features, examples, [_PROBE_C])[0], features, examples)


def in_parallel(fit: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Fits side by side, one core each: these products are too thin to share out well."""
    with _thread_pools().limit(limits=1), ThreadPoolExecutor(min(core_count(), 5)) as pool:
        return list(pool.map(fit, items))


@cache
def _thread_pools() -> Any:
    return ThreadpoolController()
