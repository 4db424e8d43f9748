"""Pictures that need no download: scikit-image ships the photos, and the rest are rendered."""

from collections.abc import Callable
from functools import partial

import numpy as np

from pixelproof.pixels.arrays import Array, look_up, to_bytes
from pixelproof.pixels.checker import checker_shadow
from pixelproof.pixels.spaces import from_linear

# CC0 or in the public domain, as scikit-image documents for each.
_PHOTOS = ("astronaut", "brick", "camera", "chelsea", "coffee", "rocket")


def _photo(name: str) -> Array:
    from skimage import data

    photo: Array = getattr(data, name)()
    return photo


def _rings(size: int = 512) -> Array:
    """A zone plate: rings that get finer outwards, to one every four pixels at the sides."""
    y, x = np.indices((size, size)) - size / 2
    return to_bytes(from_linear(0.5 + 0.5 * np.cos(np.pi * (x**2 + y**2) / (2 * size))))


EXAMPLES: dict[str, Callable[[], Array]] = {
    **{name: partial(_photo, name) for name in _PHOTOS},
    "checker": lambda: to_bytes(from_linear(checker_shadow().image)),
    "rings": _rings,
}


def example(name: str) -> Array:
    """One of `EXAMPLES`, as (H, W, 3) uint8 sRGB.

    name: such as "coffee" or "rings".
    """
    picture = look_up(EXAMPLES, name, "example picture")()
    return picture if picture.ndim == 3 else np.dstack([picture] * 3)
