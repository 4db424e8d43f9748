"""Numbers as colours, with their scale; a small matrix has its numbers written in."""

from collections.abc import Iterable

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import Colormap
from nicegui import ui

from pixelproof import pixels
from pixelproof.explorer.widgets.picture import Mark, Picture, png_url, words
from pixelproof.lessons.figures.panels import MOST_NUMBERS
from pixelproof.lessons.figures.style import SIGNED
from pixelproof.pixels.arrays import Array


class ValueMap(Picture):
    """Numbers are written exactly or after "≈", unless the page rounds all to `decimals`."""

    def __init__(self, name: str, *, scale: bool = True, decimals: int | None = None) -> None:
        super().__init__(name)
        self._decimals = decimals
        self._numbers: list[Mark] = []
        with self, ui.element("div").classes("scale") as holder:
            self._low, self._bar, self._high = ui.label(), ui.element("img"), ui.label()
        self._bar.props["alt"] = "to"
        holder.visible = scale

    def show_values(
        self,
        values: Array,
        colours: str | Colormap,
        limits: tuple[float, float],
        caption: str | None = None,
    ) -> None:
        """Draw (H, W) values. A pixel that is NaN is left clear."""
        low, high = limits
        paint = colormaps.get_cmap(colours)
        image = paint((values - low) / ((high - low) or 1), bytes=True)
        self.show(image, caption)
        self._low.text, self._high.text = map(_scale_end, limits)
        bar = png_url(paint(np.linspace(0, 1, 64)[np.newaxis], bytes=True))
        if bar != self._bar.props.get("src"):
            self._bar.props["src"] = bar
        self._write_numbers(values, image)

    def show_signed(self, values: Array, limit: float = 0, caption: str | None = None) -> None:
        """Blue below zero and red above; by default the scale ends at the largest value."""
        limit = limit or float(np.abs(values).max()) or 1
        self.show_values(values, SIGNED, (-limit, limit), caption)

    def mark(self, marks: Iterable[Mark]) -> None:  # type: ignore[override]
        super().mark([*self._numbers, *marks])

    def _written(self, value: float) -> str:
        if self._decimals is None:
            return pixels.format_number(value)
        return f"{round(float(value), self._decimals):zg}"

    def _write_numbers(self, values: Array, image: Array) -> None:
        self._numbers, rows = [], []
        if max(values.shape) <= MOST_NUMBERS and np.isfinite(values).all():
            rows = [[self._written(value) for value in row] for row in values]
            inks = np.where(pixels.luma(image[..., :3]) < 0.5, "white", "black")
            self._numbers = [
                words(row, column, rows[row][column], str(inks[row, column]), 0.4, 0.9)
                for row, column in np.ndindex(values.shape)
            ]
        # Screen readers cannot read a canvas.
        self.props["aria-description"] = " / ".join(" ".join(row) for row in rows)
        self.mark([])


def _scale_end(value: float) -> str:
    return f"{value:z.0f}" if abs(value) >= 100 else f"{value:z.3g}"
