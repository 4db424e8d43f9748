"""What an image's label can be, and the one text that stands for each."""

from dataclasses import dataclass
from typing import Literal

from pixelproof.data.labels.numbers import number_text
from pixelproof.data.labels.shapes.annotations import MaskRef, Objects
from pixelproof.data.labels.tags import Tags, tags_text


@dataclass(frozen=True)
class Numbers:
    """One number for each of several columns. Once they are parsed, `float` reads the cells."""

    columns: tuple[str, ...]
    cells: tuple[str, ...]

    def __str__(self) -> str:
        return "; ".join(map("{}={}".format, self.columns, self.cells))


# A new kind of annotation joins these two, `text_of`, and `Notation.parse`.
Annotation = str | Tags | float | Numbers | Objects | MaskRef
Kind = Literal["class", "tags", "number", "objects", "masks"]
SHAPE_KINDS = ("objects", "masks")  # which lie within an image, and are read by `shapes`


def text_of(annotation: Annotation) -> str:
    """The canonical text, which every `Notation` of its kind parses back; of shapes, a summary.

    >>> text_of("cat"), text_of(frozenset(["sunset", "sea"])), text_of(1040.0)
    ('cat', 'sea;sunset', '1040')
    """
    if isinstance(annotation, str | Numbers | Objects | MaskRef):
        return str(annotation)
    if isinstance(annotation, frozenset):
        return tags_text(annotation)
    return number_text(annotation)
