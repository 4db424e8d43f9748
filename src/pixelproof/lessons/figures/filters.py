"""Figures of a filter's stages, and of the products behind one output pixel."""

from collections.abc import Mapping

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pixelproof import pixels
from pixelproof.lessons.figures.panels import (
    MOST_NUMBERS,
    picture_grid,
    show_matrix,
    show_picture,
    show_values,
)
from pixelproof.lessons.figures.style import SIGNED
from pixelproof.pixels.arrays import Array


def stages_figure(
    image: Array, kernel: Array | None, stages: Mapping[str, Array], *, signed: bool
) -> Figure:
    """An input on the 0..255 scale, its kernel and each stage; `signed` puts zero mid-scale."""
    panels = 1 + (kernel is not None) + len(stages)
    figure, grid = picture_grid(1, panels, image, margin=0.6)
    free = iter(grid.flat)
    _show_stage(next(free), image, "Input", None)
    if kernel is not None:
        show_matrix(next(free), kernel, "Kernel")
    limit = max(map(pixels.response_limit, stages.values())) if signed else None  # one scale
    for title, values in stages.items():
        _show_stage(next(free), values, title, limit)
    return figure


def _show_stage(axes: Axes, values: Array, title: str, limit: float | None) -> None:
    title = f"{title}, {values.shape[0]} × {values.shape[1]}"
    if values.ndim == 3:
        show_picture(axes, pixels.centre_on_grey(values, limit) if limit else values / 255, title)
    elif max(values.shape) <= MOST_NUMBERS:
        show_matrix(axes, values, title, signed=limit is not None)
    elif limit:
        show_values(axes, values, title, SIGNED, (-limit, limit))
    else:
        show_picture(axes, values / 255, title)


def products_figure(products: pixels.Products) -> Figure:
    """Pixels times weights, for one channel."""
    figure, grid = picture_grid(1, 3, products.patch)
    show_matrix(grid[0, 0], products.patch, "Pixels under the kernel", signed=False)
    show_matrix(grid[0, 1], products.weights, "× the kernel, as it lies on them")
    total = pixels.format_number(float(products.total))
    show_matrix(grid[0, 2], products.terms, f"= products, which sum to {total}")
    return figure
