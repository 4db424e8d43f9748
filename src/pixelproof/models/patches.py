"""The patch head as a candidate: for evidence that is small, or anywhere in the picture."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, cast

import numpy as np

from pixelproof.features.backbones import Backbone
from pixelproof.features.extractor import Extractor
from pixelproof.features.graphs import GraphBuilder
from pixelproof.features.image_set import ImageSet
from pixelproof.features.patches import CODES, PatchFeatures
from pixelproof.models.base import (
    Candidate,
    FittedModel,
    Outputs,
    Precomputed,
    TrainingSet,
    held_out,
)
from pixelproof.models.blending import RescaledLearner
from pixelproof.models.description import Description
from pixelproof.models.head import Features
from pixelproof.models.patch_head import (
    QUANTITY_RECIPES,
    RECIPES,
    PatchHead,
    PatchRecipe,
    ReducedPatches,
    fit_patch_heads,
)
from pixelproof.models.presets import MANY_IMAGES
from pixelproof.models.validation import CrossValidation, best
from pixelproof.models.views import BackboneView, Grid, backbone_views, described
from pixelproof.stats.ids import Mask
from pixelproof.workers import in_parallel

if TYPE_CHECKING:
    import onnx


def patch_candidate(patches: PatchFeatures) -> Candidate:
    return Candidate([patches.backbone, patches], partial(_best_recipe, patches), is_head=True)


def _best_recipe(patches: PatchFeatures, examples: TrainingSet) -> CrossValidation["FittedPatches"]:
    reduced = ReducedPatches(patches, examples)
    # The final head is trained beside the folds' heads, which costs little more.
    learning = [fold.learning for fold in examples.split()] + [np.ones(len(examples), bool)]

    def validate(recipe: PatchRecipe) -> CrossValidation[FittedPatches]:
        heads = fit_patch_heads(reduced, examples, learning, recipe)
        *by_fold, final = (FittedPatches(patches, head) for head in heads)
        return PatchLearner(reduced, recipe, final).at_best_scale(examples, by_fold)

    recipes = QUANTITY_RECIPES if examples.head_objective.is_quantity else RECIPES
    chosen = best(in_parallel(validate, recipes))
    recipe = cast("PatchLearner", chosen.learner).recipe
    if recipe.longer and len(examples) < MANY_IMAGES:  # a large set gains too little for the time
        chosen = best([chosen, validate(replace(recipe, length=recipe.longer))])
    if len(reduced.rows) < len(examples):
        return chosen
    # Rounded patches serve to choose a recipe and for the checks. These outputs are the heads' own.
    rows, outputs = np.flatnonzero(held_out(chosen.outputs)), chosen.outputs.copy()
    outputs[rows] = chosen.rescore(rows, examples.images.take(rows))
    return replace(chosen, outputs=outputs)


@dataclass(frozen=True)
class PatchLearner(RescaledLearner["FittedPatches"]):
    reduced: ReducedPatches
    recipe: PatchRecipe
    final: "FittedPatches"  # centred, from every example
    answers_in_parallel = True

    @property
    def inputs(self) -> Sequence[Extractor]:
        return [self.final.patches]

    def fit_centred(self, examples: TrainingSet, learning: Sequence[Mask]) -> list["FittedPatches"]:
        heads = fit_patch_heads(self.reduced, examples, learning, self.recipe)
        return [replace(self.final, head=head) for head in heads]

    def held_out_outputs(
        self, model: "FittedPatches", examples: TrainingSet, held: Mask
    ) -> Outputs:
        if len(self.reduced.rows) < len(examples):
            return model.outputs(examples.images.take(held))
        return self.reduced.outputs(model.head, np.flatnonzero(held))

    def rescaled(self, model: "FittedPatches", offset: Outputs) -> "FittedPatches":
        scale, bias = self.scale * model.head.scale, self.scale * model.head.bias + offset
        return replace(model, head=replace(model.head, scale=scale, bias=bias))

    def refit(self, validation: CrossValidation["FittedPatches"]) -> "FittedPatches":
        return self.rescaled(self.final, validation.examples.offset)

    def describe(self, validation: CrossValidation["FittedPatches"]) -> Description:
        patches = self.final.patches
        about = described(patches.backbone, "each patch", patches.row.shape[2])
        return replace(
            about,
            summary="a head on a pretrained network's patches",
            method=f"a linear layer, pooled by log-sum-exp, on {about.method}",
            details=about.details | {"recipe": self.recipe.name},
        )


@dataclass(frozen=True)
class FittedPatches(FittedModel):
    patches: PatchFeatures
    head: PatchHead

    @property
    def parameters(self) -> int:
        return self.backbone.about.parameters + self.head.weights.size + self.head.bias.size

    @property
    def backbone(self) -> Backbone:
        return self.patches.backbone

    @property
    def precomputed(self) -> Precomputed:
        return {CODES: lambda images: images.features(self.patches), "features": self.features}

    def features(self, images: ImageSet) -> Features:
        return self._view.features(images)

    def outputs(self, images: ImageSet) -> Outputs:
        return np.concatenate([self.head(codes) for _, codes in images.blocks(self.patches)])

    def regions(self, images: ImageSet) -> list[Grid]:
        return list(self.head.regions(images.features(self.patches)))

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
