"""From a spectrum to a colour. A spectrum is (471,) values, one for each of `WAVELENGTHS`."""

import warnings
from dataclasses import dataclass
from functools import cache
from types import ModuleType

import numpy as np
from numpy.typing import ArrayLike

from pixelproof.errors import InputError
from pixelproof.pixels.arrays import Array, as_floats, look_up
from pixelproof.pixels.difference import delta_e
from pixelproof.pixels.gamut import in_gamut, lab_to_rgb
from pixelproof.pixels.spaces import WHITE, convert

WAVELENGTHS = np.arange(360, 831)  # nanometres
PRIMARIES = (450, 540, 610)


@cache
def _colour_science() -> ModuleType:
    # Importing it changes NumPy's print options and the warning filters of the whole process.
    with np.printoptions(), warnings.catch_warnings(action="ignore"):
        import colour
    module: ModuleType = colour
    return module


def observer() -> Array:
    """(471, 3): the CIE 1931 2° colour-matching functions x̄, ȳ and z̄."""
    return np.array(_colour_science().MSDS_CMFS["CIE 1931 2 Degree Standard Observer"].values)


def illuminant(name: str) -> Array:
    """The relative power of a CIE illuminant: "D65" (daylight), "A" (tungsten), "FL2", ...

    name: any name in colour-science's `SDS_ILLUMINANTS`.
    """
    table = look_up(_colour_science().SDS_ILLUMINANTS, name, "illuminant")
    return spectrum_through(table.wavelengths, table.values)


def daylight_colour(kelvin: float) -> Array:
    """(3,) linear RGB of CIE daylight at 4,000 to 25,000 K, with luminance 1. 6,504 K is white.

    kelvin: the correlated colour temperature.
    """
    if not 4000 <= kelvin <= 25_000:
        raise InputError(f"Daylight is not defined at {kelvin:g} K. Give 4000 to 25000.")
    x, y = _colour_science().temperature.CCT_to_xy_CIE_D(kelvin)
    return convert([x / y, 1.0, (1 - x - y) / y], "xyz", "linear")


def spectrum_through(wavelengths: ArrayLike, values: ArrayLike) -> Array:
    """Straight lines through measured or dragged points (nm, value); level beyond the ends.

    wavelengths: (N,) rising wavelengths, in nanometres.
    values:      (N,) the spectrum at each.
    """
    known, heights = as_floats(wavelengths, "wavelengths"), as_floats(values, "spectrum")
    if known.ndim != 1 or known.shape != heights.shape or (np.diff(known) <= 0).any():
        raise InputError("The points do not make a curve. Give one value per rising wavelength.")
    return np.interp(WAVELENGTHS, known, heights)


def bell(peak: float, width: float) -> Array:
    """exp(-((λ - peak) / width)² / 2), with both in nanometres.

    peak:  the centre, from 360 to 830.
    width: the standard deviation, at least 0.5.
    """
    if not (360 <= peak <= 830 and width >= 0.5):
        raise InputError(
            f"The peak is {peak:g} nm and the width {width:g} nm. "
            "Give a peak from 360 to 830 and a width of at least 0.5."
        )
    curve: Array = np.exp(-0.5 * ((WAVELENGTHS - peak) / width) ** 2)
    return curve


def pull_spectrum(spectrum: ArrayLike, wavelength: float, value: float) -> Array:
    """Drag a spectrum to `value` at one wavelength; its neighbours follow, like a soft brush.

    spectrum:   (471,) powers, one for each of `WAVELENGTHS`.
    wavelength: where to drag it, in nanometres.
    value:      its new power there.

    >>> pulled = pull_spectrum(np.ones(471), 560, 0.2)
    >>> pulled[np.isin(WAVELENGTHS, [560, 570, 700])].round(2).tolist()
    [0.2, 0.51, 1.0]
    """
    before, weight = _as_spectrum(spectrum, "spectrum"), bell(wavelength, 10)
    pulled: Array = (1 - weight) * before + weight * max(value, 0)
    return pulled


def overlaps(spectrum: ArrayLike) -> Array:
    """(471, 3): the spectrum times each matching function. Their areas are X, Y and Z.

    spectrum: (471,) powers, one for each of `WAVELENGTHS`.
    """
    products: Array = _as_spectrum(spectrum, "spectrum")[:, np.newaxis] * observer()
    return products


def spectrum_to_xyz(spectrum: ArrayLike) -> Array:
    """(3,) XYZ of a light, summed at 1 nm, on the scale of the spectrum itself.

    spectrum: (471,) powers, one for each of `WAVELENGTHS`.
    """
    xyz: Array = overlaps(spectrum).sum(axis=0)
    return xyz


def surface_xyz(reflectance: ArrayLike, light: ArrayLike) -> Array:
    """(3,) XYZ of light x reflectance (in [0, 1]), scaled so that a perfect white has Y = 1.

    reflectance: (471,) shares of the light that the surface reflects.
    light:       (471,) powers, one for each of `WAVELENGTHS`.
    """
    share, power = _as_spectrum(reflectance, "reflectance"), _as_spectrum(light, "light")
    if share.max() > 1:
        raise InputError(f"The reflectance reaches {share.max():g}. Give fractions in [0, 1].")
    if not power.any():
        raise InputError("The light is zero at every wavelength. Give it some power.")
    xyz: Array = spectrum_to_xyz(share * power) / spectrum_to_xyz(power)[1]
    return xyz


def xyz_to_rgb(xyz: ArrayLike) -> Array:
    """The nearest sRGB in [0, 1] of the same lightness and hue, where white has Y = 1.

    xyz: (..., 3) floats.
    """
    return lab_to_rgb(convert(xyz, "xyz", "lab"))


def light_to_rgb(spectrum: ArrayLike, reference: ArrayLike | None = None) -> Array:
    """(3,) sRGB in [0, 1] of a light, by default at the brightest that a screen can show it.

    spectrum:  (471,) powers.
    reference: another light that sets the exposure, so that a weaker `spectrum` looks darker.
    """
    lights = [spectrum_to_xyz(each) for each in (spectrum, reference) if each is not None]
    return xyz_to_rgb(lights[0] / (convert(lights, "xyz", "linear").max() or 1))


def screen_can_show(spectrum: ArrayLike) -> bool:
    """Whether sRGB holds this light's colour, at some brightness.

    spectrum: (471,) powers, one for each of `WAVELENGTHS`.
    """
    linear = convert(spectrum_to_xyz(spectrum), "xyz", "linear")
    return bool(in_gamut(linear / (linear.max() or 1), "linear"))


def _as_spectrum(values: ArrayLike, name: str) -> Array:
    spectrum = as_floats(values, name)
    if spectrum.shape != WAVELENGTHS.shape or spectrum.min() < 0:
        raise InputError(
            f"The {name} has shape {spectrum.shape} and a least value of {spectrum.min():g}. Give "
            "471 values of 0 or more, for 360..830 nm; spectrum_through resamples others."
        )
    return spectrum


@dataclass(frozen=True)
class Metamer:
    """Three single wavelengths whose mix has the same XYZ as a light."""

    xyz: Array
    primaries: tuple[int, ...]
    weights: Array

    @property
    def negative(self) -> list[int]:
        """The primaries that would need less than no light. With any, there is no real match."""
        slack = 1e-9 * np.abs(self.weights).max()
        return [
            nm for nm, weight in zip(self.primaries, self.weights, strict=True) if weight < -slack
        ]

    @property
    def spectrum(self) -> Array:
        """The three lines as a real light: one that needs negative power is switched off."""
        lines = np.zeros(len(WAVELENGTHS))
        lines[np.isin(WAVELENGTHS, self.primaries)] = self.weights.clip(0)
        return lines


def match_light(spectrum: ArrayLike, primaries: tuple[int, ...] = PRIMARIES) -> Metamer:
    """Solve for the powers of three lines, in whole nanometres, that look like `spectrum`.

    spectrum:  (471,) powers, one for each of `WAVELENGTHS`.
    primaries: the three wavelengths.
    """
    responses = observer()[np.isin(WAVELENGTHS, primaries)]
    if len(primaries) != 3 or len(responses) != 3 or np.linalg.cond(responses) > 1e6:
        raise InputError(
            f"The primaries {primaries} cannot span colour. Give three well-spaced whole "
            "wavelengths from 360 to 830 nm, such as 450, 540 and 610."
        )
    xyz = spectrum_to_xyz(spectrum)
    return Metamer(xyz, tuple(sorted(primaries)), np.linalg.solve(responses.T, xyz))


def metameric_surfaces(match: str = "D65", part: str = "A") -> tuple[Array, Array]:
    """Two smooth reflectances with one XYZ under illuminant `match`, and two under `part`.

    match: the CIE illuminant under which they look the same.
    part:  the one under which they differ.
    """
    from scipy.linalg import null_space

    position = ((WAVELENGTHS - 400) / 300).clip(0, 1)
    waves = np.cos(np.pi * np.outer(position, np.arange(6)))  # (471, 6)
    # Among the metameric blacks of the first light, take the most visible under the second.
    unseen = waves @ null_space(overlaps(illuminant(match)).T @ waves)  # (471, 3)
    ripple = unseen @ np.linalg.svd(overlaps(illuminant(part)).T @ unseen)[2][0]
    ripple *= 0.3 / ripple[np.abs(ripple).argmax()]
    return 0.35 + ripple, 0.35 - ripple


@dataclass(frozen=True)
class SurfacePair:
    """How two surfaces look under one light, to an eye that has adapted to it."""

    rgb: Array  # (2, 3) sRGB in [0, 1]
    delta_e: float  # ΔE2000


def compare_surfaces(first: ArrayLike, second: ArrayLike, light: ArrayLike) -> SurfacePair:
    """View two reflectances under `light`, with Bradford adaptation from its white to D65.

    first, second: (471,) reflectances in [0, 1].
    light:         (471,) powers, one for each of `WAVELENGTHS`.
    """
    white = surface_xyz(np.ones(len(WAVELENGTHS)), light)
    adaptation = _colour_science().adaptation
    matrix = adaptation.matrix_chromatic_adaptation_VonKries(white, WHITE, "Bradford")
    lab = convert([matrix @ surface_xyz(one, light) for one in (first, second)], "xyz", "lab")
    return SurfacePair(lab_to_rgb(lab), float(delta_e(lab[0], lab[1])))
