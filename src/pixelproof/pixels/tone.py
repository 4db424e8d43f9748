"""Point operations: each output value depends on one input value.

Unless stated, an image is uint8 or floats in [0, 1], of any shape, and the result is floats in
[0, 1]. To draw a curve, apply it to `np.linspace(0, 1)`.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pixelproof.errors import InputError
from pixelproof.pixels.arrays import (
    Array,
    as_floats,
    as_numbers,
    as_unit,
    float_type,
    in_bands,
    require_channels,
    require_count,
)
from pixelproof.pixels.spaces import to_linear

GREY_WEIGHTS = (0.2126, 0.7152, 0.0722)  # ITU-R BT.709; they sum to 1, so white stays white


def luma(image: ArrayLike) -> Array:
    """(..., 3) sRGB to (...) grey, by weighting the gamma-encoded values: quick, but not linear.

    image: uint8 or floats in [0, 1].
    """
    return _weigh(image, as_unit)


def luminance(image: ArrayLike) -> Array:
    """(..., 3) sRGB to (...) linear light. Pass it through `from_linear` to display it.

    image: uint8 or floats in [0, 1].
    """
    return _weigh(image, to_linear)


def _weigh(image: ArrayLike, decode: Callable[[Array], Array]) -> Array:
    rgb = require_channels(as_numbers(image, "image"), "image")
    weights = np.array(GREY_WEIGHTS, float_type(rgb))
    return in_bands(lambda rows: decode(rows) @ weights, rgb)


def inverse(image: ArrayLike) -> Array:
    """The negative: 1 - r.

    image: uint8 or floats in [0, 1], of any shape.
    """
    return 1 - as_unit(image)


def log_curve(image: ArrayLike, levels: int = 256) -> Array:
    """ln(1 + r) / ln(levels), with r counted in 0..levels-1. It opens up the shadows.

    image:  uint8 or floats in [0, 1], of any shape.
    levels: how many levels there are, such as 256 for bytes.
    """
    top = require_count(levels, "number of levels", 2) - 1
    curved: Array = np.log1p(as_unit(image) * top) / float(np.log(levels))
    return curved


def gamma_curve(image: ArrayLike, gamma: float) -> Array:
    """r ** gamma: below 1 brightens, above 1 darkens.

    image: uint8 or floats in [0, 1], of any shape.
    gamma: the exponent, above 0.
    """
    if not 0 < gamma < np.inf:
        raise InputError(f"Gamma is {gamma:g}. Give a positive number, such as 0.5 or 2.2.")
    return as_unit(image) ** gamma


def adjust(image: ArrayLike, *, gain: float = 1.0, offset: float = 0.0) -> Array:
    """gain x r + offset, left unclipped: an edge filter scales with gain and ignores offset.

    image:  uint8 or floats in [0, 1], of any shape.
    gain:   the contrast factor.
    offset: the brightness to add, where 1 is white.
    """
    return as_floats(as_unit(image) * gain + offset, "adjusted image")


def to_levels(image: ArrayLike, levels: int) -> Array:
    """The nearest of `levels` evenly spaced values, as whole numbers in 0..levels-1.

    image:  uint8 or floats in [0, 1], of any shape.
    levels: how many levels there are, such as 256 for bytes.
    """
    top = require_count(levels, "number of levels", 2) - 1
    return in_bands(lambda rows: np.rint(rows * top).astype(np.intp), as_unit(image))


def quantise(image: ArrayLike, levels: int) -> Array:
    """Round to `levels` evenly spaced values from black to white.

    image:  uint8 or floats in [0, 1], of any shape.
    levels: how many values to keep, at least 2.
    """
    return to_levels(image, levels) / (levels - 1)


def histogram(image: ArrayLike, levels: int = 256) -> Array:
    """(levels,) counts of whole numbers in 0..levels-1. For floats, call `to_levels` first.

    image:  whole numbers, of any shape.
    levels: how many levels there are, such as 256 for bytes.
    """
    values = _as_levels(image, levels).ravel()
    counts = np.zeros(levels, np.intp)
    np.add.at(counts, values, 1)  # bincount would first widen every byte to eight
    return counts


@dataclass(frozen=True)
class Equalisation:
    """Each step of equalising. The first three are indexed by input level."""

    histogram: Array
    cumulative: Array  # pixels at or below each level; over their total, the CDF
    lookup: Array  # floor((levels - 1) x CDF)
    result: Array


def equalisation_steps(image: ArrayLike, levels: int = 256) -> Equalisation:
    """Equalise (H, W) whole numbers in 0..levels-1, and keep each step.

    image:  one channel.
    levels: how many levels there are, such as 256 for bytes.
    """
    values = _as_levels(image, levels)
    if values.ndim > 2:
        raise InputError(
            f"The image has shape {values.shape}, and equalising channels shifts colours. "
            "Give one H x W channel, such as to_levels(luma(image), 256)."
        )
    counts = histogram(values, levels)
    cumulative = counts.cumsum()
    # Whole numbers throughout: in floats, an exact 7 can come out as 6.999... and floor to 6.
    lookup = (levels - 1) * cumulative // values.size
    keeps_bytes = values.dtype == np.uint8 and levels <= 256
    result = lookup.astype(np.uint8 if keeps_bytes else np.intp)[values]
    return Equalisation(counts, cumulative, lookup, result)


def equalise(image: ArrayLike, levels: int = 256) -> Array:
    """Spread (H, W) whole numbers in 0..levels-1 over that range, by floor((levels - 1) x CDF).

    image:  one channel.
    levels: how many levels there are, such as 256 for bytes.

    >>> equalise([[2, 2], [3, 4]], levels=8).tolist()
    [[3, 3], [5, 7]]
    """
    return equalisation_steps(image, levels).result


def _as_levels(image: ArrayLike, levels: int) -> Array:
    values = as_numbers(image, "image")
    top = require_count(levels, "number of levels", 2) - 1
    if values.dtype.kind == "f" and not (values == values.round()).all():
        raise InputError("The image holds fractions. Turn it into levels with to_levels first.")
    if values.min() < 0 or values.max() > top:
        raise InputError(
            f"The image runs from {values.min():g} to {values.max():g}, but {levels} levels are "
            f"0..{top}. Give the number of levels that the image really has."
        )
    return values if values.dtype == np.uint8 else values.astype(np.intp, copy=False)
