"""Colour edits. Each takes (..., 3) sRGB, uint8 or floats in [0, 1], and returns floats in [0, 1].

Edits made in Lab keep lightness: a result outside the gamut gives up chroma instead.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from pixelproof.errors import InputError
from pixelproof.pixels.arrays import Array, as_floats, as_unit, look_up, require_channels
from pixelproof.pixels.gamut import lab_to_rgb
from pixelproof.pixels.palette import Palette
from pixelproof.pixels.spaces import convert, from_linear
from pixelproof.pixels.tone import luminance

_FLIPS = {"a": [1], "b": [2], "ab": [1, 2]}
_LARGE = 3_000_000  # values


def invert_opponent(image: ArrayLike, axis: str = "a") -> Array:
    """Negate a* (red and green trade places), b* (yellow and blue) or "ab". Greys do not change.

    image: (..., 3) sRGB, uint8 or floats in [0, 1].
    axis:  "a", "b" or "ab".
    """

    def invert(colours: ArrayLike) -> Array:
        lab = convert(colours, "rgb", "lab")
        lab[..., look_up(_FLIPS, axis, "opponent axis")] *= -1
        return lab_to_rgb(lab)

    return _by_colour(invert, image)


def swap_channels(image: ArrayLike, pair: str = "rg") -> Array:
    """Exchange two of "r", "g" and "b". Unlike `invert_opponent`, this changes lightness.

    image: (..., 3) sRGB, uint8 or floats in [0, 1].
    pair:  "rg", "rb" or "gb".
    """
    if len(pair) != 2 or len(set(pair) & set("rgb")) != 2:
        raise InputError(f"{pair!r} does not name two channels. Use rg, rb or gb.")
    order = ["rgb".index(name) for name in "rgb".translate(str.maketrans(pair, pair[::-1]))]
    return require_channels(as_unit(image), "image").take(order, axis=-1)


def turn_hue(image: ArrayLike, degrees: float) -> Array:
    """Add `degrees` to the LCh hue.

    image:   (..., 3) sRGB, uint8 or floats in [0, 1].
    degrees: the angle, of either sign.
    """

    def turn(colours: ArrayLike) -> Array:
        lch = convert(colours, "rgb", "lch")
        lch[..., 2] += as_floats(degrees, "turn") % 360
        return lab_to_rgb(convert(lch, "lch", "lab"))

    return _by_colour(turn, image)


def _by_colour(edit: Callable[[ArrayLike], Array], image: ArrayLike) -> Array:
    """A large photo is edited once for each of its colours, not for each pixel."""
    pixels = np.asanyarray(image)
    if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.size < _LARGE:
        return edit(image)
    palette = Palette.of(pixels)
    return palette.paint(edit(palette.colours))


def select_hue(image: ArrayLike, start: float, end: float, min_saturation: float = 0.15) -> Array:
    """A (...) mask of HSV hues from `start` up to `end` degrees; 330 to 30 wraps through red.

    The hue of a near-grey is mostly noise, so those are left out.

    image:          (..., 3) sRGB, uint8 or floats in [0, 1].
    start:          the first HSV hue, in degrees from 0 to 360.
    end:            the last, which may be below `start`.
    min_saturation: the lowest HSV saturation that is selected, from 0 to 1.
    """
    if not (0 <= start <= 360 and 0 <= end <= 360):
        raise InputError(f"The hues are {start:g} and {end:g}. Give degrees from 0 to 360.")
    hsv = convert(image, "rgb", "hsv")
    span = end - start if end >= start else end - start + 360
    mask: Array = ((hsv[..., 0] - start) % 360 <= span) & (hsv[..., 1] >= min_saturation)
    return mask


def keep_hue(image: ArrayLike, start: float, end: float) -> Array:
    """Keep the colours that `select_hue` picks; turn the rest to greys of the same luminance.

    image: (..., 3) sRGB, uint8 or floats in [0, 1].
    start: the first HSV hue, in degrees from 0 to 360.
    end:   the last, which may be below `start`.
    """
    selected = select_hue(image, start, end)[..., np.newaxis]
    return np.where(selected, as_unit(image), from_linear(luminance(image))[..., np.newaxis])
