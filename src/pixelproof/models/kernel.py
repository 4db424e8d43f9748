"""Kernel ridge regression on fixed features: a head that can bend where a linear one cannot."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve

from pixelproof.features.extractor import Extractor
from pixelproof.features.graphs import FLOAT, GraphBuilder
from pixelproof.models.base import Outputs, TrainingSet
from pixelproof.models.blending import best_scale, residuals
from pixelproof.models.description import Description
from pixelproof.models.head import Features, Head
from pixelproof.models.linear import FittedHead, HeadValidation
from pixelproof.models.views import View, matrix_of
from pixelproof.splits.folds import spread_sample
from pixelproof.stats.ids import Mask
from pixelproof.stats.vectors import scaling
from pixelproof.workers import in_parallel, stop_if_interrupted

RIDGES = (0.02, 0.2)
MOST_SUPPORT = 3000  # images to learn from; the time grows with their cube
_REACH = 4.0  # the mean square difference of standardised features at which similarity is 1 / e
_FARTHEST = 100.0  # deviations, which float16 can hold


@dataclass(frozen=True, kw_only=True)
class Support:
    """The images that others are compared with, by a Gaussian kernel."""

    mean: NDArray[np.float32]
    scale: NDArray[np.float32]
    points: Features  # (support, D): standardised, and rounded as they are saved

    @classmethod
    def of(cls, features: Features) -> "Support":
        mean, scale = scaling(features)
        scale = np.maximum(scale, scale.mean() / _FARTHEST)
        points = ((features - mean) / scale).astype(np.float16).astype(np.float32)
        return cls(mean=mean, scale=scale, points=points)

    @property
    def rate(self) -> float:
        return 1 / (_REACH * len(self.mean))

    @cached_property
    def squares(self) -> NDArray[np.float32]:
        return np.asarray(np.einsum("nd,nd->n", self.points, self.points))

    @cached_property
    def gram(self) -> NDArray[np.float32]:
        return self._kernel(self.points)

    def similarities(self, features: Features) -> NDArray[np.float32]:
        return self._kernel((features - self.mean) / self.scale)

    def _kernel(self, points: Features) -> NDArray[np.float32]:
        own = np.einsum("nd,nd->n", points, points)[:, np.newaxis]
        return np.asarray(np.exp(self.rate * (2 * (points @ self.points.T) - own - self.squares)))


@dataclass(frozen=True)
class KernelHead:
    """outputs = similarities @ weights + bias."""

    support: Support
    weights: NDArray[np.float32]  # (support, outputs)
    bias: NDArray[np.float32]

    def __call__(self, features: Features) -> Outputs:
        return self.support.similarities(features) @ self.weights + self.bias

    @cached_property
    def linear(self) -> Head:
        """The kernel's first-order term, for an image as far from the mean as most are."""
        support = self.support
        slopes = 2 * support.rate * np.exp(-support.rate * support.squares - 1 / _REACH)
        weights = support.points.T @ (slopes[:, np.newaxis] * self.weights).astype(np.float32)
        return Head(mean=support.mean, weights=weights / support.scale[:, None], bias=self.bias)

    def extend(self, graph: GraphBuilder) -> None:
        support = self.support
        scaled = graph.add("Div", graph.add("Sub", "features", support.mean), support.scale)
        points = graph.add("Cast", support.points.astype(np.float16), to=FLOAT)
        partial = graph.add("Gemm", scaled, points, support.squares, alpha=-2.0, transB=1)
        distances = graph.add("Add", partial, graph.add("ReduceSumSquare", scaled, [1]))
        similarities = graph.add("Exp", graph.add("Mul", distances, -support.rate))
        graph.add("Gemm", similarities, self.weights, self.bias, name="outputs")


@dataclass(frozen=True)
class KernelCandidate:
    views: Sequence[View]  # validation chooses one

    @property
    def extractors(self) -> Sequence[Extractor]:
        return [view.extractor for view in self.views]

    def cross_validate(self, examples: TrainingSet) -> "KernelValidation":
        def best_ridge(view: View) -> KernelValidation:
            problem = _Problem(view, examples)
            return min((_validate(problem, examples, ridge) for ridge in RIDGES), key=score)

        def score(result: KernelValidation) -> tuple[float, ...]:
            return examples.selection_score(result.outputs)

        examples.images.embed(self.extractors)  # here, and not in several threads
        return min(in_parallel(best_ridge, self.views), key=score)


class _Problem:
    """One view's kernel, which serves every fold, since no label goes into it."""

    def __init__(self, view: View, examples: TrainingSet) -> None:
        self.view = view
        self._rows = spread_sample(examples.strata, examples.groups, MOST_SUPPORT)
        self.support = Support.of(matrix_of(view, examples.images.take(self._rows))[:])

    def solve(self, examples: TrainingSet, learning: Mask, ridge: float) -> NDArray[np.float32]:
        """(support, outputs), with zeros for the images that are not `learning`."""
        stop_if_interrupted()
        used = np.flatnonzero(learning[self._rows])
        part = examples.take(self._rows[used])
        system = self.support.gram[np.ix_(used, used)]
        shares = part.objective.sample_weights(part.targets)
        system[np.diag_indices(len(used))] += np.maximum(ridge / shares, 1e-3)
        weights = np.zeros((len(self._rows), part.objective.width), np.float32)
        factor = cho_factor(system.T, overwrite_a=True, check_finite=False)
        weights[used] = cho_solve(factor, residuals(part), check_finite=False)
        return weights

    def held_out(self, examples: TrainingSet, weights: Sequence[NDArray[np.float32]]) -> Outputs:
        outputs = examples.blank_outputs()
        for held, each in zip(examples.fold_masks(), weights, strict=True):
            if len(self._rows) == len(examples):
                outputs[held] = self.support.gram[held] @ each
            else:
                head = KernelHead(self.support, each, np.zeros(1, np.float32))
                outputs[held] = FittedHead(self.view, head).outputs(examples.images.take(held))
        return outputs


def _validate(problem: _Problem, examples: TrainingSet, ridge: float) -> "KernelValidation":
    weights = [problem.solve(examples, ~held, ridge) for held in examples.fold_masks()]
    centred = problem.held_out(examples, weights)
    scale, offset = best_scale(examples, centred), examples.objective.offset(examples.targets)
    heads = [KernelHead(problem.support, scale * each, offset) for each in weights]
    outputs = scale * centred + offset
    return KernelValidation(problem.view, examples, heads, outputs, problem, ridge, scale)


@dataclass(frozen=True)
class KernelValidation(HeadValidation):
    problem: _Problem
    ridge: float
    scale: float  # from least squares to the objective's own outputs

    @property
    def description(self) -> Description:
        view = self.view.description
        return replace(
            view,
            summary="a kernel head on a pretrained network",
            method=f"Gaussian kernel ridge regression (λ = {self.ridge:g}) on standardised "
            + view.method,
            details=view.details | {"ridge": self.ridge},
        )

    def repeat(self, examples: TrainingSet, usable: Mask | None = None) -> Outputs:
        def solve(held: Mask) -> NDArray[np.float32]:
            return self.problem.solve(
                examples, ~held if usable is None else ~held & usable, self.ridge
            )

        centred = self.problem.held_out(examples, in_parallel(solve, examples.fold_masks()))
        return self.scale * centred + self.fold_heads[0].bias

    def fit_all(self) -> KernelHead:
        weights = self.problem.solve(self.examples, np.ones(len(self.examples), bool), self.ridge)
        return KernelHead(self.problem.support, self.scale * weights, self.fold_heads[0].bias)
