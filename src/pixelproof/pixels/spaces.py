"""Colour spaces in their real units. Channels are on the last axis; the white is D65.

    hsv <-> rgb <-> linear <-> xyz <-> lab <-> lch
    ycbcr <-^

"rgb" is sRGB (IEC 61966-2-1) in the order red, green, blue. Lab follows CIE 15, and YCbCr is the
full-range form that JPEG uses.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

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
    look_up,
    require_channels,
)

WHITE = np.array([0.95047, 1.0, 1.08883])
_PRIMARIES = np.array([[0.64, 0.30, 0.15], [0.33, 0.60, 0.06], [0.03, 0.10, 0.79]])  # x, y, z
# Derived rather than rounded, so that every grey has a* = b* = 0.
XYZ_FROM_LINEAR = _PRIMARIES * np.linalg.solve(_PRIMARIES, WHITE)
LINEAR_FROM_XYZ = np.linalg.inv(XYZ_FROM_LINEAR)

_Y = np.array([0.299, 0.587, 0.114])
_YCBCR_FROM_RGB = np.array([_Y, ([0, 0, 1] - _Y) / 1.772, ([1, 0, 0] - _Y) / 1.402])
_RGB_FROM_YCBCR = np.linalg.inv(_YCBCR_FROM_RGB)
_LAB_FROM_ROOTS = np.array([[0.0, 116, 0], [500, -500, 0], [0, 200, -200]])
_ROOTS_FROM_LAB = np.linalg.inv(_LAB_FROM_ROOTS)
_KNEE = 6 / 29  # where Lab's cube root gives way to a straight line
_GREY_CHROMA = 1e-3  # below this, a hue is rounding noise


def _decode(rgb: Array) -> Array:
    curve = ((np.maximum(rgb, 0.04045) + 0.055) / 1.055) ** 2.4
    return np.where(rgb <= 0.04045, rgb / 12.92, curve)


def _encode(linear: Array) -> Array:
    curve = 1.055 * np.maximum(linear, 0.0031308) ** (1 / 2.4) - 0.055
    return np.where(linear <= 0.0031308, linear * 12.92, curve)


_LINEAR_OF_BYTE = _decode(np.arange(256) / 255).astype(np.float32)


def to_linear(image: ArrayLike) -> Array:
    """Undo gamma: sRGB (uint8, or floats in [0, 1]) of any shape to linear light in [0, 1].

    image: gamma-encoded values.
    """
    array = as_numbers(image, "image")
    if array.dtype == np.uint8:
        return in_bands(_LINEAR_OF_BYTE.take, array)
    return in_bands(_decode, as_unit(array))


def from_linear(linear: ArrayLike) -> Array:
    """Linear light of any shape to sRGB in [0, 1]. Light above 1 saturates, as in a camera.

    linear: floats that are proportional to light.
    """
    return in_bands(lambda rows: _encode(rows.clip(0, 1)), as_floats(linear, "light"))


def _times(matrix: Array) -> Callable[[Array], Array]:
    return lambda values: values @ np.ascontiguousarray(matrix.T, dtype=values.dtype)


def _xyz_to_lab(xyz: Array) -> Array:
    relative = _times(np.diag(1 / WHITE))(xyz)
    above = np.maximum(relative, _KNEE**3)
    # exp(log / 3) is vectorised where cbrt is not. The second term is zero above the knee.
    roots = np.exp(np.log(above) / 3) + (relative - above) / (3 * _KNEE**2)
    return _times(_LAB_FROM_ROOTS)(roots - 4 / 29)


def _lab_to_xyz(lab: Array) -> Array:
    return _times(np.diag(WHITE))(lab_cube(_times(_ROOTS_FROM_LAB)(lab) + 4 / 29))


def lab_cube(roots: Array) -> Array:
    """The inverse of Lab's cube root: X, Y or Z as a share of white's."""
    above = np.maximum(roots, _KNEE)
    shares: Array = above * above * above + (roots - above) * (3 * _KNEE**2)
    return shares


def _lab_to_lch(lab: Array) -> Array:
    lightness, a, b = lab.T
    chroma = np.hypot(a, b)
    hue = np.where(chroma < _GREY_CHROMA, 0, (np.degrees(np.arctan2(b, a)) + 360) % 360)
    return np.stack([lightness, chroma, hue], axis=-1)


def _lch_to_lab(lch: Array) -> Array:
    lightness, chroma, angle = lch[:, 0], lch[:, 1], np.radians(lch[:, 2])
    return np.stack([lightness, chroma * np.cos(angle), chroma * np.sin(angle)], axis=-1)


def _rgb_to_hsv(rgb: Array) -> Array:
    import cv2

    hsv: Array = cv2.cvtColor(rgb.clip(0, 1).astype(np.float32)[np.newaxis], cv2.COLOR_RGB2HSV)[0]
    hsv[:, 0] %= 360
    return hsv


def _hsv_to_rgb(hsv: Array) -> Array:
    import cv2

    wrapped = hsv.astype(np.float32)
    wrapped[:, 0] %= 360
    rgb: Array = cv2.cvtColor(wrapped[np.newaxis], cv2.COLOR_HSV2RGB)[0]
    return rgb


@dataclass(frozen=True)
class Channel:
    """One axis of a space. `low` to `high` covers every sRGB colour."""

    name: str
    low: float = 0.0
    high: float = 1.0
    kind: Literal["amount", "angle", "signed"] = "amount"


@dataclass(frozen=True)
class Space:
    """A space, and the step between it and its parent, its neighbour on the way to sRGB."""

    title: str
    channels: tuple[Channel, ...]
    parent: str | None = None
    from_parent: Callable[[Array], Array] = np.asarray
    to_parent: Callable[[Array], Array] = np.asarray


_RGB = (Channel("R"), Channel("G"), Channel("B"))
_HSV = (Channel("H", 0, 360, "angle"), Channel("S"), Channel("V"))
_XYZ = (Channel("X", 0, 0.951), Channel("Y"), Channel("Z", 0, 1.089))
_LAB = (Channel("L*", 0, 100), *(Channel(name, -110, 110, "signed") for name in ("a*", "b*")))
_LCH = (Channel("L*", 0, 100), Channel("C*", 0, 134), Channel("h", 0, 360, "angle"))
_YCBCR = (Channel("Y′"), *(Channel(name, -0.5, 0.5, "signed") for name in ("Cb", "Cr")))
SPACES = {
    "rgb": Space("sRGB", _RGB),
    "linear": Space("linear RGB", _RGB, "rgb", _decode, _encode),
    "hsv": Space("HSV", _HSV, "rgb", _rgb_to_hsv, _hsv_to_rgb),
    "xyz": Space("XYZ", _XYZ, "linear", _times(XYZ_FROM_LINEAR), _times(LINEAR_FROM_XYZ)),
    "lab": Space("Lab", _LAB, "xyz", _xyz_to_lab, _lab_to_xyz),
    "lch": Space("LCh", _LCH, "lab", _lab_to_lch, _lch_to_lab),
    "ycbcr": Space("YCbCr", _YCBCR, "rgb", _times(_YCBCR_FROM_RGB), _times(_RGB_FROM_YCBCR)),
}


def convert(values: ArrayLike, source: str, target: str) -> Array:
    """Convert (..., 3) colours between two of `SPACES`, in the units listed there.

    "rgb" is uint8, or floats in [0, 1]; every other source is floats. Returns new floats. A colour
    outside the gamut has RGB beyond [0, 1] (HSV clips it); `lab_to_rgb` fits it in instead.

    values: the colours, with their channels on the last axis.
    source: the space that they are in, such as "rgb".
    target: the space to convert to, such as "lab".

    >>> convert([200 / 255, 120 / 255, 40 / 255], "rgb", "lab").round(1).tolist()
    [57.9, 25.3, 54.1]
    """
    array = require_channels(as_numbers(values, f"{source} colour"), f"{source} colour")
    steps = _steps(source, target, decode_bytes=array.dtype == np.uint8)
    if source != "rgb":
        array = _in_real_units(array, source)
    elif array.dtype != np.uint8:
        array = as_unit(array)

    def walk(colours: Array) -> Array:
        for step in steps:
            colours = step(colours)
        return colours.astype(float_type(array), copy=not steps)

    return in_bands(walk, array.reshape(-1, 3)).reshape(array.shape)


def _steps(source: str, target: str, *, decode_bytes: bool) -> list[Callable[[Array], Array]]:
    up, down = _lineage(source), _lineage(target)
    steps = [SPACES[name].to_parent for name in up if name not in down]
    steps += [SPACES[name].from_parent for name in reversed(down) if name not in up]
    if not decode_bytes:
        return steps
    # Bytes have only 256 values, so a table replaces the power function.
    return [to_linear, *steps[1:]] if "linear" in down else [as_unit, *steps]


def _lineage(name: str) -> list[str]:
    parent = look_up(SPACES, name, "colour space").parent
    return [name] if parent is None else [name, *_lineage(parent)]


def _in_real_units(array: Array, source: str) -> Array:
    """Refuse what looks like a byte encoding: 0..255 where the space has other units."""
    space = SPACES[source]
    floats = as_floats(array, f"{source} colour")
    scaled = {"hsv": floats[..., 1:], "ycbcr": floats}.get(source)
    if array.dtype == np.uint8 or (scaled is not None and np.abs(scaled).max() > 1.5):
        units = ", ".join(f"{axis.name} {axis.low:g} to {axis.high:g}" for axis in space.channels)
        raise InputError(
            f"These {space.title} values look like bytes. Give floats ({units}), "
            "or decode OpenCV's bytes with from_opencv."
        )
    return floats
