"""A row of the run's own images."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from nicegui import ui

from pixelproof import pixels
from pixelproof.data import UnreadableImage
from pixelproof.explorer import frame
from pixelproof.explorer.backend.review import Review
from pixelproof.explorer.widgets import Picture
from pixelproof.explorer.widgets.figure import Legend
from pixelproof.pixels.arrays import Array
from pixelproof.run.image_table import ImageRow
from pixelproof.tasks.dense.drawing import colours

_SIDE = 176
SAVED_ANSWER = "The saved model, which has since learned from it"


@dataclass(frozen=True)
class Thumb:
    image: Array
    row: ImageRow
    note: str


def thumb(review: Review, row: ImageRow, note: str | None = None, side: int = _SIDE) -> Thumb:
    """A lost file becomes a grey square. The note is the file's name unless given."""
    try:
        image = pixels.shrink(review.picture(review.source(row.path), side), side)
    except UnreadableImage as error:
        return Thumb(np.full((8, 8), 230, np.uint8), row, error.reason)
    image = review.drawn(image, review.truth(row))
    return Thumb(image, row, row.path.rpartition("/")[2] if note is None else note)


def answered(review: Review, row: ImageRow, side: int) -> Array:
    """The image under the saved model's mask or objects."""
    try:
        picture = pixels.shrink(review.picture(review.source(row.path), side), side)
        return review.drawn(picture, review.answer(row))
    except UnreadableImage:
        return np.full((8, 8), 230, np.uint8)


def add_legend(review: Review) -> None:
    """The colours of the classes, if any are drawn."""
    if review.dense:
        Legend().show(colours(review.dense.legend).items())


class Gallery:
    def __init__(
        self, name: str, count: int, on_pick: Callable[[int], object] | None = None
    ) -> None:
        self._cells: list[tuple[ui.element, Picture, ui.label]] = []
        self._shown: list[ImageRow] = []
        with frame.figures(count) as grid:
            grid.props["data-name"] = name
            for index in range(count):
                with ui.element("div").classes("thumb") as cell:
                    self._cells.append((cell, Picture(name), ui.label().classes("quiet")))
                cell.visible = False
                if on_pick:
                    cell.classes("clickable").props("tabindex=0")
                    for event in ("click", "keydown.enter"):
                        cell.on(event, lambda index=index: on_pick(index), [])

    def show(self, thumbs: Sequence[Thumb], picked: int | None = None) -> None:
        for index, (cell, picture, note) in enumerate(self._cells):
            cell.visible = index < len(thumbs)
            cell.classes("picked") if index == picked else cell.classes(remove="picked")
            if cell.visible and [thumbs[index].row] != self._shown[index : index + 1]:
                picture.show(thumbs[index].image, thumbs[index].row.label)
                note.text, cell.props["title"] = thumbs[index].note, thumbs[index].row.path
        self._shown = [each.row for each in thumbs]
