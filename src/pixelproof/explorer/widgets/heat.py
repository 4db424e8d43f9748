"""Signed numbers as colour: red above zero, blue below."""

import math

import cv2
import numpy as np
from matplotlib import colormaps
from numpy.typing import NDArray
from skimage.util import montage

from pixelproof.lessons.figures.style import SIGNED
from pixelproof.pixels.arrays import Array

Bytes = NDArray[np.uint8]
_COLOURS: Bytes = colormaps[SIGNED](np.linspace(0, 1, 255), bytes=True)[:, :3]


def reach(values: Array) -> float:
    """The size that gets the strongest colour."""
    return float(np.abs(values).max()) or 1.0


def signed(values: Array, limit: float | None = None) -> Bytes:
    """Any shape to that shape by 3."""
    shares = np.clip(np.nan_to_num(values / (limit or reach(values))), -1, 1)
    return _COLOURS[np.round(127 + 127 * shares).astype(np.intp)]


def tiled(tiles: Array, columns: int | None = None) -> Array:
    """(N, h, w) values side by side, with lines of NaN between; near square without `columns`."""
    if len(tiles) == 1:
        return np.asarray(tiles[0])
    columns = columns or math.ceil(math.sqrt(len(tiles)))
    zoom = max(1, 24 // max(tiles.shape[1:]))
    enlarged = tiles.repeat(zoom, axis=1).repeat(zoom, axis=2).astype(np.float32)
    shape = (math.ceil(len(tiles) / columns), columns)
    return np.asarray(montage(enlarged, fill=np.nan, grid_shape=shape, padding_width=1))


def spotlight(picture: Array, strength: Array) -> Bytes:
    """Dim an (H, W, 3) picture except where `strength`, of any size, is high."""
    lit = np.clip(strength / (max(float(strength.max()), 0.0) or 1.0), 0, 1).astype(np.float32)
    light = 0.2 + 0.8 * cv2.resize(lit, picture.shape[1::-1])
    return np.asarray(picture * light[..., np.newaxis]).astype(np.uint8)
