"""Pictures and matrices as the panels of a figure."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from pixelproof import pixels
from pixelproof.lessons.figures.style import SIGNED, new_figure
from pixelproof.pixels.arrays import Array

PANEL_WIDTH = 3.1  # inches
MOST_NUMBERS = 12  # rows or columns of a matrix whose values are still written in their cells
_MOST_PIXELS = 1024  # on a side of a panel


def picture_grid(
    rows: int, columns: int, like: Array, *, margin: float = 0.4
) -> tuple[Figure, Any]:
    """A grid whose cells suit pictures shaped like `like`, plus `margin` inches for labels."""
    aspect = float(np.clip(like.shape[0] / like.shape[1], 0.4, 1.5))
    return new_figure(
        rows, columns, size=(PANEL_WIDTH * columns, (PANEL_WIDTH * aspect + margin) * rows)
    )


def show_picture(axes: Axes, image: Array, title: str) -> None:
    """Draw a grey or colour sRGB image as it is, with no stretch of contrast."""
    picture = pixels.shrink(pixels.to_bytes(image), _MOST_PIXELS)
    axes.imshow(picture if picture.ndim == 3 else np.dstack([picture] * 3))
    _frame(axes, title)


def show_values(
    axes: Axes, values: Array, title: str, colours: Any, limits: tuple[float, float]
) -> None:
    """Draw an (H, W) map over a colour bar."""
    # Shrink the colours, not the values: the mean of hues 359 and 1 is not 180.
    scale = ScalarMappable(Normalize(*limits), colours)
    picture = pixels.in_bands(lambda rows: scale.to_rgba(rows, bytes=True), values)
    axes.imshow(pixels.shrink(picture, _MOST_PIXELS))
    axes.figure.colorbar(
        scale, cax=axes.inset_axes((0.06, -0.09, 0.88, 0.05)), orientation="horizontal"
    )
    _frame(axes, title)


def show_matrix(axes: Axes, values: Array, title: str, *, signed: bool = True) -> None:
    """Draw a matrix cell by cell, with its numbers if they fit."""
    limit = float(np.abs(values).max()) or 1
    low, colours = (-limit, SIGNED) if signed else (min(0, values.min()), "gray")
    drawn = axes.imshow(values, cmap=colours, vmin=low, vmax=limit, interpolation="nearest")
    if max(values.shape) <= MOST_NUMBERS:
        _write_numbers(axes, drawn, values)
    _frame(axes, title)


def _write_numbers(axes: Axes, drawn: AxesImage, values: Array) -> None:
    is_dark = pixels.luma(drawn.to_rgba(values)[..., :3]) < 0.5
    texts = [pixels.format_number(value) for value in values.flat]
    size = min(12, 260 / (max(values.shape) * (max(map(len, texts)) + 1)))
    for (row, column), text in zip(np.ndindex(values.shape), texts, strict=True):
        colour = "white" if is_dark[row, column] else "black"
        axes.text(column, row, text, ha="center", va="center", color=colour, size=size)


def _frame(axes: Axes, title: str) -> None:
    axes.set_title(title, fontsize=10.5)
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set(visible=True, color="0.8")


def pictures_figure(pictures: Mapping[str, Array]) -> Figure:
    """Titled sRGB pictures in a row."""
    figure, grid = picture_grid(1, len(pictures), next(iter(pictures.values())), margin=0.55)
    for axes, (title, picture) in zip(grid.flat, pictures.items(), strict=True):
        show_picture(axes, picture, title)
    return figure
