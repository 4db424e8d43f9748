"""Figures of spectra and the colours they become."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pixelproof import pixels
from pixelproof.lessons.figures.panels import show_picture
from pixelproof.lessons.figures.style import BLUE, GREEN, GREY, ORANGE, RED, new_figure
from pixelproof.pixels import WAVELENGTHS
from pixelproof.pixels.arrays import Array

_CURVE_COLOURS = (RED, GREEN, BLUE)


def spectrum_figure(spectrum: Array, metamer: pixels.Metamer) -> Figure:
    """A light, its three overlaps with the observer, its colour, and its metamer."""
    figure, grid = new_figure(1, 4, size=(12, 3.2))
    light, overlap, swatch, lines = grid.flat
    light.plot(WAVELENGTHS, spectrum / (spectrum.max() or 1), color="black", label="light")
    curves = zip(
        "XYZ", _CURVE_COLOURS, pixels.observer().T, pixels.overlaps(spectrum).T, strict=True
    )
    for name, colour, matching, product in curves:
        light.plot(WAVELENGTHS, matching, color=colour, label=rf"$\bar{{{name.lower()}}}$")
        label = f"{name} = {product.sum():.1f}"
        overlap.fill_between(WAVELENGTHS, product, color=colour, alpha=0.5, label=label)
    overlap.margins(y=0.4)
    _label(light, "The light and the eye's three curves")
    _label(overlap, "Light × each curve: three areas")
    title = "The colour" if pixels.screen_can_show(spectrum) else "The nearest colour in sRGB"
    show_picture(swatch, pixels.light_to_rgb(spectrum).reshape(1, 1, 3), title)
    _draw_metamer(lines, metamer)
    return figure


def _draw_metamer(axes: Axes, metamer: pixels.Metamer) -> None:
    bars = axes.bar(metamer.primaries, metamer.weights, width=10, color=_CURVE_COLOURS[::-1])
    axes.bar_label(bars, fmt="%.1f", padding=2)
    axes.axhline(0, color=GREY, linewidth=0.8)
    axes.margins(y=0.15)
    title = (
        "No match: one power is negative" if metamer.negative else "Three lines, the same colour"
    )
    axes.set_title(title, fontsize=10.5)
    axes.set(xlim=(380, 730), xticks=metamer.primaries, xlabel="wavelength (nm)", ylabel="power")


def surfaces_figure(first: Array, second: Array, lights: Sequence[str]) -> Figure:
    """Two reflectances, and the two surfaces side by side under each named illuminant."""
    figure, grid = new_figure(1, 2 + len(lights), size=(6 + 3 * len(lights), 3.2))
    surfaces, powers, *swatches = grid.flat
    surfaces.plot(WAVELENGTHS, first, color=BLUE, label="left surface")
    surfaces.plot(WAVELENGTHS, second, color=ORANGE, label="right surface")
    surfaces.set_ylim(0, 1)
    powers.set_prop_cycle(color=[GREY, RED])
    for axes, name in zip(swatches, lights, strict=True):
        light = pixels.illuminant(name)
        powers.plot(WAVELENGTHS, light / light.max(), label=name)
        pair = pixels.compare_surfaces(first, second, light)
        patches = np.repeat(pair.rgb[np.newaxis], 2, axis=0)
        show_picture(axes, patches, f"Under {name}: ΔE2000 = {pair.delta_e:.1f}")
    _label(surfaces, "Share of light reflected")
    _label(powers, "Relative power of the lights")
    return figure


def _label(axes: Axes, title: str) -> None:
    axes.set_title(title, fontsize=10.5)
    axes.set(xlim=(380, 730), ylim=(0, None), xlabel="wavelength (nm)")
    axes.legend(frameon=False, fontsize=9)
