"""Running the model's graph on an image of any size, in bounded memory and without PyTorch."""

import json
import math
from collections.abc import Callable, Iterator, Mapping
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pixelproof.data.labels.shapes.annotations import MaskRef, Objects, Size
from pixelproof.dense.geometry import (
    CODE_WIDTH,
    LARGEST_VIEW,
    Grid,
    Scale,
    Window,
    grid_of,
    resample,
    tiles,
)
from pixelproof.features.parts import GraphParts
from pixelproof.matrices import Matrix, zeros
from pixelproof.workers import Threads, core_count

Pixels = NDArray[np.uint8]
Floats = NDArray[np.float32]

# The decoder takes a large grid in blocks, each with a margin of about as far as it can see. Both
# are multiples of its coarsest stride, so a block gets the answer that the whole grid would.
_BLOCK, _MARGIN, _COARSEST_STRIDE = 40, 12, 4  # patches
_MOST_THREADS = 4  # for the tiles of one image, since each needs memory
_FEW_CLASSES = 16  # each has a number for every pixel of a block
_MOST_FOR_THE_GRAPH = 3 * 2_500_000  # values; Pillow resizes a larger image in far less time
_PROBES = (0.0, 0.5, 1.0)  # of the way along the image's diagonal


class _Block(NamedTuple):
    inputs: dict[str, NDArray[Any]]  # of the decoder
    box: list[int]  # what it shows of the image: left, top, right and bottom
    core: list[int]  # the part that it answers for


class Runner:
    def __init__(self, parts: GraphParts, metadata: Mapping[str, str]) -> None:
        self._parts = parts
        self.kind: str = json.loads(metadata["shapes"])
        self._classes: list[str] = json.loads(metadata["classes"])
        self._scale = Scale(**json.loads(metadata["scale"]))
        self._block_side = _BLOCK if len(self._classes) <= _FEW_CLASSES else _BLOCK // 2

    def __call__(
        self, image: Pixels, distance: Callable[[Floats], float] | None = None
    ) -> tuple[MaskRef | Objects, Floats]:
        """The answer for an upright image (H, W, 3), and its pooled features.

        `distance` says how far such features lie from the training images'. It decides how an
        image of an unusual size is read.
        """
        size = image.shape[1], image.shape[0]
        grid = self._grid(image)
        if distance and self._shows_other_area(image, distance):
            grid = grid_of(size, self._scale.factor)
        if max(grid) <= LARGEST_VIEW:
            pixels = self._resized(image, grid)
            codes, features = self._embed(pixels)
            return self.decode(codes, pixels, size), features
        rows, features = self._embed_in_tiles(image, grid)
        return self._answer(_blocks(image, grid, rows, self._block_side), size), features

    def decode(self, codes: Floats, pixels: Pixels, size: Size) -> MaskRef | Objects:
        """The answer for a whole image of `size`, from its resized pixels and their codes."""
        return self._answer(iter([_block(codes, pixels, [0, 0, *size], [0, 0, *size])]), size)

    def features(self, image: Pixels) -> Floats:
        """Pooled, and of the middle alone where the image is large."""
        grid = self._grid(image)
        middles = (parts[len(parts) // 2] for parts in (tiles(n, LARGEST_VIEW) for n in grid))
        return self._embed(resample(image, grid, Window(*middles)))[1]

    def _grid(self, image: Pixels) -> Grid:
        size = image.shape[1], image.shape[0]
        return grid_of(size, self._scale.factor_for(size))

    def _resized(self, image: Pixels, grid: Grid) -> Pixels:
        """By the graph where that is quick, so that the file alone gives the very same answer."""
        if image.size > _MOST_FOR_THE_GRAPH or grid != self._grid(image):
            return resample(image, grid, Window.whole(grid))
        return np.asarray(self._parts.run({"images": image[np.newaxis]}, ["pixels"])[0][0])

    def _shows_other_area(self, image: Pixels, distance: Callable[[Floats], float]) -> bool:
        """Whether it looks like the training images with its pixels as they are, or when resized.

        A scan or a mosaic shows more at the same magnification. A sharper photo shows the same.
        """
        side = self._scale.probe_side((image.shape[1], image.shape[0]))
        if side is None:
            return False
        distances = []
        for share in _PROBES:
            top, left = (math.floor(share * max(each - side, 0)) for each in image.shape[:2])
            probe = image[top : top + side, left : left + side]
            missing = [(0, side - probe.shape[0]), (0, side - probe.shape[1]), (0, 0)]
            distances.append(distance(self.features(np.pad(probe, missing, "symmetric"))))
        return bool(np.median(distances) < distance(self.features(image)))

    def _embed(self, pixels: Pixels) -> tuple[Floats, Floats]:
        codes, features = self._parts.run({"pixels": pixels[np.newaxis]}, ["codes", "features"])
        return codes[0], features[0]

    def _embed_in_tiles(self, image: Pixels, grid: Grid) -> tuple[Matrix, Floats]:
        """The same tiles and blend as in the graph, a row of tiles at a time."""
        down, across = (_blend(each) for each in grid)
        windows = [Window(*each) for each in product(down, across)]
        embedded = Threads(min(core_count(), _MOST_THREADS)).map(
            lambda some: [self._embed(resample(image, grid, each)) for each in some], windows, 1
        )
        whole = zeros(grid[0], np.dtype((np.float32, (grid[1], CODE_WIDTH))))
        features = []
        for rows, row_shares in down.items():
            strip = whole[rows.start : rows.stop]
            for columns, shares in across.items():
                codes, pooled = next(embedded)
                weights = np.outer(row_shares, shares)[..., np.newaxis]
                strip[:, columns.start : columns.stop] += weights * codes
                features.append(pooled)
            whole[rows.start : rows.stop] = strip
        return whole, np.mean(features, axis=0)

    def _answer(self, blocks: Iterator[_Block], size: Size) -> MaskRef | Objects:
        return self._mask(blocks, size) if self.kind == "masks" else self._objects(blocks, size)

    def _mask(self, blocks: Iterator[_Block], size: Size) -> MaskRef:
        whole = np.zeros(size[::-1], np.uint8)
        for inputs, (x, y, _, _), (left, top, right, bottom) in blocks:
            mask = self._parts.run(inputs, ["mask"])[0][0]
            whole[top:bottom, left:right] = mask[top - y : bottom - y, left - x : right - x]
        return MaskRef.of(whole, self._classes)

    def _objects(self, blocks: Iterator[_Block], size: Size) -> Objects:
        found = []
        for inputs, box, core in blocks:
            boxes, scores, labels = self._parts.run(inputs, ["unclipped", "scores", "class_ids"])
            boxes = (boxes + box[:2] * 2).clip(0, size * 2)
            centres = np.minimum((boxes[:, :2] + boxes[:, 2:]) / 2, np.subtract(size, 0.5))
            is_own = ((centres >= core[:2]) & (centres < core[2:])).all(axis=1)
            found.append((boxes[is_own], scores[is_own], labels[is_own]))
        boxes, scores, labels = map(np.concatenate, zip(*found, strict=True))
        order = np.argsort(-scores, kind="stable")
        return Objects(
            labels=tuple(self._classes[each] for each in labels[order]),
            boxes=boxes[order],
            scores=scores[order],
            ignored=np.zeros(len(order), bool),
            size=size,
            are_points=self.kind == "points",
        )


def _blend(length: int) -> dict[range, Floats]:
    """Each tile along an axis, with its share of each of its patches."""
    parts, total = tiles(length), np.zeros(length, np.float32)
    within = np.arange(len(parts[0]), dtype=np.float32)
    margin = np.minimum(within, within[::-1]) + 1
    for part in parts:
        total[part] += margin
    return {part: margin / total[part] for part in parts}


def _blocks(image: Pixels, grid: Grid, codes: Matrix, side: int) -> Iterator[_Block]:
    def spans(length: int) -> Iterator[tuple[range, range]]:
        for start in range(0, length, side):
            # Flipped, the strides count from the far end.
            end = start + side + _MARGIN + length % _COARSEST_STRIDE
            shown = range(max(start - _MARGIN, 0), min(end, length))
            yield shown, range(start, min(start + side, length))

    def box(window: Window) -> list[int]:
        return [round(each) for each in window.box(grid, (image.shape[1], image.shape[0]))]

    for rows, core_rows in spans(grid[0]):
        strip = codes[rows.start : rows.stop]
        for columns, core_columns in spans(grid[1]):
            window, core = Window(rows, columns), Window(core_rows, core_columns)
            own = strip[:, columns.start : columns.stop]
            yield _block(own, resample(image, grid, window), box(window), box(core))


def _block(codes: Floats, pixels: Pixels, box: list[int], core: list[int]) -> _Block:
    size = np.array([box[3] - box[1], box[2] - box[0]], np.int64)
    return _Block(
        {"codes": codes[np.newaxis], "pixels": pixels[np.newaxis], "size": size}, box, core
    )
