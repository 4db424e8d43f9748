"""The linear head: a scaler and logistic regression, with every class weighted equally."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_triangular
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from threadpoolctl import ThreadpoolController

from pixelproof.features.image_set import worker_count
from pixelproof.models.base import Examples, Logits
from pixelproof.stats.scores import Labels

Features = NDArray[np.float32]  # (images, D)
Item, Result = TypeVar("Item"), TypeVar("Result")

_ABSENT_LOGIT = -1e4  # for a class that the training images lack
_PROBE_C = 0.03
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
    scaler = StandardScaler()
    compact, expand = _compact(scaler.fit_transform(features))
    regression = LogisticRegression(class_weight="balanced", warm_start=True, tol=3e-4)
    present = np.unique(labels)
    heads = []
    for c in path:
        weights = np.zeros((features.shape[1], classes), dtype=np.float32)
        bias = np.full(classes, _ABSENT_LOGIT, dtype=np.float32)
        bias[present] = 0
        if len(present) > 1:
            regression.set_params(C=c).fit(compact, labels)
            # With two classes there is one score; each class takes half of it.
            spread = np.array([[-0.5, 0.5]]) if len(present) == 2 else np.eye(len(present))
            weights[:, present] = expand(regression.coef_.T) @ spread / scaler.scale_[:, None]
            bias[present] = regression.intercept_ @ spread
        heads.append(Head(mean=scaler.mean_.astype(np.float32), weights=weights, bias=bias))
    return heads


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
    with warnings.catch_warnings(), _thread_pools().limit(limits=1):
        warnings.simplefilter("ignore", ConvergenceWarning)  # validation judges what was reached
        warnings.filterwarnings("ignore", "The number of unique classes")
        with ThreadPoolExecutor(min(worker_count(), 5)) as pool:
            return list(pool.map(fit, items))


@cache
def _thread_pools() -> Any:
    return ThreadpoolController()
