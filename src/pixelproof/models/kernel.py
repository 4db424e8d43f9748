"""Kernel ridge regression on fixed features: a head that can bend where a linear one cannot."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve

from pixelproof.features.extractor import Extractor
from pixelproof.features.graphs import FLOAT, GraphBuilder
from pixelproof.models.base import Candidate, Outputs, TrainingSet
from pixelproof.models.blending import RescaledLearner
from pixelproof.models.description import Description
from pixelproof.models.head import Features, Head
from pixelproof.models.linear import FittedHead
from pixelproof.models.validation import CrossValidation, best
from pixelproof.models.views import FeatureView, matrix_of
from pixelproof.splits.folds import spread_sample
from pixelproof.stats.ids import Mask, Rows
from pixelproof.stats.vectors import scaling
from pixelproof.workers import in_parallel, stop_if_interrupted

RIDGES = (0.02, 0.2)
MOST_SUPPORT = 3000  # images to learn from; the time grows with their cube
_BANDWIDTH = 4.0  # the mean square difference of standardised features at a similarity of 1 / e
_MOST_DEVIATIONS = 100.0  # from the mean, which float16 can hold


@dataclass(frozen=True, kw_only=True)
class SupportVectors:
    """The images that others are compared with, by a Gaussian kernel."""

    mean: NDArray[np.float32]
    scale: NDArray[np.float32]
    points: Features  # (support, D): standardised, and rounded as they are saved

    @classmethod
    def of(cls, features: Features) -> "SupportVectors":
        mean, scale = scaling(features)
        scale = np.maximum(scale, scale.mean() / _MOST_DEVIATIONS)
        points = ((features - mean) / scale).astype(np.float16).astype(np.float32)
        return cls(mean=mean, scale=scale, points=points)

    @property
    def gamma(self) -> float:
        return 1 / (_BANDWIDTH * len(self.mean))

    @cached_property
    def squares(self) -> NDArray[np.float32]:
        return np.asarray(np.einsum("nd,nd->n", self.points, self.points))

    def similarities(self, features: Features) -> NDArray[np.float32]:
        return self.kernel((features - self.mean) / self.scale)

    def kernel(self, points: Features) -> NDArray[np.float32]:
        own = np.einsum("nd,nd->n", points, points)[:, np.newaxis]
        return np.asarray(np.exp(self.gamma * (2 * (points @ self.points.T) - own - self.squares)))


@dataclass(frozen=True)
class KernelHead:
    """outputs = similarities @ weights + bias."""

    support: SupportVectors
    weights: NDArray[np.float32]  # (support, outputs)
    bias: NDArray[np.float32]

    def __call__(self, features: Features) -> Outputs:
        return self.support.similarities(features) @ self.weights + self.bias

    @cached_property
    def linear(self) -> Head:
        """The kernel's first-order term, for an image as far from the mean as most are."""
        support = self.support
        slopes = 2 * support.gamma * np.exp(-support.gamma * support.squares - 1 / _BANDWIDTH)
        weights = support.points.T @ (slopes[:, np.newaxis] * self.weights).astype(np.float32)
        return Head(mean=support.mean, weights=weights / support.scale[:, None], bias=self.bias)

    def extend(self, graph: GraphBuilder) -> None:
        support = self.support
        scaled = graph.add("Div", graph.add("Sub", "features", support.mean), support.scale)
        points = graph.add("Cast", support.points.astype(np.float16), to=FLOAT)
        partial = graph.add("Gemm", scaled, points, support.squares, alpha=-2.0, transB=1)
        distances = graph.add("Add", partial, graph.add("ReduceSumSquare", scaled, [1]))
        similarities = graph.add("Exp", graph.add("Mul", distances, -support.gamma))
        graph.add("Gemm", similarities, self.weights, self.bias, name="outputs")


def kernel_candidate(views: Sequence[FeatureView]) -> Candidate:
    """Validation chooses one of the views."""
    extractors = [view.extractor for view in views]

    def validate(examples: TrainingSet) -> CrossValidation[FittedHead]:
        examples.images.embed(extractors)  # here, and not in several threads
        return best(in_parallel(lambda view: _best_ridge(view, examples), views))

    return Candidate(extractors, validate, is_head=True)


def _best_ridge(view: FeatureView, examples: TrainingSet) -> CrossValidation[FittedHead]:
    rows = spread_sample(examples.strata, examples.groups, MOST_SUPPORT)
    support = SupportVectors.of(matrix_of(view, examples.images.take(rows))[:])
    gram = support.kernel(support.points)
    learners = [KernelLearner(view, rows, support, gram, ridge) for ridge in RIDGES]
    learning = [fold.learning for fold in examples.split()]
    return best(
        each.at_best_scale(examples, each.fit_centred(examples, learning)) for each in learners
    )


@dataclass(frozen=True)
class KernelLearner(RescaledLearner[FittedHead]):
    view: FeatureView
    rows: Rows  # of the support, among the examples
    support: SupportVectors
    gram: NDArray[np.float32]  # serves every fold and ridge, since no label goes into it
    ridge: float

    @property
    def inputs(self) -> Sequence[Extractor]:
        return [self.view.extractor]

    def fit_centred(self, examples: TrainingSet, learning: Sequence[Mask]) -> list[FittedHead]:
        return in_parallel(lambda mask: self._solve(examples, mask), learning)

    def _solve(self, examples: TrainingSet, learning: Mask) -> FittedHead:
        """The images that are not `learning` get no weight."""
        stop_if_interrupted()
        used, objective = np.flatnonzero(learning[self.rows]), examples.head_objective
        part = examples.take(self.rows[used])
        system = self.gram[used].take(used, axis=1)
        ridges = np.maximum(self.ridge / objective.sample_weights(part.targets), 1e-3)
        system[np.diag_indices(len(used))] += ridges
        weights = np.zeros((len(self.rows), objective.width), np.float32)
        factor = cho_factor(system.T, overwrite_a=True, check_finite=False)
        residuals = objective.residuals(part.targets, part.offset)
        weights[used] = cho_solve(factor, residuals, check_finite=False)
        return FittedHead(self.view, KernelHead(self.support, weights, np.zeros(1, np.float32)))

    def rescaled(self, model: FittedHead, offset: Outputs) -> FittedHead:
        head = KernelHead(self.support, self.scale * model.head.weights, offset)
        return FittedHead(self.view, head)

    def held_out_outputs(self, model: FittedHead, examples: TrainingSet, held: Mask) -> Outputs:
        if len(self.rows) < len(examples):
            return model.outputs(examples.images.take(held))
        return self.gram[held] @ model.head.weights + model.head.bias

    def describe(self, validation: CrossValidation[FittedHead]) -> Description:
        view = self.view.description
        return replace(
            view,
            summary="a kernel head on a pretrained network",
            method=f"Gaussian kernel ridge regression (λ = {self.ridge:g}) on standardised "
            + view.method,
            details=view.details | {"ridge": self.ridge},
        )
