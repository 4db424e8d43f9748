"""A linear head on fixed features: the pixels, or a frozen backbone's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

from pixelproof.features.backbones import Backbone
from pixelproof.features.extractor import Extractor
from pixelproof.features.graphs import GraphBuilder
from pixelproof.features.image_set import ImageSet
from pixelproof.matrices import mapped
from pixelproof.models.base import Candidate, FittedModel, Outputs, Precomputed, Solver, TrainingSet
from pixelproof.models.description import Description
from pixelproof.models.head import Features, Head, HeadFitter, solver_for
from pixelproof.models.validation import CrossValidation, Learner, best
from pixelproof.models.views import FeatureView, Grid, matrix_of
from pixelproof.stats.ids import Mask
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


def linear_candidate(views: Sequence[FeatureView]) -> Candidate:
    """Validation chooses one of the views."""
    extractors = [view.extractor for view in views]

    def validate(examples: TrainingSet) -> CrossValidation[FittedHead]:
        examples.images.embed(extractors)  # here, and not in several threads
        return best(in_parallel(lambda view: best(_on_path(view, examples)), views))

    return Candidate(extractors, validate, is_head=True)


def _on_path(view: FeatureView, examples: TrainingSet) -> Iterator[CrossValidation["FittedHead"]]:
    """Each setting in turn, until one does worse: weaker penalties only take longer."""
    fitter = HeadFitter(matrix_of(view, examples.images), examples.head_objective.width)
    solver, folds = solver_for(examples), examples.split()
    path = fitter.for_folds(examples, [fold.learning for fold in folds], solver, solver.path)
    previous: tuple[float, ...] = (np.inf,)
    for value, heads in zip(solver.path, path, strict=True):
        learner = LinearLearner(view, fitter, solver, value)
        result = learner.answer(examples, folds, [FittedHead(view, each) for each in heads])
        if result.score > previous:
            return
        previous = result.score
        yield result


@dataclass(frozen=True)
class LinearLearner(Learner["FittedHead"]):
    view: FeatureView
    fitter: HeadFitter
    solver: Solver
    value: float  # of its setting

    @property
    def inputs(self) -> Sequence[Extractor]:
        return [self.view.extractor]

    def fit(self, examples: TrainingSet, learning: Sequence[Mask]) -> list["FittedHead"]:
        (heads,) = self.fitter.for_folds(examples, learning, self.solver, [self.value])
        return [FittedHead(self.view, head) for head in heads]

    def held_out_outputs(self, model: "FittedHead", examples: TrainingSet, held: Mask) -> Outputs:
        return mapped(model.head, self.fitter.features, np.flatnonzero(held))[:]

    def describe(self, validation: CrossValidation["FittedHead"]) -> Description:
        view, setting = self.view.description, self.solver.setting
        method = f"{self.solver.name} ({setting} = {self.value:g}) on standardised {view.method}"
        return replace(view, method=method, details=view.details | {setting: self.value})


@dataclass(frozen=True)
class FittedHead(FittedModel):
    view: FeatureView
    head: FeatureHead

    @property
    def parameters(self) -> int:
        frozen = self.backbone.about.parameters if self.backbone else 0
        return frozen + self.head.weights.size + self.head.bias.size

    @property
    def backbone(self) -> Backbone | None:
        return self.view.backbone

    @property
    def shows_pixels(self) -> bool:
        return self.backbone is None

    @property
    def precomputed(self) -> Precomputed:
        return {"features": self.features}

    def features(self, images: ImageSet) -> Features:
        return self.view.features(images)

    def outputs(self, images: ImageSet) -> Outputs:
        return images.mapped(lambda some: self.head(self.features(some)), self.view.extractor)[:]

    def regions(self, images: ImageSet) -> list[Grid]:
        return [self.view.regions(each, self.head.linear) for each in self.view.patches(images)]

    def graph(self) -> "onnx.ModelProto":
        graph = GraphBuilder(self.view.graph(), "head")
        self.head.extend(graph)
        self.view.add_regions(graph, self.head.linear)
        inputs, width = self.head.linear.weights.shape
        graph.set_model_outputs((*self.view.grid, width), inputs)
        return graph.model
