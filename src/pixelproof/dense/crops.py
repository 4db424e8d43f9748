"""Random crops of the stored views, drawn so that rare classes are seen often."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pixelproof.data.labels.shapes.annotations import IGNORE
from pixelproof.dense.geometry import PATCH, Window
from pixelproof.dense.presets import CROP_SIDE
from pixelproof.dense.views import CROWD, Truth, View, ViewStore

_ANYWHERE = 0.25  # the share of crops that are not drawn round an annotation
_BALANCE = 0.5  # 0 draws annotations equally often, and 1 classes
# Patches. In bfloat16, a strided convolution of one column gets wrong gradients from oneDNN.
_LEAST_SIDE = 3
_ZOOM, _STRETCH = 0.3, 0.1  # logarithms of the largest factors

# Codes, pixels, the mask (H, W, 1 or 0) and the boxes.
_Cut = tuple[NDArray[np.int8], NDArray[np.uint8], NDArray[np.uint8], NDArray[np.float32]]


@dataclass(frozen=True, kw_only=True)
class Crop:
    codes: NDArray[np.int8]  # (rows, columns, C)
    pixels: NDArray[np.uint8]  # (H, W, 3)
    truth: Truth
    flips: tuple[bool, bool]  # whether the rows and the columns are reversed


class CropSampler:
    def __init__(
        self,
        store: ViewStore,
        views: Sequence[View],
        weights: NDArray[np.float64],
        random: np.random.Generator,
    ) -> None:
        """`weights` says how often each of the `views` is drawn, other things being equal."""
        self._store, self._views, self._random = store, views, random
        grids = np.array([each.plan.window.grid for each in views])
        self.grid = np.minimum(np.median(grids, axis=0).astype(int), CROP_SIDE).clip(_LEAST_SIDE)
        self._by_area = np.cumsum(weights * grids.prod(axis=1))

        labels = np.concatenate([each.truth.labels for each in views])
        boxes = np.concatenate([each.truth.boxes for each in views])
        owners = np.repeat(np.arange(len(views)), [len(each.truth.labels) for each in views])
        kept = labels != CROWD
        self._owners = owners[kept]
        self._centres = (boxes[kept, :2] + boxes[kept, 2:])[:, ::-1] / (2 * PATCH)  # row, column
        counts = np.bincount(labels[kept])[labels[kept]]
        self._by_class = np.cumsum(weights[self._owners] * counts**-_BALANCE)

    def draw(self) -> Crop:
        random = self._random
        if not len(self._owners) or random.random() < _ANYWHERE:
            view = self._views[self._pick(self._by_area)]
            centre = random.random(2) * view.plan.window.grid
        else:
            anchor = self._pick(self._by_class)
            view = self._views[self._owners[anchor]]
            centre = self._centres[anchor] + random.uniform(-0.35, 0.35, 2) * self.grid
        shown = np.minimum(self.grid, view.plan.window.grid)
        top, left = np.rint(centre - shown / 2).astype(int).clip(0, view.plan.window.grid - shown)
        window = Window(range(top, top + shown[0]), range(left, left + shown[1]))
        return self._crop(view, window, (random.random() < 0.5, random.random() < 0.5))

    def _pick(self, cumulative: NDArray[np.float64]) -> int:
        return int(np.searchsorted(cumulative, self._random.random() * cumulative[-1]))

    def _cut(self, view: View, window: Window) -> _Cut:
        codes, pixels, mask = self._store.read(view, window)
        if window.grid != tuple(self.grid):
            margins = np.c_[[0, 0, 0], [*(self.grid - window.grid), 0]]
            codes, pixels = np.pad(codes, margins), np.pad(pixels, PATCH * margins)
            mask = np.pad(mask, PATCH * margins, constant_values=IGNORE)
        corner = np.array([window.columns.start, window.rows.start], np.float32)
        return codes, pixels, mask, view.truth.boxes - PATCH * np.tile(corner, 2)

    def _crop(self, view: View, window: Window, flips: tuple[bool, bool]) -> Crop:
        codes, pixels, mask, boxes = self._cut(view, window)
        for axis in np.flatnonzero(flips).tolist():
            codes, pixels, mask = np.flip(codes, axis), np.flip(pixels, axis), np.flip(mask, axis)
            ends = [1 - axis, 3 - axis]
            boxes[:, ends] = pixels.shape[axis] - boxes[:, ends[::-1]]
        truth = Truth(
            labels=view.truth.labels, boxes=boxes, mask=mask[..., 0] if mask.size else None
        )
        return Crop(codes=codes, pixels=pixels, truth=truth, flips=flips)


class ZoomingSampler(CropSampler):
    """Crops at any zoom and between the patches. No stored codes fit them, so they have none."""

    def _cut(self, view: View, window: Window) -> _Cut:
        random, size = self._random, PATCH * self.grid[::-1]  # x before y, as in a box
        whole = PATCH * np.array(view.plan.window.grid[::-1])
        logs = random.uniform(-_ZOOM, _ZOOM) + random.uniform(-_STRETCH, _STRETCH, 2)
        shown = size * np.exp(logs)
        shown *= min(1, *(whole / shown))
        centre = np.array([np.mean(window.columns), np.mean(window.rows)]) + random.random(2)
        corner = np.maximum(np.minimum(PATCH * centre - shown / 2, whole - shown), 0)
        # Only these patches are read. The spare one on each side is for the filter's reach.
        first = np.maximum(corner // PATCH - 1, 0).astype(int)
        end = np.minimum((corner + shown) // PATCH + 2, whole // PATCH).astype(int)
        read = Window(range(first[1], end[1]), range(first[0], end[0]))
        box = *(corner - PATCH * first), *(np.minimum(corner + shown, whole) - PATCH * first)

        def resized(image: NDArray[np.uint8], method: Image.Resampling) -> NDArray[np.uint8]:
            picture = Image.fromarray(image).resize(tuple(size), method, box)
            return np.atleast_3d(np.asarray(picture, np.uint8))

        codes, pixels, mask = self._store.read(view, read)
        if mask.size:
            mask = resized(mask[..., 0], Image.Resampling.NEAREST)
        boxes = (view.truth.boxes - np.tile(corner, 2)) * np.tile(size / shown, 2)
        return codes[:0], resized(pixels, Image.Resampling.BICUBIC), mask, boxes.astype(np.float32)
