"""The linear head: a scaler, and weights that minimise the task's loss under an L2 penalty."""

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import minimize

from pixelproof.features.graphs import GraphBuilder
from pixelproof.matrices import Matrix, blocks, mapped
from pixelproof.models.base import Objective, Outputs, Solver, Targets, TrainingSet
from pixelproof.stats.estimates import Floats
from pixelproof.stats.ids import Mask, Rows
from pixelproof.stats.vectors import scaling
from pixelproof.workers import in_parallel

Features = NDArray[np.float32]  # (images, D)
Expansion = Callable[[Features], Features]  # from a solver's weights to those of the features

C_PATH = (0.001, 0.01, 0.1, 1.0)
_PROBE_C = 0.03
_STOPPING = {"ftol": 1e-3, "maxiter": 150}
_JITTER = 1e-4  # keeps the factorisation going where images repeat
_MOST_COMPACTED = 512  # images an output; with more, compacting costs more than it saves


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


class _Standardised:
    """Some rows of features, with a mean of 0 and a deviation of 1 in each column."""

    def __init__(self, features: Matrix, rows: Rows | None = None) -> None:
        self.mean, self.scale = scaling(features, rows)
        self.points = mapped(lambda block: (block - self.mean) / self.scale, features, rows)

    def products(self) -> Features:
        points = self.points[:]
        return points @ points.T


class HeadFitter:
    """Fits heads on any rows of some features.

    Where there are fewer images than features, most of the work is the products of all pairs of
    images. No label goes into those, so they serve every fold and setting.
    """

    def __init__(self, features: Matrix, outputs: int) -> None:
        self.features, self._outputs = features, outputs
        self._shared: tuple[_Standardised, Features] | None = None
        if self._compacts(len(features)):
            standardised = _Standardised(features)
            self._shared = standardised, standardised.products()

    def heads(
        self,
        targets: Targets,
        objective: Objective,
        path: Sequence[float],
        rows: Rows,
        solver: Solver | None = None,
    ) -> Generator[Head, None, None]:
        """A head for each setting on the solver's `path` in turn, from these rows."""
        targets = targets[rows]
        standardised, points, expand = self._problem(rows)
        offset = objective.offset(targets)
        solve = solver.solve if solver else _lbfgs
        for each in solve(points, targets, objective, path):
            weights = expand(each[:-1]) / standardised.scale[:, np.newaxis]
            yield Head(mean=standardised.mean, weights=weights, bias=each[-1] + offset)

    def for_folds(
        self, examples: TrainingSet, learning: Sequence[Mask], solver: Solver, path: Sequence[float]
    ) -> Iterator[list[Head]]:
        """For each setting on the path in turn, one head for each mask of examples."""
        fits = [
            self.heads(examples.targets, examples.head_objective, path, rows, solver)
            for rows in map(np.flatnonzero, learning)
        ]

        def advance(fit: Generator[Head, None, None], is_last: bool) -> Head:
            head = next(fit)
            if is_last:
                fit.close()  # frees its points
            return head

        for number in range(1, len(path) + 1):
            yield in_parallel(partial(advance, is_last=number == len(path)), fits)

    def _compacts(self, count: int) -> bool:
        return count < self.features.shape[1] and count <= _MOST_COMPACTED * max(4, self._outputs)

    def _problem(self, rows: Rows) -> tuple[_Standardised, Matrix, Expansion]:
        """The scaling, the points to solve on, and the way back for their weights."""
        if self._shared:
            standardised, products = self._shared
            own = products[rows].take(rows, axis=1)
            return standardised, *_compact(standardised.points, rows, own)
        standardised = _Standardised(self.features, rows)
        if not self._compacts(len(rows)):
            return standardised, standardised.points, lambda weights: weights
        every = np.arange(len(rows))
        return standardised, *_compact(standardised.points, every, standardised.products())


def fit_heads(
    features: Matrix,
    targets: Targets,
    objective: Objective,
    path: Sequence[float],
    solver: Solver | None = None,
) -> Iterator[Head]:
    """A head for each setting on the solver's `path` in turn, from all the rows."""
    fitter = HeadFitter(features, objective.width)
    return fitter.heads(targets, objective, path, np.arange(len(features)), solver)


def solver_for(examples: TrainingSet) -> Solver:
    objective = examples.head_objective
    general = Solver(
        name=objective.linear_model, setting="C", path=C_PATH, usual=_PROBE_C, solve=_lbfgs
    )
    return objective.closed_form(examples.targets) or general


def _lbfgs(
    points: Matrix, targets: Targets, objective: Objective, path: Sequence[float]
) -> Iterator[Features]:
    """For each of scikit-learn's `C` on a rising path; each fit starts from the one before.

    SciPy solves it, because importing scikit-learn takes longer than a small set's fits.
    """
    share, offset = objective.sample_weights(targets).astype(np.float32), objective.offset(targets)
    shape = (points.shape[1] + 1, objective.width)
    # The bias is solved for in units that make its curvature like that of the weights.
    squares = sum(float(np.vdot(block, block)) for _, block in blocks(points))
    unit = np.float32(np.sqrt(squares / np.prod(points.shape)) + 1)

    def loss_and_gradient(flat: Floats, penalty: float) -> tuple[float, Floats]:
        solution = flat.reshape(shape).astype(np.float32)
        weights, bias = solution[:-1], unit * solution[-1] + offset
        loss, gradient = penalty * float(np.vdot(weights, weights)) / 2, np.zeros(shape)
        gradient[:-1] = penalty * weights
        for span, block in blocks(points):
            losses, error = objective.loss(block @ weights + bias, targets[span])
            error *= share[span, np.newaxis]
            loss += float(share[span] @ losses)
            gradient[:-1] += (error.T @ block).T
            gradient[-1] += unit * error.sum(axis=0)
        return loss, gradient.ravel()

    flat = np.zeros(np.prod(shape))
    units = np.append(np.ones(shape[0] - 1), unit)[:, np.newaxis]
    for c in path:
        penalised = partial(loss_and_gradient, penalty=objective.penalty / c)
        flat = minimize(penalised, flat, method="L-BFGS-B", jac=True, options=_STOPPING).x
        yield np.asarray(flat.reshape(shape) * units, dtype=np.float32)


def _compact(points: Matrix, rows: Rows, products: Features) -> tuple[Features, Expansion]:
    """These rows in one dimension an image, from their products, and the way back for weights.

    The penalised optimum lies in the span of the images, so nothing is lost.
    """
    system = products.astype(np.float64)
    system[np.diag_indices(len(rows))] += _JITTER * points.shape[1]
    factor = cholesky(system.T, overwrite_a=True, check_finite=False).T.astype(np.float32)

    def expand(weights: Features) -> Features:
        per_image = np.zeros((len(points), weights.shape[1]), np.float32)
        per_image[rows] = solve_triangular(
            factor, weights, trans="T", lower=True, check_finite=False
        )
        return np.asarray(sum(block.T @ per_image[span] for span, block in blocks(points)))

    return factor, expand


def probe(features: Matrix, examples: TrainingSet) -> Outputs:
    """Held-out outputs of one plain head, for questions about the data rather than a model."""
    solver, folds = solver_for(examples), examples.split()
    learning = [fold.learning for fold in folds]
    fitter = HeadFitter(features, examples.head_objective.width)
    (heads,) = fitter.for_folds(examples, learning, solver, [solver.usual])
    outputs = examples.objective.blank_outputs(len(examples))
    for head, fold in zip(heads, folds, strict=True):
        outputs[fold.held] = mapped(head, features, np.flatnonzero(fold.held))[:]
    return outputs
