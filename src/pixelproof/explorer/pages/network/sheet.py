"""Every layer's output laid out as one picture, a band for each layer."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from pixelproof.explorer.frame import GREY
from pixelproof.explorer.widgets import Mark, box, words
from pixelproof.explorer.widgets.heat import signed
from pixelproof.pixels.arrays import Array

Place = tuple[int, ...]  # (channel, row, column), or (index,)

_MARGIN, _ROOM = 132, 832  # pixels for the names on the left, and for the maps
_GAP, _LEAST_BAND = 12, 46
_LONGEST_CELL_NAME = 4  # characters
_EDGE, _INK = (205, 212, 221), "#1b2430"


@dataclass(frozen=True)
class Band:
    name: str
    detail: str
    values: Array  # (channels, height, width) or (length,)
    names: Sequence[str] = ()  # to write on a short vector's cells


class ActivationSheet:
    def __init__(self, bands: Sequence[Band]) -> None:
        self._bands = bands
        self._grids: list[_Grid] = []
        top = _GAP // 2
        for band in bands:
            self._grids.append(_Grid.fitting(band.values.shape, top))
            top += self._grids[-1].height + _GAP // 2
        self.image = np.full((top, _MARGIN + _ROOM, 3), 255, np.uint8)
        for band, grid in zip(bands, self._grids, strict=True):
            grid.paint(self.image, signed(band.values))

    def labels(self) -> list[Mark]:
        marks = []
        for band, grid in zip(self._bands, self._grids, strict=True):
            middle = grid.top + (grid.height - _GAP) / 2
            name = band.name if len(band.name) <= 12 else band.name.partition("(")[0]
            marks.append(words(middle - 10, _MARGIN / 2 - 6, name, _INK, 19))
            marks.append(words(middle + 11, _MARGIN / 2 - 6, band.detail, GREY, 17.5))
            strong = np.abs(band.values) > 0.6 * np.abs(band.values).max()
            fits = all(len(label) <= _LONGEST_CELL_NAME for label in band.names)
            for index, label in enumerate(band.names):
                top, left = grid.corner(index)
                colour = "white" if strong[index] else _INK
                label = label if fits else str(index)  # cut short, names can all read the same
                size = 20 if len(label) < 3 else 17.5
                marks.append(words(top + grid.tall / 2, left + grid.wide / 2, label, colour, size))
        return marks

    def locate(self, row: int, column: int) -> tuple[int, Place] | None:
        """The band and the unit under one of the sheet's pixels."""
        for layer, grid in enumerate(self._grids):
            if grid.top <= row < grid.top + grid.height and column >= _MARGIN:
                place = grid.locate(row, column)
                return None if place is None else (layer, place[: self._bands[layer].values.ndim])
        return None

    def holds(self, layer: int, place: Place) -> bool:
        if layer >= len(self._bands):
            return False
        shape = self._bands[layer].values.shape
        return len(place) == len(shape) and all(at < n for at, n in zip(place, shape, strict=True))

    def step(self, layer: int, place: Place, down: int, right: int) -> tuple[int, Place]:
        """The unit that arrow keys lead to. They cross from map to map, and from band to band."""
        grid = self._grids[layer]
        y, x = grid.cell_of((*place, 0, 0)[:3])
        y, x = y + down, x + right
        if not 0 <= y < grid.lines * grid.rows:
            beside = layer + (1 if down > 0 else -1)
            if 0 <= beside < len(self._grids):
                share = x / (min(grid.across, grid.count) * grid.columns)
                layer, grid = beside, self._grids[beside]
                y = 0 if down > 0 else grid.lines * grid.rows - 1
                x = int(share * min(grid.across, grid.count) * grid.columns)
        return layer, grid.unit_at(y, x)[: self._bands[layer].values.ndim]

    def outline(self, layer: int, place: Place) -> Mark:
        grid = self._grids[layer]
        (top, left), (row, column) = grid.corner(place[0]), place[1:] or (0, 0)
        tall, wide = grid.tall / grid.rows, grid.wide / grid.columns
        return box(top + row * tall - 2, left + column * wide - 2, tall + 4, wide + 4)


@dataclass(frozen=True, kw_only=True)
class _Grid:
    """Where one band's tiles go. A tile is a feature map, or one value of a vector."""

    top: int
    count: int
    rows: int  # of values in a tile
    columns: int
    pitch: int  # pixels from one tile to the next
    tall: int  # pixels of a tile
    wide: int

    @classmethod
    def fitting(cls, shape: tuple[int, ...], top: int) -> "_Grid":
        count, rows, columns = (*shape, 1, 1)[:3]
        if len(shape) == 1:
            # A power of two of cells to a line, so that the band stays about as high as its name.
            across = 2 ** round(math.log2(count * _ROOM / _LEAST_BAND) / 2)
            pitch = max(2, _ROOM // max(across, 16))
            tall = wide = pitch - (4 if pitch > 24 else 1)
        else:
            pitch = _ROOM // (8 if count <= 8 else 12 if count <= 12 else 16)
            zoom = (pitch - 4) / max(rows, columns)
            zoom = math.floor(zoom) if zoom >= 4 else zoom  # even pixels, where they show
            tall, wide = max(1, round(rows * zoom)), max(1, round(columns * zoom))
        return cls(
            top=top, count=count, rows=rows, columns=columns, pitch=pitch, tall=tall, wide=wide
        )

    @property
    def across(self) -> int:
        return _ROOM // self.pitch

    @property
    def lines(self) -> int:
        return math.ceil(self.count / self.across)

    @property
    def height(self) -> int:
        return max(_LEAST_BAND, (self.lines - 1) * self.pitch + self.tall + _GAP)

    def cell_of(self, place: Place) -> tuple[int, int]:
        """A unit's row and column among all the band's units, as they are laid out."""
        (line, position), (row, column) = divmod(place[0], self.across), place[1:]
        return line * self.rows + row, position * self.columns + column

    def unit_at(self, y: int, x: int) -> Place:
        """The inverse of `cell_of`, or the nearest unit."""
        line, row = divmod(min(max(y, 0), self.lines * self.rows - 1), self.rows)
        tiles = min(self.across, self.count - line * self.across)
        position, column = divmod(min(max(x, 0), tiles * self.columns - 1), self.columns)
        return line * self.across + position, row, column

    def corner(self, tile: int) -> tuple[int, int]:
        line, position = divmod(tile, self.across)
        return self.top + line * self.pitch, _MARGIN + position * self.pitch

    def locate(self, row: int, column: int) -> Place | None:
        line, down = divmod(row - self.top, self.pitch)
        position, along = divmod(column - _MARGIN, self.pitch)
        tile = line * self.across + position
        if position >= self.across or tile >= self.count:
            return None
        down, along = min(down, self.tall - 1), min(along, self.wide - 1)
        return tile, down * self.rows // self.tall, along * self.columns // self.wide

    def paint(self, sheet: Array, colours: Array) -> None:
        for tile, colour in enumerate(colours):
            top, left = self.corner(tile)
            cv2.rectangle(sheet, (left - 1, top - 1), (left + self.wide, top + self.tall), _EDGE)
            if colour.ndim == 3:
                how = cv2.INTER_NEAREST_EXACT if self.tall >= self.rows else cv2.INTER_AREA
                colour = cv2.resize(colour, (self.wide, self.tall), interpolation=how)
            sheet[top : top + self.tall, left : left + self.wide] = colour
