"""Input checks, conversion between bytes and floats, and working in bands of rows.

Bytes become float32, which holds them with 16 bits to spare. Floats keep their precision.
"""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pixelproof.errors import InputError

Array: TypeAlias = NDArray[Any]
Value = TypeVar("Value")

_ROUNDING_SLACK = 1e-3  # a quarter of a byte's step
_BAND = 49_152  # values, so that every temporary array stays in the CPU's cache


def as_numbers(values: ArrayLike, name: str) -> Array:
    """`values` as a non-empty array of real numbers, in whatever dtype it has."""
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"The rows of the {name} differ in length. Make them equal.") from error
    if array.size == 0:
        raise InputError(f"The {name} is empty. Give at least one real number.")
    if array.dtype.kind not in "biuf":
        raise InputError(f"The {name} holds {array.dtype} values. Give real numbers.")
    return array


def as_floats(values: ArrayLike, name: str) -> Array:
    """`values` as finite floats, with no change of scale."""
    array = as_numbers(values, name)
    array = array.astype(float_type(array), copy=False)
    if not np.isfinite([array.min(), array.max()]).all():  # needs no image-sized mask
        raise InputError(f"The {name} holds NaN or infinity. Replace those values first.")
    return array


def float_type(array: Array) -> type[np.floating[Any]]:
    return np.float32 if array.dtype in (np.uint8, np.float16, np.float32) else np.float64


def as_unit(values: ArrayLike, name: str = "image") -> Array:
    """Floats in [0, 1], from `uint8` in 0..255 or floats in [0, 1]. Other ranges are refused.

    values: an array of any shape.
    name:   what a message calls it.
    """
    array = as_numbers(values, name)
    if array.dtype == np.uint8:
        return array / np.float32(255)
    low, high = array.min(), array.max()
    if array.dtype.kind != "f" or not -_ROUNDING_SLACK <= low <= high <= 1 + _ROUNDING_SLACK:
        raise InputError(
            f"The {name} is {array.dtype} from {low:g} to {high:g}, so its scale is unknown. "
            "Give uint8 in 0..255, or floats in [0, 1]."
        )
    return array.astype(float_type(array), copy=False).clip(0, 1)


def to_bytes(values: ArrayLike) -> NDArray[np.uint8]:
    """Round floats in [0, 1] to 0..255. Values beyond the range stop at its ends; none wrap.

    values: floats of any shape, or uint8, which stays as it is.

    >>> to_bytes([-0.2, 0.5, 1.3]).tolist()
    [0, 128, 255]
    """
    array = as_numbers(values, "image")
    if array.dtype == np.uint8:
        return array.copy()
    return in_bands(_round, as_unit(array) if array.dtype.kind in "iu" else array)


def as_bytes(image: ArrayLike) -> Array:
    """As `to_bytes`, but floats beyond [0, 1] are refused."""
    return in_bands(lambda rows: _round(as_unit(rows)), as_numbers(image, "image"))


def _round(unit: Array) -> Array:
    scaled: Array = as_floats(unit, "image").clip(0, 1) * 255
    return scaled.round().astype(np.uint8)


def in_bands(function: Callable[..., Array], *arrays: Array) -> Array:
    """`function(*arrays)` for a function that treats each row alone, in far less memory.

    function: from some rows of each array to as many rows of the result.
    arrays:   of equal length.

    >>> in_bands(np.add, np.ones((2, 3)), np.ones((2, 3))).shape
    (2, 3)
    """
    if arrays[0].size <= _BAND:
        return function(*arrays)
    length = len(arrays[0])
    rows = max(1, _BAND * length // arrays[0].size)
    first = function(*(array[:rows] for array in arrays))
    result = np.empty((length, *first.shape[1:]), first.dtype)
    result[:rows] = first
    for start in range(rows, length, rows):
        result[start : start + rows] = function(*(array[start : start + rows] for array in arrays))
    return result


def require_channels(array: Array, name: str) -> Array:
    if array.shape[-1:] != (3,):
        raise InputError(
            f"The {name} has shape {array.shape}. Give three channels, on the last axis."
        )
    return array


def require_image(array: Array) -> Array:
    if array.ndim not in (2, 3):
        raise InputError(f"The image has shape {array.shape}. Give H x W, or H x W x channels.")
    return array


def require_count(value: int, name: str, least: int = 1) -> int:
    if not isinstance(value, int | np.integer) or value < least:
        raise InputError(f"The {name} is {value}. Give a whole number of at least {least}.")
    return int(value)


def look_up(options: Mapping[str, Value], key: str, kind: str) -> Value:
    if key not in options:
        raise InputError(f"There is no {kind} called {key!r}. Use one of: {', '.join(options)}.")
    return options[key]
