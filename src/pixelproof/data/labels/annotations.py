"""What an image's label can be, and the one text that stands for each."""

from typing import Literal

from pixelproof.data.labels.numbers import number_text
from pixelproof.data.labels.tags import Tags, tags_text

# A new kind of annotation joins these two, `text_of`, and `Notation.parse`.
Annotation = str | Tags | float
Kind = Literal["class", "tags", "number"]


def text_of(annotation: Annotation) -> str:
    """The canonical text, which every `Notation` of its kind parses back.

    >>> text_of("cat"), text_of(frozenset(["sunset", "sea"])), text_of(1040.0)
    ('cat', 'sea;sunset', '1040')
    """
    if isinstance(annotation, str):
        return annotation
    if isinstance(annotation, frozenset):
        return tags_text(annotation)
    return number_text(annotation)
