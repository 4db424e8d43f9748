"""What a linear head looks at, in NumPy for training and in ONNX for the saved model."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np
import onnx
from numpy.typing import NDArray

from pixelproof.data import sides
from pixelproof.features.backbones import ALL_BLOCKS, LAST_BLOCK, Backbone
from pixelproof.features.extractor import THUMBNAIL, Extractor
from pixelproof.features.graphs import FLOAT, GraphBuilder, empty_model
from pixelproof.features.image_set import ImageSet
from pixelproof.features.patches import CODES, ExactPatches, PatchFeatures
from pixelproof.matrices import Matrix
from pixelproof.models.description import Description, Pretrained, resized
from pixelproof.models.head import Features, Head

Grid = NDArray[np.float32]  # (..., h, w, channels)


class FeatureView(Protocol):
    @property
    def extractor(self) -> Extractor: ...

    @property
    def backbone(self) -> Backbone | None: ...

    @property
    def description(self) -> Description:
        """Its `method` says what the features are."""

    @property
    def grid(self) -> tuple[int, ...]:
        """The rows and columns of the regions among which a head's outputs are shared out."""

    def features(self, images: ImageSet) -> Features: ...

    def graph(self) -> onnx.ModelProto:
        """A model that computes `features` and `patches`."""

    def patches(self, images: ImageSet) -> Grid:
        """The features before they lose their place in the image."""

    def regions(self, patches: Grid, head: Head) -> Grid:
        """What each patch of one image adds to each output, against an average training image."""

    def add_regions(self, graph: GraphBuilder, head: Head) -> None:
        """The same, as the tensor `regions`."""


def matrix_of(view: FeatureView, images: ImageSet) -> Matrix:
    """A view's features, for a set of any size."""
    return images.mapped(view.features, view.extractor)


class PixelView:
    """The image itself at 16 x 16."""

    SIDE = sides(THUMBNAIL.size)[0] // 2
    extractor = THUMBNAIL
    backbone = None
    grid = (SIDE, SIDE)
    description = Description(
        kind="head",
        summary="a linear model on pixels",
        method=resized(SIDE),
        size=SIDE,
        details={"features": "pixels", "size": SIDE},
    )

    def patches(self, images: ImageSet) -> Grid:
        pixels = images.features(THUMBNAIL)
        rows = np.add(pixels[:, ::2], pixels[:, 1::2], dtype=np.uint16)
        return np.asarray(rows[:, :, ::2] + rows[:, :, 1::2], dtype=np.float32) / np.float32(4)

    def features(self, images: ImageSet) -> Features:
        return self.patches(images).reshape(len(images), -1)

    def graph(self) -> onnx.ModelProto:
        graph = GraphBuilder(empty_model(THUMBNAIL.size), "view")
        values = graph.add("Cast", "pixels", to=FLOAT)
        blocks = graph.add("Reshape", values, [-1, self.SIDE, 2, self.SIDE, 2, 3])
        graph.add("ReduceMean", blocks, [2, 4], keepdims=0, name="patches")
        graph.add("Flatten", "patches", name="features")
        return graph.model

    def regions(self, patches: Grid, head: Head) -> Grid:
        mean, weights = self._in_place(head)
        return np.asarray(((patches - mean)[..., np.newaxis] * weights).sum(axis=-2))

    def add_regions(self, graph: GraphBuilder, head: Head) -> None:
        mean, weights = self._in_place(head)
        centred = graph.add("Unsqueeze", graph.add("Sub", "patches", mean), [-1])
        graph.add("ReduceSum", graph.add("Mul", centred, weights), [-2], keepdims=0, name="regions")

    def _in_place(self, head: Head) -> tuple[Grid, Grid]:
        shape = (self.SIDE, self.SIDE, 3)
        return head.mean.reshape(shape), head.weights.reshape(*shape, -1)


@dataclass(frozen=True)
class BackboneView:
    """Some pieces of a backbone's pooled features."""

    name: str
    extractor: Backbone
    columns: NDArray[np.intp]

    @property
    def description(self) -> Description:
        return described(self.extractor, self.name, len(self.columns))

    @property
    def grid(self) -> tuple[int, ...]:
        return tuple(self.extractor.about.grid[:2])

    @property
    def backbone(self) -> Backbone:
        return self.extractor

    def features(self, images: ImageSet) -> Features:
        return images.features(self.extractor, self.columns)

    def patches(self, images: ImageSet) -> Grid:
        return images.quietly().features(ExactPatches(self.extractor))

    def graph(self) -> onnx.ModelProto:
        graph = GraphBuilder(onnx.load(self.extractor.graph_path), "view")
        self.add_features(graph)
        return graph.model

    def add_features(self, graph: GraphBuilder) -> None:
        graph.add("Gather", "pooled", self.columns.astype(np.int64), axis=1, name="features")

    def regions(self, patches: Grid, head: Head) -> Grid:
        mean, weights = self._per_patch(head)
        return (patches - mean) @ weights

    def add_regions(self, graph: GraphBuilder, head: Head) -> None:
        mean, weights = self._per_patch(head)
        graph.add("MatMul", graph.add("Sub", "patches", mean), weights, name="regions")

    def _per_patch(self, head: Head) -> tuple[Grid, Grid]:
        """The head's part that acts on the mean of the patches, shared out among them."""
        rows, columns, channels = self.extractor.about.grid
        averaged = self.columns < channels
        mean = np.zeros(channels, dtype=np.float32)
        weights = np.zeros((channels, len(head.bias)), dtype=np.float32)
        mean[self.columns[averaged]] = head.mean[averaged]
        weights[self.columns[averaged]] = head.weights[averaged] / (rows * columns)
        return mean, weights


@dataclass(frozen=True)
class GridView:
    """How each cell of a grid differs from the whole image: position, without light or make."""

    extractor: PatchFeatures
    _CELLS = 4  # along each side; with an odd number, one cell would hold all of a central needle

    @property
    def grid(self) -> tuple[int, ...]:
        return self.extractor.row.shape[:2]

    @property
    def description(self) -> Description:
        width = self._CELLS**2 * self.extractor.row.shape[2]
        about = described(self.extractor.backbone, "4 × 4 grid of centred patch means", width)
        return replace(about, summary="a head that keeps position, on a pretrained network")

    @property
    def backbone(self) -> Backbone:
        return self.extractor.backbone

    def features(self, images: ImageSet) -> Features:
        blocks = (codes for _, codes in images.blocks(self.extractor))
        means = [self._averaging @ each.reshape(len(each), -1, each.shape[3]) for each in blocks]
        return np.concatenate(means).reshape(len(images), -1)

    def patches(self, images: ImageSet) -> Grid:
        return images.features(self.extractor).astype(np.float32)

    def graph(self) -> onnx.ModelProto:
        graph = GraphBuilder(self.extractor.graph(), "view")
        shape = [-1, self._averaging.shape[1], self.extractor.row.shape[2]]
        graph.add("Reshape", graph.add("Cast", CODES, to=FLOAT), shape, name="patch rows")
        graph.add("Flatten", graph.add("MatMul", self._averaging, "patch rows"), name="features")
        return graph.model

    def regions(self, patches: Grid, head: Head) -> Grid:
        weights, usual = self._by_cell(head)
        scores = patches.reshape(-1, patches.shape[-1]) @ weights
        shares = (self._averaging[..., np.newaxis] * scores).sum(axis=0) - usual
        return np.asarray(shares).reshape(*self.grid, -1)

    def add_regions(self, graph: GraphBuilder, head: Head) -> None:
        weights, usual = self._by_cell(head)
        scores = graph.add("MatMul", graph.add("Unsqueeze", "patch rows", [1]), weights)
        weighted = graph.add("Mul", scores, self._averaging[..., np.newaxis])
        shares = graph.add("Sub", graph.add("ReduceSum", weighted, [1]), usual)
        graph.add("Reshape", shares, [-1, *self.grid, len(head.bias)], name="regions")

    def _by_cell(self, head: Head) -> tuple[Grid, Grid]:
        """(cells, channels, outputs), and (patches, outputs): what the mean image gives."""
        weights = head.weights.reshape(self._CELLS**2, -1, len(head.bias))
        by_cell = (head.mean.reshape(self._CELLS**2, 1, -1) @ weights)[:, 0]
        within_cells = self._averaging + np.float32(1 / np.prod(self.grid))
        return weights, within_cells.T @ by_cell

    @cached_property
    def _averaging(self) -> Grid:
        """(cells, patches). A patch on a border counts on both sides, by its area."""
        along = (
            np.eye(n).repeat(self._CELLS, 0).reshape(self._CELLS, n, n).mean(1) for n in self.grid
        )
        return np.asarray(np.kron(*along) - 1 / np.prod(self.grid), dtype=np.float32)


def described(backbone: Backbone, features: str, width: int) -> Description:
    """Of a head on these features of a backbone. Its `method` says what the features are."""
    about, precision = backbone.about, backbone.precision
    details = {"backbone": about.name, "licence": about.licence, "size": about.size}
    return Description(
        kind="head",
        summary="a pretrained network, frozen",
        method=f"frozen {about.name} features ({features}, {precision}) of {resized(about.size)}",
        size=about.size,
        pretrained=(Pretrained(about.name, about.licence),),
        details=details | {"precision": precision, "features": features, "width": width},
    )


def backbone_views(backbone: Backbone) -> list[BackboneView]:
    """Earlier blocks help on texture and hurt on objects."""
    pieces = backbone.about.pieces
    offers: dict[str, tuple[str, ...]] = {"last block": LAST_BLOCK}
    if "earlier mean" in pieces:
        offers["four blocks"] = ALL_BLOCKS
    return [BackboneView(name, backbone, backbone.columns(*ends)) for name, ends in offers.items()]
