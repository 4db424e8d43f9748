"""The linear head: a scaler, and weights that minimise the task's loss under an L2 penalty."""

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

from pixelproof.features.graphs import GraphBuilder
from pixelproof.models.base import Objective, Outputs, Targets, TrainingSet
from pixelproof.stats.ids import Mask
from pixelproof.stats.vectors import scaling
from pixelproof.workers import core_count

Features = NDArray[np.float32]  # (images, D)
Item = TypeVar("Item")
Result = TypeVar("Result")

_PROBE_C = 0.03
_STOPPING = {"ftol": 1e-4, "maxiter": 150}
_JITTER = 1e-4  # keeps the factorisation going where images repeat


@dataclass(frozen=True, kw_only=True)
class Head:
    """outputs = (features - mean) @ weights + bias. The scaler's division is in the weights."""

    mean: NDArray[np.float32]  # (D,)
    weights: NDArray[np.float32]  # (D, outputs)
    bias: NDArray[np.float32]  # (outputs,)

    def __call__(self, features: Features) -> Outputs:
        return (features - self.mean) @ self.weights + self.bias

    @property
    def linear(self) -> "Head":
        return self

    def extend(self, graph: GraphBuilder) -> None:
        centred = graph.add("Sub", "features", self.mean)
        graph.add("Gemm", centred, self.weights, self.bias, name="outputs")


def fit_heads(
    features: Features, targets: Targets, objective: Objective, path: Sequence[float]
) -> list[Head]:
    """One head for each `C` on a rising `path`; each fit starts from the one before."""
    mean, scale = scaling(features)
    compact, expand = _compact((features - mean) / scale)
    solution = np.zeros((compact.shape[1] + 1, objective.width), dtype=np.float32)
    heads = []
    for c in path:
        solution = _minimise(compact, targets, objective, c, start=solution)
        weights, bias = expand(solution[:-1]) / scale[:, None], solution[-1]
        heads.append(Head(mean=mean, weights=weights, bias=bias + objective.offset(targets)))
    return heads


def _minimise(
    points: Features, targets: Targets, objective: Objective, c: float, start: Features
) -> Features:
    """(D + 1, outputs): the weights, then the bias. `c` is scikit-learn's `C`.

    SciPy solves it, because importing scikit-learn takes longer than a small set's fits.
    """
    share = objective.sample_weights(targets).astype(np.float32)
    penalty, offset = objective.penalty / c, objective.offset(targets)
    # The bias is solved for in units that make its curvature like that of the weights.
    unit = np.float32(np.sqrt(np.einsum("nd,nd->", points, points) / points.size) + 1)

    def loss_and_gradient(flat: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        solution = flat.reshape(start.shape).astype(np.float32)
        weights = solution[:-1]
        losses, error = objective.loss(points @ weights + (unit * solution[-1] + offset), targets)
        error *= share[:, np.newaxis]
        gradient = [(error.T @ points).T + penalty * weights, unit * error.sum(axis=0)]
        loss = penalty * np.vdot(weights, weights) / 2 + share @ losses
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


def fit_folds(
    features: Features, examples: TrainingSet, path: Sequence[float], usable: Mask | None = None
) -> list[list[Head]]:
    """For each `C` on the path, one head for each fold, fitted without that fold."""

    def fit(held: Mask) -> list[Head]:
        rows = ~held if usable is None else ~held & usable
        return fit_heads(features[rows], examples.targets[rows], examples.objective, path)

    return [list(heads) for heads in zip(*in_parallel(fit, examples.fold_masks()), strict=True)]


def held_out_outputs(heads: Sequence[Head], features: Features, examples: TrainingSet) -> Outputs:
    outputs = examples.blank_outputs()
    for head, held in zip(heads, examples.fold_masks(), strict=True):
        outputs[held] = head(features[held])
    return outputs


def probe(features: Features, examples: TrainingSet) -> Outputs:
    """Held-out outputs of one plain head, for questions about the data rather than a model."""
    return held_out_outputs(fit_folds(features, examples, [_PROBE_C])[0], features, examples)


def in_parallel(fit: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Fits side by side, one core each: these products are too thin to share out well."""
    with _thread_pools().limit(limits=1), ThreadPoolExecutor(min(core_count(), 5)) as pool:
        return list(pool.map(fit, items))


@cache
def _thread_pools() -> Any:
    return ThreadpoolController()
