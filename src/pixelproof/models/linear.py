"""A linear head on fixed features: the pixels, or a frozen backbone's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from pixelproof.features.extractor import Extractor
from pixelproof.features.graphs import GraphBuilder, TensorType
from pixelproof.features.image_set import ImageSet
from pixelproof.models.base import Outputs, Precomputed, TrainingSet
from pixelproof.models.description import Description
from pixelproof.models.head import (
    Features,
    Head,
    fit_folds,
    fit_heads,
    held_out_outputs,
    in_parallel,
)
from pixelproof.models.views import View
from pixelproof.stats.ids import Mask, Rows

if TYPE_CHECKING:
    import onnx

C_PATH = (0.001, 0.01, 0.1, 1.0)


@dataclass(frozen=True)
class LinearCandidate:
    views: Sequence[View]  # validation chooses one

    @property
    def extractors(self) -> Sequence[Extractor]:
        return [view.extractor for view in self.views]

    def cross_validate(self, examples: TrainingSet) -> "LinearValidation":
        results = [result for view in self.views for result in _along_path(view, examples)]
        return min(results, key=lambda each: examples.selection_score(each.outputs))


def _along_path(view: View, examples: TrainingSet) -> list["LinearValidation"]:
    features = view.features(examples.images)
    return [
        LinearValidation(view, c, examples, heads, held_out_outputs(heads, features, examples))
        for c, heads in zip(C_PATH, fit_folds(features, examples, C_PATH), strict=True)
    ]


@dataclass(frozen=True)
class LinearValidation:
    view: View
    c: float
    examples: TrainingSet
    fold_heads: Sequence[Head]
    outputs: Outputs

    @property
    def description(self) -> Description:
        view, model = self.view.description, self.examples.objective.linear_model
        method = f"{model} (C = {self.c:g}) on standardised {view.method}"
        return replace(view, method=method, details=view.details | {"C": self.c})

    def repeat(self, examples: TrainingSet, usable: Mask | None = None) -> Outputs:
        features = self.view.features(examples.images)
        (heads,) = fit_folds(features, examples, [self.c], usable)
        return held_out_outputs(heads, features, examples)

    def rescore(self, rows: Rows, altered: ImageSet) -> Outputs:
        pairs = zip(self._heads_without(rows), self.view.features(altered), strict=True)
        return np.stack([head(features) for head, features in pairs])

    def regions(self, rows: Rows) -> list[NDArray[np.float32]] | None:
        if not self.view.has_regions:
            return None
        images = self.examples.images.take(rows)
        pairs = zip(self._heads_without(rows), self.view.patches(images), strict=True)
        return [self.view.regions(patches, head) for head, patches in pairs]

    def predictor(self) -> "FittedLinear":
        return self.refit()

    def refit(self) -> "FittedLinear":
        def fit(examples: TrainingSet) -> Head:
            features = self.view.features(examples.images)
            return fit_heads(features, examples.targets, examples.objective, [self.c])[0]

        return FittedLinear(self.view, in_parallel(fit, [self.examples])[0])

    def _heads_without(self, rows: Rows) -> list[Head]:
        by_fold = list(zip(self.fold_heads, self.examples.fold_masks(), strict=True))
        return [next(head for head, held in by_fold if held[row]) for row in rows]


@dataclass(frozen=True)
class FittedLinear:
    view: View
    head: Head

    @property
    def parameters(self) -> int:
        return self.view.frozen_parameters + self.head.weights.size + self.head.bias.size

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
        return self.head(self.features(images))

    def graph(self) -> "onnx.ModelProto":
        graph = GraphBuilder(self.view.graph(), "head")
        centred = graph.add("Sub", "features", self.head.mean)
        graph.add("Gemm", centred, self.head.weights, self.head.bias, name="outputs")
        inputs, width = self.head.weights.shape
        tensors: dict[str, TensorType] = {
            "outputs": (np.float32, ["N", width]),
            "features": (np.float32, ["N", inputs]),
        }
        if self.view.has_regions:
            self.view.add_regions(graph, self.head)
            tensors["regions"] = (np.float32, ["N", "rows", "columns", width])
        graph.set_outputs(tensors)
        return graph.model
