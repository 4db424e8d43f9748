"""How different two colours, or two pictures, look."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from pixelproof.errors import InputError
from pixelproof.pixels.arrays import Array, as_unit, look_up, require_channels, to_bytes
from pixelproof.pixels.spaces import convert

METHODS = {"76": "deltaE_cie76", "94": "deltaE_ciede94", "2000": "deltaE_ciede2000"}
_BLOCK = 65_536  # ΔE2000 makes some thirty temporaries: gigabytes, for a whole photo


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
    ones, others = first.reshape(-1, 3), second.reshape(-1, 3)
    blocks = [
        formula(ones[start : start + _BLOCK], others[start : start + _BLOCK])
        for start in range(0, len(ones), _BLOCK)
    ]
    distances: Array = np.concatenate(blocks).reshape(first.shape[:-1])[()]
    return distances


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
    """What an operation did to each pixel. Every map is (H, W), and made when first asked for."""

    original: Array  # (H, W, 3) uint8
    result: Array

    @cached_property
    def _labs(self) -> tuple[Array, Array]:
        return convert(self.original, "rgb", "lab"), convert(self.result, "rgb", "lab")

    @cached_property
    def delta_e(self) -> Array:
        """ΔE2000."""
        return delta_e(*self._labs)

    @cached_property
    def lightness_shift(self) -> Array:
        """|ΔL*|."""
        shift: Array = np.abs(self._labs[0][..., 0] - self._labs[1][..., 0])
        return shift

    @cached_property
    def byte_error(self) -> Array:
        """The largest of the three channels' changes."""
        errors = np.abs(self.original.astype(np.int16) - self.result)
        largest: Array = np.maximum(np.maximum(errors[..., 0], errors[..., 1]), errors[..., 2])
        return largest

    @property
    def share_changed(self) -> float:
        return float((self.byte_error > 0).mean())

    @property
    def largest_error(self) -> int:
        return int(self.byte_error.max())


def measure_change(before: ArrayLike, after: ArrayLike) -> Change:
    """Compare two (H, W, 3) sRGB pictures, uint8 or floats in [0, 1], as they would be saved.

    before: the original.
    after:  the result of the operation.
    """
    old, new = _broadcast(to_bytes(as_unit(before)), to_bytes(as_unit(after)))
    return Change(require_channels(old, "image"), new)
