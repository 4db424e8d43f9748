"""A network trained from scratch, behind the larger input of a blend that it joins."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import onnx
from numpy.typing import NDArray

from pixelproof.data import Size, resize, sides
from pixelproof.features.extractor import Extractor, Thumbnail
from pixelproof.features.graphs import GraphBuilder, add_resize, empty_model, output_shapes
from pixelproof.features.image_set import ImageSet
from pixelproof.models.base import FittedModel, Outputs, Precomputed, RegionMap, TrainingSet
from pixelproof.models.description import Description
from pixelproof.models.trained import FittedNetwork
from pixelproof.models.validation import CrossValidation, Learner
from pixelproof.stats.ids import Mask

_THUMBNAIL = "thumbnail"  # the network's own input


def at_size(
    validation: CrossValidation[FittedNetwork], size: Size
) -> CrossValidation["ResizedNetwork"]:
    """The held-out images are answered again, since resizing twice changes their pixels."""
    models = [ResizedNetwork(each, size) for each in validation.models]
    return _ResizedLearner(validation, size).answer(validation.examples, validation.folds, models)


@dataclass(frozen=True)
class ResizedNetwork(FittedModel):
    small: FittedNetwork
    size: Size
    backbone = None

    @property
    def parameters(self) -> int:
        return self.small.parameters

    @property
    def precomputed(self) -> Precomputed:
        return {_THUMBNAIL: self._pixels}

    def outputs(self, images: ImageSet) -> Outputs:
        return self.small.outputs_of(self._pixels(images))

    def features(self, images: ImageSet) -> NDArray[np.float32]:
        return self.small.features_of(self._pixels(images))

    def regions(self, images: ImageSet) -> list[RegionMap]:
        """The whole image is its one region, so a blend's map is that of the other members."""
        return list(self.outputs(images)[:, np.newaxis, np.newaxis])

    def graph(self) -> onnx.ModelProto:
        small, model = self.small.graph(), empty_model(self.size)
        graph = GraphBuilder(model, "resized")
        graph.add("Identity", add_resize(graph, "pixels", sides(self.small.size)), name=_THUMBNAIL)
        for node in small.graph.node:
            node.input[:] = [_THUMBNAIL if each == "pixels" else each for each in node.input]
        model.graph.node.extend(small.graph.node)
        model.graph.initializer.extend(small.graph.initializer)
        graph, shapes = GraphBuilder(model, "whole"), output_shapes(small)
        graph.add("Unsqueeze", "outputs", [1, 2], name="regions")
        graph.set_model_outputs((1, 1, *shapes["outputs"]), *shapes["features"])
        return model

    def _pixels(self, images: ImageSet) -> NDArray[np.uint8]:
        larger = images.features(Thumbnail(self.size))
        return np.stack([resize(each, self.small.size) for each in larger])


@dataclass(frozen=True)
class _ResizedLearner(Learner[ResizedNetwork]):
    small: CrossValidation[FittedNetwork]
    size: Size

    @property
    def inputs(self) -> Sequence[Extractor]:
        return [Thumbnail(self.size)]

    @property
    def is_slow(self) -> bool:
        return True

    def fit(self, examples: TrainingSet, learning: Sequence[Mask]) -> list[ResizedNetwork]:
        models = self.small.learner.fit(examples, learning)
        return [ResizedNetwork(each, self.size) for each in models]

    def refit(self, validation: CrossValidation[ResizedNetwork]) -> ResizedNetwork:
        return ResizedNetwork(self.small.refit(), self.size)

    def describe(self, validation: CrossValidation[ResizedNetwork]) -> Description:
        return replace(self.small.description, size=self.size)
