"""Which colours an sRGB screen can show, and what to do with the others."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pixelproof.errors import InputError
from pixelproof.pixels.arrays import Array, in_bands, require_count
from pixelproof.pixels.spaces import LINEAR_FROM_XYZ, WHITE, convert, from_linear, lab_cube

_SLACK = 2e-5  # in linear light: above float32's rounding, far below a byte's step
_HALVINGS = 12  # finds the gamut's edge to 1/4096 of the chroma


def in_gamut(values: ArrayLike, space: str = "lab") -> Array:
    """For (..., 3) colours in `space`, a (...) mask of those that sRGB can show.

    values: colours, in the units that `SPACES` lists.
    space:  one of `SPACES`.
    """
    linear = convert(values, space, "linear")
    inside = np.abs(linear - 0.5) <= 0.5 + _SLACK
    mask: Array = inside[..., 0] & inside[..., 1] & inside[..., 2]
    return mask


def fit_gamut(lab: ArrayLike) -> Array:
    """Move (..., 3) Lab colours into sRGB by giving up chroma; lightness and hue stay.

    Clipping R, G and B instead would change all three. L* beyond 0..100 stops at those ends.

    lab: L*, a* and b*, as floats.
    """
    fitted = convert(lab, "lab", "lab")
    pixels = fitted.reshape(-1, 3)
    pixels[:, 0] = pixels[:, 0].clip(0, 100)
    outside = np.flatnonzero(~in_gamut(pixels))
    pixels[outside, 1:] *= in_bands(_showable_share, pixels[outside])[:, np.newaxis]
    return fitted


def _showable_share(lab: Array) -> Array:
    """For (N, 3) Lab, the share of each chroma that sRGB can show, by bisection from grey."""
    lightness, a, b = lab.T
    # Lab's three cube roots move in a straight line as chroma grows.
    grey, outwards = (lightness + 16) / 116, np.stack([a / 500, 0 * a, -b / 200])  # (N,), (3, N)
    to_linear = (LINEAR_FROM_XYZ * WHITE).astype(lab.dtype)
    share: Array = np.zeros_like(grey)
    for halving in range(1, _HALVINGS + 1):
        step = lab.dtype.type(0.5**halving)
        linear = to_linear @ lab_cube(grey + (share + step) * outwards)
        share += step * (np.abs(linear - 0.5).max(axis=0) <= 0.5 + _SLACK)
    return share


def lab_to_rgb(lab: ArrayLike) -> Array:
    """(..., 3) Lab to sRGB in [0, 1], by way of `fit_gamut`.

    lab: L*, a* and b*, as floats.
    """
    return from_linear(convert(fit_gamut(lab), "lab", "linear"))


@dataclass(frozen=True)
class LabSlice:
    """A plane of equal L*. Columns follow a* and rows follow b*, both upwards along `axis`."""

    lightness: float
    axis: Array  # (N,)
    rgb: Array  # (N, N, 3) sRGB in [0, 1]; meaningful only where `shown`
    shown: Array  # (N, N) bool: in the sRGB gamut
    impossible: Array  # (N, N) bool: X or Z is negative, so certainly no light has this colour


def lab_slice(lightness: float, size: int = 257) -> LabSlice:
    """The sRGB gamut at one L* in 0..100, with a* and b* from -128 to 128.

    lightness: the slice's L*.
    size:      the number of samples along each axis.
    """
    if not 0 <= lightness <= 100:
        raise InputError(f"L* is {lightness:g}. Give a lightness from 0 to 100.")
    axis = np.linspace(-128, 128, require_count(size, "size", 2), dtype=np.float32)
    a, b = np.meshgrid(axis, axis)
    xyz = convert(np.stack([np.full_like(a, lightness), a, b], axis=-1), "lab", "xyz")
    rgb = from_linear(convert(xyz, "xyz", "linear"))
    return LabSlice(lightness, axis, rgb, in_gamut(xyz, "xyz"), xyz.min(axis=-1) < -_SLACK)


def colour_solid(space: str, steps: int = 12) -> tuple[Array, Array]:
    """The RGB cube's surface as it lies in `space`: (N, 3) x, y, z positions and (N, 3) sRGB.

    Lightness points up (z) and a hue goes round, so HSV gives its cylinder. The N colours are the
    same in every space.

    space: one of `SPACES`.
    steps: the number of samples along each edge of the cube.
    """
    grid = np.indices((require_count(steps, "number of steps", 2),) * 3).reshape(3, -1).T
    rgb = grid[((grid == 0) | (grid == steps - 1)).any(axis=1)] / (steps - 1)
    values = convert(rgb, "rgb", "lab" if space == "lch" else space)
    if space == "hsv":
        angle, radius, height = np.radians(values[:, 0]), values[:, 1], values[:, 2]
        return np.stack([radius * np.cos(angle), radius * np.sin(angle), height], axis=-1), rgb
    return (values[:, [1, 2, 0]] if space in ("lab", "lch", "ycbcr") else values), rgb
