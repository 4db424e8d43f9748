"""The patch head as a candidate: for evidence that is small, or anywhere in the picture."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from pixelproof.features.extractor import Extractor
from pixelproof.features.graphs import GraphBuilder
from pixelproof.features.image_set import ImageSet
from pixelproof.features.patches import CODES, PatchFeatures
from pixelproof.models.base import Outputs, Precomputed, TrainingSet
from pixelproof.models.blending import best_scale
from pixelproof.models.description import Description
from pixelproof.models.head import Features
from pixelproof.models.patch_head import (
    RECIPES,
    PatchHead,
    PatchRecipe,
    ReducedPatches,
    fit_patch_heads,
)
from pixelproof.models.views import BackboneView, backbone_views, described
from pixelproof.stats.ids import Mask, Rows
from pixelproof.workers import in_parallel

if TYPE_CHECKING:
    import onnx


@dataclass(frozen=True)
class PatchCandidate:
    patches: PatchFeatures

    @property
    def extractors(self) -> Sequence[Extractor]:
        return [self.patches.backbone, self.patches]

    def cross_validate(self, examples: TrainingSet) -> "PatchValidation":
        reduced = ReducedPatches(self.patches, examples)
        learning = [*(~held for held in examples.fold_masks()), np.ones(len(examples), bool)]

        def validate(recipe: PatchRecipe) -> PatchValidation:
            heads = fit_patch_heads(reduced, examples, learning, recipe)
            centred = _held_out(heads[:-1], self.patches, examples)
            scale = best_scale(examples, centred)
            offset = examples.objective.offset(examples.targets)
            *folds, whole = (
                replace(each, scale=scale * each.scale, bias=scale * each.bias + offset)
                for each in heads
            )
            return PatchValidation(
                fitted=FittedPatches(self.patches, whole),
                recipe=recipe,
                reduced=reduced,
                scale=scale,
                examples=examples,
                fold_heads=folds,
                outputs=scale * centred + offset,
            )

        results = in_parallel(validate, RECIPES)
        return min(results, key=lambda each: examples.selection_score(each.outputs))


def _outputs(head: PatchHead, patches: PatchFeatures, images: ImageSet) -> Outputs:
    return np.concatenate([head(codes) for _, codes in images.blocks(patches)])


def _held_out(heads: Sequence[PatchHead], patches: PatchFeatures, examples: TrainingSet) -> Outputs:
    outputs = examples.blank_outputs()
    for head, held in zip(heads, examples.fold_masks(), strict=True):
        outputs[held] = _outputs(head, patches, examples.images.take(held))
    return outputs


@dataclass(frozen=True, kw_only=True)
class PatchValidation:
    fitted: "FittedPatches"  # it was trained beside the folds' heads
    recipe: PatchRecipe
    reduced: ReducedPatches
    scale: float  # from the recipe's loss to the objective's own outputs
    examples: TrainingSet
    fold_heads: Sequence[PatchHead]
    outputs: Outputs

    @property
    def description(self) -> Description:
        patches = self.fitted.patches
        about = described(patches.backbone, "each patch", patches.row.shape[2])
        return replace(
            about,
            summary="a head on a pretrained network's patches",
            method=f"a linear layer, pooled by log-sum-exp, on {about.method}",
            details=about.details | {"recipe": self.recipe.name},
        )

    def repeat(self, examples: TrainingSet, usable: Mask | None = None) -> Outputs:
        learning = [~held if usable is None else ~held & usable for held in examples.fold_masks()]
        heads = fit_patch_heads(self.reduced, examples, learning, self.recipe)
        centred = _held_out(heads, self.fitted.patches, examples)
        return self.scale * centred + examples.objective.offset(examples.targets)

    def rescore(self, rows: Rows, altered: ImageSet) -> Outputs:
        return np.concatenate([head(codes) for head, codes in self._pairs(rows, altered)])

    def regions(self, rows: Rows) -> list[NDArray[np.float32]]:
        pairs = self._pairs(rows, self.examples.images.take(rows))
        return [head.regions(codes)[0] for head, codes in pairs]

    def predictor(self) -> "FittedPatches":
        return self.fitted

    def refit(self) -> "FittedPatches":
        return self.fitted

    def _pairs(self, rows: Rows, images: ImageSet) -> list[tuple[PatchHead, NDArray[np.int8]]]:
        """For each example, the head that held it out, and its image as a batch of one."""
        heads = (self.fold_heads[fold] for fold in self.examples.fold_positions(rows))
        return list(zip(heads, images.features(self.fitted.patches)[:, np.newaxis], strict=True))


@dataclass(frozen=True)
class FittedPatches:
    patches: PatchFeatures
    head: PatchHead
    shows_pixels = False

    @property
    def parameters(self) -> int:
        return self.frozen_parameters + self.head.weights.size + self.head.bias.size

    @property
    def frozen_parameters(self) -> int:
        return self._view.frozen_parameters

    @property
    def files(self) -> Mapping[str, bytes]:
        return {}

    @property
    def precomputed(self) -> Precomputed:
        return {CODES: lambda images: images.features(self.patches), "features": self.features}

    def features(self, images: ImageSet) -> Features:
        return self._view.features(images)

    def outputs(self, images: ImageSet) -> Outputs:
        return _outputs(self.head, self.patches, images)

    def graph(self) -> "onnx.ModelProto":
        graph, width = GraphBuilder(self.patches.graph(), "head"), len(self.head.bias)
        self._view.add_features(graph)
        self.head.extend(graph, *self.patches.row.shape[:2])
        graph.set_model_outputs((*self._view.grid, width), len(self._view.columns))
        return graph.model

    @property
    def _view(self) -> BackboneView:
        """The whole image's features, which say whether it is known."""
        return backbone_views(self.patches.backbone)[0]
