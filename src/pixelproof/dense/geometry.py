"""How an image becomes a grid of patches, and how a large grid is cut into parts."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pixelproof.features.registry import DINOV2

PATCH = DINOV2.stride  # pixels of the resized image
CELL = PATCH // 2  # the decoder's finer grid
CODE_WIDTH = 384  # the features of a patch that the decoder is given
LARGEST_TILE = 37  # patches along a side, as in DINOv2's own training
TILE_OVERLAP = 6  # patches
LARGEST_VIEW = 68  # patches along a side that are embedded and decoded in one call: two tiles
_UNUSUAL = 1.25  # the ratio of an image's side to the nearest training image's

Grid = tuple[int, int]  # rows and columns of patches


class Window(NamedTuple):
    """A part of a grid, in patches."""

    rows: range
    columns: range

    @classmethod
    def whole(cls, grid: Grid) -> "Window":
        return cls(range(grid[0]), range(grid[1]))

    @property
    def grid(self) -> Grid:
        return len(self.rows), len(self.columns)

    def box(self, grid: Grid, size: tuple[int, int]) -> tuple[float, float, float, float]:
        """Left, top, right and bottom, in an image of `size` (width, height) that `grid` covers."""
        left, right = (x * size[0] / grid[1] for x in (self.columns.start, self.columns.stop))
        top, bottom = (y * size[1] / grid[0] for y in (self.rows.start, self.rows.stop))
        return left, top, right, bottom


@dataclass(frozen=True, kw_only=True)
class Scale:
    """How far images are resized. An image's side is the square root of its area.

    Images with sides from `least_side` to `most_side` are all resized by `factor`. Any other is
    taken for the same kind of view at another resolution, and brought to the nearer of those.
    """

    factor: float
    least_side: float
    most_side: float
    is_relative: bool = False  # whether training showed that larger images show things larger

    def factor_for(self, size: tuple[int, int]) -> float:
        side = math.sqrt(size[0] * size[1])
        return self.factor * min(max(side, self.least_side), self.most_side) / side

    def probe_side(self, size: tuple[int, int]) -> int | None:
        """The side of the training images nearest to an image that may need no such resizing."""
        ratio = self.factor_for(size) / self.factor
        if self.is_relative or 1 / _UNUSUAL < ratio < _UNUSUAL:
            return None
        return round(ratio * math.sqrt(size[0] * size[1]))


def grid_of(size: tuple[int, int], factor: float) -> Grid:
    """The whole patches that an image of `size` (width, height) is resized to.

    >>> grid_of((640, 480), 0.5)
    (17, 23)
    """
    # Just over a half, so that the graph's single precision rounds a tie the same way.
    columns, rows = (max(1, math.floor(each * factor / PATCH + 0.501)) for each in size)
    return rows, columns


def tiles(length: int, largest: int = LARGEST_TILE, overlap: int = TILE_OVERLAP) -> list[range]:
    """The fewest equal parts of `range(length)` that overlap enough.

    >>> tiles(30), tiles(46)
    ([range(0, 30)], [range(0, 26), range(20, 46)])
    """
    count = max(1, math.ceil((length - overlap) / (largest - overlap)))
    side = math.ceil((length - overlap) / count) + overlap
    starts = (number * (length - side) // max(count - 1, 1) for number in range(count))
    return [range(start, start + side) for start in starts]


def resample(
    image: NDArray[np.uint8],
    grid: Grid,
    window: Window,
    method: Image.Resampling = Image.Resampling.BICUBIC,
) -> NDArray[np.uint8]:
    """One window of an image or a mask as resized to `grid`, without resizing all of it."""
    height, width = image.shape[:2]
    left, top, right, bottom = window.box(grid, (width, height))
    reach = math.ceil(2 * max(1, height / grid[0] / PATCH, width / grid[1] / PATCH)) + 1
    x, y = max(0, int(left) - reach), max(0, int(top) - reach)
    part = Image.fromarray(image[y : int(bottom) + reach, x : int(right) + reach])
    size = PATCH * len(window.columns), PATCH * len(window.rows)
    return np.array(part.resize(size, method, (left - x, top - y, right - x, bottom - y)))
