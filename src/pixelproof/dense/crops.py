"""Random crops of the stored views, drawn so that rare classes are seen often."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pixelproof.data.labels.shapes.annotations import IGNORE
from pixelproof.dense.geometry import PATCH, Window
from pixelproof.dense.presets import CROP_SIDE
from pixelproof.dense.views import CROWD, Truth, View, ViewStore

_ANYWHERE = 0.25  # the share of crops that are not drawn round an annotation
_BALANCE = 0.5  # 0 draws annotations equally often, and 1 classes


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
        self.grid = np.minimum(np.median(grids, axis=0).astype(int), CROP_SIDE).clip(2)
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

    def _crop(self, view: View, window: Window, flips: tuple[bool, bool]) -> Crop:
        codes, pixels, mask = self._store.read(view, window)
        if window.grid != tuple(self.grid):
            margins = np.c_[[0, 0, 0], [*(self.grid - window.grid), 0]]
            codes, pixels = np.pad(codes, margins), np.pad(pixels, PATCH * margins)
            mask = np.pad(mask, PATCH * margins, constant_values=IGNORE)
        corner = np.array([window.columns.start, window.rows.start], np.float32)
        boxes = view.truth.boxes - PATCH * np.tile(corner, 2)
        for axis in np.flatnonzero(flips).tolist():
            codes, pixels, mask = np.flip(codes, axis), np.flip(pixels, axis), np.flip(mask, axis)
            ends = [1 - axis, 3 - axis]
            boxes[:, ends] = pixels.shape[axis] - boxes[:, ends[::-1]]
        truth = Truth(
            labels=view.truth.labels, boxes=boxes, mask=mask[..., 0] if mask.size else None
        )
        return Crop(codes=codes, pixels=pixels, truth=truth, flips=flips)
