"""A linear head on fixed features: the pixels, or a frozen backbone's."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import itemgetter
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

from pixelproof.features.extractor import Extractor
from pixelproof.features.graphs import GraphBuilder
from pixelproof.features.image_set import ImageSet
from pixelproof.models.base import Outputs, Precomputed, Solver, TrainingSet
from pixelproof.models.description import Description
from pixelproof.models.head import (
    Features,
    Head,
    fit_folds,
    fit_heads,
    held_out_outputs,
    solver_for,
)
from pixelproof.models.views import View, matrix_of
from pixelproof.stats.ids import Mask, Rows
from pixelproof.workers import in_parallel

if TYPE_CHECKING:
    import onnx


class FeatureHead(Protocol):
    """From a view's features to outputs."""

    @property
    def weights(self) -> NDArray[np.float32]: ...

    @property
    def bias(self) -> NDArray[np.float32]: ...

    @property
    def linear(self) -> Head:
        """Its linear part, which the heat map shows."""

    def __call__(self, features: Features) -> Outputs: ...

    def extend(self, graph: GraphBuilder) -> None:
        """Add `outputs` after the tensor `features`."""


@dataclass(frozen=True)
class LinearCandidate:
    views: Sequence[View]  # validation chooses one

    @property
    def extractors(self) -> Sequence[Extractor]:
        return [view.extractor for view in self.views]

    def cross_validate(self, examples: TrainingSet) -> "LinearValidation":
        scored = (each for view in self.views for each in _along_path(view, examples))
        return min(scored, key=itemgetter(0))[1]


def _along_path(
    view: View, examples: TrainingSet
) -> Iterator[tuple[tuple[float, ...], "LinearValidation"]]:
    """Each setting's score and result, until one does worse: weaker penalties only take longer."""
    features, solver = matrix_of(view, examples.images), solver_for(examples)
    last: tuple[float, ...] = (np.inf,)
    fitted = fit_folds(features, examples, solver, solver.path)
    for value, heads in zip(solver.path, fitted, strict=True):
        outputs = held_out_outputs(heads, features, examples)
        if (score := examples.selection_score(outputs)) > last:
            return
        yield (last := score), LinearValidation(view, examples, heads, outputs, solver, value)


@dataclass(frozen=True)
class HeadValidation(ABC):
    """What the cross-validation of any head on a view has."""

    view: View
    examples: TrainingSet
    fold_heads: Sequence[FeatureHead]
    outputs: Outputs

    @abstractmethod
    def fit_all(self) -> FeatureHead: ...

    def rescore(self, rows: Rows, altered: ImageSet) -> Outputs:
        pairs = zip(self._heads_without(rows), self.view.features(altered), strict=True)
        return np.concatenate([head(features[np.newaxis]) for head, features in pairs])

    def regions(self, rows: Rows) -> list[NDArray[np.float32]]:
        images = self.examples.images.take(rows)
        pairs = zip(self._heads_without(rows), self.view.patches(images), strict=True)
        return [self.view.regions(patches, head.linear) for head, patches in pairs]

    def predictor(self) -> "FittedHead":
        return self._fitted

    def refit(self) -> "FittedHead":
        return self._fitted

    @cached_property
    def _fitted(self) -> "FittedHead":
        return FittedHead(self.view, self.fit_all())

    def _heads_without(self, rows: Rows) -> list[FeatureHead]:
        return [self.fold_heads[fold] for fold in self.examples.fold_positions(rows)]


@dataclass(frozen=True)
class LinearValidation(HeadValidation):
    solver: Solver
    value: float  # of its setting

    @property
    def description(self) -> Description:
        view, setting = self.view.description, self.solver.setting
        method = f"{self.solver.name} ({setting} = {self.value:g}) on standardised {view.method}"
        return replace(view, method=method, details=view.details | {setting: self.value})

    def repeat(self, examples: TrainingSet, usable: Mask | None = None) -> Outputs:
        features = matrix_of(self.view, examples.images)
        (heads,) = fit_folds(features, examples, self.solver, [self.value], usable)
        return held_out_outputs(heads, features, examples)

    def fit_all(self) -> Head:
        def fit(examples: TrainingSet) -> Head:
            data = matrix_of(self.view, examples.images), examples.targets
            return next(fit_heads(*data, examples.objective, [self.value], solver=self.solver))

        return in_parallel(fit, [self.examples])[0]


@dataclass(frozen=True)
class FittedHead:
    view: View
    head: FeatureHead

    @property
    def parameters(self) -> int:
        return self.frozen_parameters + self.head.weights.size + self.head.bias.size

    @property
    def frozen_parameters(self) -> int:
        return self.view.frozen_parameters

    @property
    def files(self) -> Mapping[str, bytes]:
        return {}

    @property
    def shows_pixels(self) -> bool:
        return self.view.shows_pixels

    @property
    def precomputed(self) -> Precomputed:
        return {"features": self.features}

    def features(self, images: ImageSet) -> Features:
        return self.view.features(images)

    def outputs(self, images: ImageSet) -> Outputs:
        return images.mapped(lambda some: self.head(self.features(some)), self.view.extractor)[:]

    def graph(self) -> "onnx.ModelProto":
        graph = GraphBuilder(self.view.graph(), "head")
        self.head.extend(graph)
        self.view.add_regions(graph, self.head.linear)
        inputs, width = self.head.linear.weights.shape
        graph.set_model_outputs((*self.view.grid, width), inputs)
        return graph.model
