"""An array on the screen, with marks over it and pixels to point at."""

import base64
from collections.abc import Callable, Iterable
from typing import Any, Self

import numpy as np
from nicegui import json, ui

from pixelproof import pixels
from pixelproof.explorer.frame import ORANGE
from pixelproof.explorer.widgets.figure import Figure
from pixelproof.pixels.arrays import Array
from pixelproof.pixels.encodings import encode_png

# Marks are placed in the picture's own pixels; (0, 0) is the first pixel's top left corner.
Mark = dict[str, Any]


def box(row: float, column: float, height: float, width: float, colour: str = ORANGE) -> Mark:
    return {"kind": "box", "y": row, "x": column, "h": height, "w": width, "colour": colour}


def dot(row: float, column: float, label: str = "", colour: str = ORANGE) -> Mark:
    """A ring around the middle of a pixel."""
    return {"kind": "dot", "y": row + 0.5, "x": column + 0.5, "label": label, "colour": colour}


def arrow(
    start: tuple[float, float], end: tuple[float, float], label: str = "", colour: str = ORANGE
) -> Mark:
    """From one (row, column) to another."""
    (y, x), (to_y, to_x) = map(float, start), map(float, end)
    return {**dot(y, x, label, colour), "kind": "arrow", "h": to_y - y, "w": to_x - x}


def words(
    row: float, column: float, label: str, colour: str = "black", size: float = 0.4, room: float = 0
) -> Mark:
    """Text centred on a pixel. `size` is its height and `room` its greatest width, in pixels.

    A picture widens, and scrolls if it must, to keep its words legible.
    """
    return {**dot(row, column, label, colour), "kind": "words", "size": size, "room": room}


def png_url(image: Array) -> str:
    """A data URL of a grey, RGB or RGBA image, in bytes or in floats from 0 to 1."""
    encoded = encode_png(pixels.to_bytes(image))
    return f"data:image/png;base64,{base64.b64encode(encoded).decode()}"


def _is_same(one: Array, other: Array) -> bool:
    return one.dtype == other.dtype and np.array_equal(one, other)


class _Canvas(ui.element, component="picture.js"):
    pass


class Picture(Figure):
    """Fills its column. Large pixels stay square; `smooth` is for renderings."""

    def __init__(self, name: str, image: Array | None = None, *, smooth: bool = False) -> None:
        super().__init__(name)
        self.classes("picture")
        self._shown: Array | None = None
        with self, _Canvas() as self._canvas:
            # An element of its own, so that moving a mark does not send the pixels again.
            self._source = ui.element("img").props("hidden")
        self._canvas.props.update(name=name, smooth=smooth, marks="[]", pointing="", steps=False)
        if image is not None:
            self.show(image)

    def show(self, image: Array, caption: str | None = None) -> None:
        # Most changes touch one picture of several, and sending it is the slow part.
        if self._shown is None or not _is_same(image, self._shown):
            self._shown = image.copy()
            self._source.props["src"] = png_url(image)
        if caption is not None:
            self.caption.text = caption

    # NiceGUI's own `mark` only labels elements for its simulated user, which is not used here.
    def mark(self, marks: Iterable[Mark]) -> None:  # type: ignore[override]
        # As text: NiceGUI and Vue would otherwise each watch every field of every mark.
        if (wanted := json.dumps(list(marks))) != self._canvas.props["marks"]:
            self._canvas.props["marks"] = wanted

    def on_point(self, handler: Callable[[int, int], object], how: str = "hover") -> Self:
        """Call `handler(row, column)` on "hover", "drag" or "click". See also `on_step`."""
        self._canvas.props["pointing"] = how
        self._canvas.on("point", lambda event: handler(*map(int, event.args)), throttle=0.03)
        return self

    def on_step(self, handler: Callable[[int, int], object]) -> Self:
        """Take the focus, and call `handler(down, right)` for an arrow key: 1, or 10 with Shift."""
        self._canvas.props["steps"] = True
        self._canvas.on("step", lambda event: handler(*map(int, event.args)))
        return self

    def on_press(self, press: Callable[[int, int], object], escape: Callable[[], object]) -> Self:
        """Call `press(row, column)` on a click, and `escape()` on that key."""
        self._canvas.on("press", lambda event: press(*map(int, event.args)))
        self._canvas.on("escape", escape)
        return self
