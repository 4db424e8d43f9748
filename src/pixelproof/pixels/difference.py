"""How different two colours, or two pictures, look."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from pixelproof.errors import InputError
from pixelproof.pixels.arrays import (
    Array,
    as_bytes,
    as_unit,
    in_bands,
    look_up,
    require_channels,
    to_bytes,
)
from pixelproof.pixels.palette import Palette
from pixelproof.pixels.spaces import convert

METHODS = {"76": "deltaE_cie76", "94": "deltaE_ciede94", "2000": "deltaE_ciede2000"}


def delta_e(lab1: ArrayLike, lab2: ArrayLike, method: str = "2000") -> Array:
    """ΔE between (..., 3) Lab colours, which broadcast; about 1 is just noticeable.

    lab1:   the first colours, which ΔE94 takes as the reference.
    lab2:   the second colours.
    method: "76", "94" (graphic arts) or "2000".

    >>> round(float(delta_e([50, 2.6772, -79.7751], [50, 0, -82.7485])), 4)
    2.0425
    """
    from skimage import color

    formula = getattr(color, look_up(METHODS, str(method), "ΔE method"))
    first, second = _broadcast(convert(lab1, "lab", "lab"), convert(lab2, "lab", "lab"))
    distances = in_bands(formula, first.reshape(-1, 3), second.reshape(-1, 3))
    shaped: Array = distances.reshape(first.shape[:-1])[()]
    return shaped


def rgb_distance(rgb1: ArrayLike, rgb2: ArrayLike) -> Array:
    """Straight-line distance between (..., 3) sRGB colours, in steps of a byte.

    rgb1, rgb2: uint8 or floats in [0, 1], in shapes that broadcast.
    """
    first, second = _broadcast(as_unit(rgb1), as_unit(rgb2))
    distance: Array = 255 * np.linalg.norm(require_channels(first - second, "colour"), axis=-1)
    return distance


def _broadcast(first: Array, second: Array) -> tuple[Array, ...]:
    try:
        return np.broadcast_arrays(first, second)
    except ValueError as error:
        raise InputError(
            f"Colours of shapes {first.shape} and {second.shape} do not pair up. "
            "Give equal shapes, or one single colour."
        ) from error


@dataclass(frozen=True)
class Change:
    """What an operation did. Each map has a value for each pixel, and is made when first asked for.

    With a `palette`, the pictures and the maps have a row for each of its colours instead.
    """

    original: Array  # (H, W, 3) uint8
    result: Array
    palette: Palette | None = None

    def _compare_in_lab(self, measure: Callable[[Array, Array], Array]) -> Array:
        def of_band(old: Array, new: Array, errors: Array) -> Array:
            values, changed = np.zeros(errors.size, np.float32), np.flatnonzero(errors)
            if changed.size:  # the rest stay 0, at no cost
                pair = (rgb.reshape(-1, 3).take(changed, axis=0) for rgb in (old, new))
                values[changed] = measure(*(convert(rgb, "rgb", "lab") for rgb in pair))
            return values.reshape(errors.shape)

        return in_bands(of_band, self.original, self.result, self.byte_error)

    @cached_property
    def delta_e(self) -> Array:
        """ΔE2000."""
        return self._compare_in_lab(delta_e)

    @cached_property
    def lightness_shift(self) -> Array:
        """|ΔL*|."""
        return self._compare_in_lab(lambda old, new: np.abs(old[..., 0] - new[..., 0]))

    @cached_property
    def byte_error(self) -> Array:
        """The largest of the three channels' changes."""
        return in_bands(_largest_error, self.original, self.result)

    @property
    def share_changed(self) -> float:
        return self.mean(self.byte_error > 0)

    @property
    def largest_error(self) -> int:
        return int(self.byte_error.max())

    def mean(self, values: Array) -> float:
        """Of one of the maps, over all pixels."""
        if self.palette is None:
            return float(values.mean(dtype=float))
        counts = self.palette.counts
        return float(np.einsum("i,i", values, counts, dtype=float) / counts.sum())

    def per_pixel(self, values: Array) -> Array:
        """One of the pictures or maps as (H, W, ...), with or without a palette."""
        return self.palette.paint(values) if self.palette else values


def _largest_error(old: Array, new: Array) -> Array:
    errors = np.abs(old.astype(np.int16) - new)
    largest: Array = np.maximum(np.maximum(errors[..., 0], errors[..., 1]), errors[..., 2])
    return largest


def measure_change(before: ArrayLike, after: ArrayLike) -> Change:
    """Compare two (H, W, 3) sRGB pictures, uint8 or floats in [0, 1], as they would be saved.

    before: the original.
    after:  the result of the operation.
    """
    old, new = _broadcast(as_bytes(before), as_bytes(after))
    return Change(require_channels(old, "image"), new)


def recolour(palette: Palette, edit: Callable[[Array], Array]) -> Change:
    """Edit and measure each distinct colour once, which is much faster than each pixel.

    palette: of the picture, from `Palette.of`.
    edit:    from (N, 3) sRGB to the same, each colour by itself, such as `invert_opponent`.
    """
    edited = in_bands(lambda colours: to_bytes(edit(colours)), palette.colours)
    return Change(palette.colours, edited, palette)
