"""Figures of tone curves, histograms and equalisation."""

from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pixelproof import pixels
from pixelproof.lessons.figures.panels import (
    MOST_NUMBERS,
    picture_grid,
    show_matrix,
    show_picture,
)
from pixelproof.lessons.figures.style import BLUE, GREY, new_figure
from pixelproof.pixels.arrays import Array


def curve_figure(image: Array, curve: Callable[[Array], Array], name: str) -> Figure:
    """A picture before and after a point operation, with the curve and both histograms."""
    figure, grid = new_figure(2, 3, size=(9.3, 5))
    after = pixels.in_bands(lambda rows: pixels.to_bytes(curve(rows)), image)
    for column, title, picture in ((0, "Before", image), (2, "After", after)):
        show_picture(grid[0, column], picture, title)
        _draw_histogram(grid[1, column], pixels.histogram(picture))
    ramp = np.arange(256)
    grid[1, 1].plot(ramp, 255 * curve(ramp / 255))
    _label_curve(grid[1, 1], name, 255)
    grid[0, 1].set_visible(False)
    return figure


def histogram_figure(grey: Array, levels: int) -> Figure:
    """(H, W) whole numbers in 0..levels-1, and how many pixels have each."""
    figure, grid = picture_grid(1, 2, grey, margin=0.6)
    _show_levels(grid[0, 0], grey, levels, "Image")
    _draw_histogram(grid[0, 1], pixels.histogram(grey, levels))
    return figure


def equalisation_figure(grey: Array, steps: pixels.Equalisation) -> Figure:
    """Histogram, running total, lookup table and result."""
    levels = len(steps.lookup)
    figure, grid = new_figure(2, 3, size=(9.3, 5.4))
    before, counts, cdf, lookup, new_counts, after = grid.flat
    _show_levels(before, grey, levels, "Before")
    _draw_histogram(counts, steps.histogram, "1. Count each level")
    cdf.step(np.arange(levels), steps.cumulative / grey.size, where="mid")
    cdf.set(xlabel="level", ylabel="share at or below", ylim=(0, 1.03))
    cdf.set_title("2. Add up: the CDF", fontsize=10.5)
    lookup.step(np.arange(levels), steps.lookup, where="mid")
    _label_curve(lookup, f"3. Look up floor({levels - 1} × CDF)", levels - 1)
    _draw_histogram(new_counts, pixels.histogram(steps.result, levels), "4. The levels, spread out")
    _show_levels(after, steps.result, levels, "After")
    return figure


def _show_levels(axes: Axes, grey: Array, levels: int, title: str) -> None:
    if max(grey.shape) <= MOST_NUMBERS:
        show_matrix(axes, grey, title, signed=False)
    else:
        show_picture(axes, grey / (levels - 1), title)


def _draw_histogram(axes: Axes, counts: Array, title: str = "") -> None:
    axes.stairs(
        100 * counts / counts.sum(), np.arange(len(counts) + 1) - 0.5, fill=True, color=BLUE
    )
    axes.set(xlabel="level", ylabel="% of values")
    axes.set_title(title, fontsize=10.5)


def _label_curve(axes: Axes, title: str, top: int) -> None:
    axes.plot([0, top], [0, top], ":", color=GREY)
    axes.set(xlabel="level in", ylabel="level out")
    axes.set_title(title, fontsize=10.5)
