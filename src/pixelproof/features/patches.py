"""A backbone's features for each patch of an image: in one byte a number, or exactly."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from pixelproof.data import Size
from pixelproof.features.backbones import Backbone
from pixelproof.features.graphs import INT8, GraphBuilder

CODES = "codes"  # the name of these features in a graph

_KNEE = 8.0  # values are kept almost in proportion below this, and squeezed above it
_LARGEST = 127.0


@dataclass(frozen=True)
class PatchFeatures:
    """int8 (rows, columns, channels). The same pass gives the backbone's pooled features."""

    backbone: Backbone
    is_cached = True

    @property
    def key(self) -> str:
        return f"{self.backbone.key}-patches"

    @property
    def size(self) -> Size:
        return self.backbone.size

    @property
    def batch(self) -> int:
        return self.backbone.batch

    @property
    def row(self) -> np.dtype[Any]:
        rows, columns, _ = self.backbone.about.grid
        return np.dtype((np.int8, (rows, columns, len(self._channels))))

    def __call__(self, pixels: NDArray[np.uint8]) -> NDArray[np.int8]:
        return self.with_pooled(pixels)[self.key]

    def with_pooled(self, pixels: NDArray[np.uint8]) -> dict[str, NDArray[Any]]:
        """Both kinds of rows, by their extractor's key."""
        pooled, patches = self.backbone.forward(pixels, ["pooled", "patches"])
        values = patches.take(self._channels, axis=-1)
        codes = np.rint(values / (np.abs(values) + _KNEE) * _LARGEST).astype(np.int8)
        return {self.backbone.key: pooled, self.key: codes}

    def graph(self) -> onnx.ModelProto:
        """The backbone's graph, which also computes these features as the tensor `CODES`."""
        graph = GraphBuilder(onnx.load(self.backbone.graph_path), CODES)
        values = graph.add("Gather", "patches", self._channels, axis=3)
        squeezed = graph.add("Div", values, graph.add("Add", graph.add("Abs", values), _KNEE))
        graph.add(
            "Cast", graph.add("Round", graph.add("Mul", squeezed, _LARGEST)), to=INT8, name=CODES
        )
        return graph.model

    @property
    def _channels(self) -> NDArray[np.int64]:
        """Of a transformer's four blocks, the second and the last: texture, and meaning."""
        about = self.backbone.about
        channels = np.arange(about.grid[2], dtype=np.int64)
        return channels.reshape(4, -1)[1::2].ravel() if "earlier mean" in about.pieces else channels


@dataclass(frozen=True)
class ExactPatches:
    """float32 (rows, columns, channels), in full. For the few images that a heat map explains."""

    backbone: Backbone
    batch = 1
    is_cached = True

    @property
    def key(self) -> str:
        return f"{self.backbone.key}-exact-patches"

    @property
    def size(self) -> Size:
        return self.backbone.size

    @property
    def row(self) -> np.dtype[Any]:
        return np.dtype((np.float32, tuple(self.backbone.about.grid)))

    def __call__(self, pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
        return self.backbone.patches(pixels)
