"""A picture as its distinct colours, of which a photo has far fewer than it has pixels."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pixelproof.errors import InputError
from pixelproof.pixels.arrays import Array, in_bands, require_channels

_ALL_COLOURS = 256**3


@dataclass(frozen=True)
class Palette:
    """Whatever depends on a pixel's colour alone can be computed for `colours`, then painted.

    >>> palette = Palette.of(np.uint8([[[9, 0, 0], [1, 2, 3], [9, 0, 0]]]))
    >>> palette.paint(palette.colours.sum(axis=1)).tolist()
    [[9, 6, 9]]
    """

    colours: Array  # (N, 3) uint8
    counts: Array  # (N,): the pixels of each colour
    index: Array  # (H, W): each pixel's row in `colours`

    @classmethod
    def of(cls, image: Array) -> Self:
        """From (H, W, 3) uint8."""
        if require_channels(image, "image").dtype != np.uint8:
            raise InputError(f"The image is {image.dtype}. Round it with to_bytes first.")
        codes = in_bands(_pack, image)
        table = np.zeros(_ALL_COLOURS, np.int32)  # first each colour's count, then its row
        np.add.at(table, codes.ravel(), np.int32(1))
        used = np.flatnonzero(table).astype("<i4")
        counts = table[used]
        table[used] = np.arange(len(used), dtype=np.int32)
        for row in codes:
            row[:] = table.take(row)
        return cls(used.view(np.uint8).reshape(-1, 4)[:, :3].copy(), counts, codes)

    def paint(self, values: Array) -> Array:
        """From (N, ...) values, one for each colour, to (H, W, ...), one for each pixel."""
        return in_bands(lambda rows: values.take(rows, axis=0), self.index)


def _pack(rgb: Array) -> Array:
    red, green, blue = (rgb[..., channel].astype(np.int32) for channel in range(3))
    codes: Array = red | green << 8 | blue << 16
    return codes
