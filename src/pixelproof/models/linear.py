"""A linear head on fixed features: `pixels`, `mobilenet`, `dinov2` and `timm:NAME`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pixelproof.features.extractor import Extractor
from pixelproof.features.graphs import FLOAT, GraphBuilder
from pixelproof.features.image_set import ImageSet
from pixelproof.models.base import Examples, Logits, held_out
from pixelproof.models.choice import Merit
from pixelproof.models.head import (
    Features,
    Head,
    fit_folds,
    fit_heads,
    held_out_logits,
    in_parallel,
)
from pixelproof.models.views import View

if TYPE_CHECKING:
    import onnx

C_PATH = (0.001, 0.01, 0.1, 1.0)


@dataclass(frozen=True)
class LinearModel:
    name: str
    views: Sequence[View]  # validation chooses one

    @property
    def extractors(self) -> Sequence[Extractor]:
        return [view.extractor for view in self.views]

    def validate(self, examples: Examples) -> "LinearTrial":
        trials = [trial for view in self.views for trial in _along_path(view, examples)]
        return max(trials, key=lambda each: Merit(each.logits, examples, held_out(each.logits)))


def _along_path(view: View, examples: Examples) -> list["LinearTrial"]:
    features = view.features(examples.images)
    return [
        LinearTrial(view, c, examples, heads, held_out_logits(heads, features, examples))
        for c, heads in zip(C_PATH, fit_folds(features, examples, C_PATH), strict=True)
    ]


@dataclass(frozen=True)
class LinearTrial:
    view: View
    c: float
    examples: Examples
    fold_heads: Sequence[Head]
    logits: Logits

    @property
    def details(self) -> dict[str, Any]:
        return {**self.view.details, "C": self.c}

    def repeat(self, examples: Examples) -> Logits:
        features = self.view.features(examples.images)
        return held_out_logits(fit_folds(features, examples, [self.c])[0], features, examples)

    def rescore(self, rows: NDArray[np.intp], altered: ImageSet) -> Logits:
        pairs = zip(self._heads_without(rows), self.view.features(altered), strict=True)
        return np.stack([head.logits(features) for head, features in pairs])

    def regions(self, rows: NDArray[np.intp]) -> list[NDArray[np.float32]]:
        """(h, w, classes) for each held-out example: what each region added to its logits."""
        images = self.examples.images.take(rows)
        pairs = zip(self._heads_without(rows), self.view.patches(images), strict=True)
        return [self.view.regions(patches, head) for head, patches in pairs]

    def runner_up(self) -> "FittedLinear":
        return self._refitted

    def winner(self) -> "FittedLinear":
        return self._refitted

    def files(self) -> dict[str, bytes]:
        return {}

    def _heads_without(self, rows: NDArray[np.intp]) -> list[Head]:
        by_fold = list(zip(self.fold_heads, self.examples.fold_masks(), strict=True))
        return [next(head for head, held in by_fold if held[row]) for row in rows]

    @cached_property
    def _refitted(self) -> "FittedLinear":
        def fit(examples: Examples) -> Head:
            features = self.view.features(examples.images)
            return fit_heads(features, examples.labels, examples.classes, [self.c])[0]

        return FittedLinear(self.view, in_parallel(fit, [self.examples])[0])


@dataclass(frozen=True)
class FittedLinear:
    view: View
    head: Head

    @property
    def parameters(self) -> int:
        return self.view.frozen_parameters + self.head.weights.size + self.head.bias.size

    def features(self, images: ImageSet) -> Features:
        return self.view.features(images)

    def logits(self, images: ImageSet) -> Logits:
        return self.head.logits(self.features(images))

    def graph(self) -> "onnx.ModelProto":
        graph = GraphBuilder(self.view.graph(), "head")
        centred = graph.add("Sub", "features", self.head.mean)
        graph.add("Gemm", centred, self.head.weights, self.head.bias, name="logits")
        self.view.add_regions(graph, self.head)
        width, classes = self.head.weights.shape
        graph.set_outputs(
            {
                "logits": (FLOAT, ["N", classes]),
                "features": (FLOAT, ["N", width]),
                "regions": (FLOAT, ["N", "rows", "columns", classes]),
            }
        )
        return graph.model
