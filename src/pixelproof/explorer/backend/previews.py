"""Small pictures to send inside a page."""

import base64
import io
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from PIL import Image

from pixelproof.data import (
    DecodeOptions,
    Entry,
    ImageSource,
    UnreadableImage,
    decode_preview,
    survey,
)
from pixelproof.errors import InputError
from pixelproof.pixels.arrays import Array
from pixelproof.progress import listen
from pixelproof.tasks.dense.drawing import colours
from pixelproof.tasks.dense.task import DenseTask, classes_in
from pixelproof.workers import Threads

_MOST_LABELS, _PICTURES, _SIDE = 12, 4, 160
_DRAWN_SIDE = 280


@dataclass(frozen=True)
class Example:
    label: str
    images: int
    pictures: list[str]  # of the first few
    colour: str = ""  # in which its masks or objects are drawn


def examples_of(
    labelled: Iterable[tuple[str, ImageSource]], decoding: DecodeOptions | None = None
) -> list[Example]:
    """The commonest labels."""
    by_label: dict[str, list[ImageSource]] = defaultdict(list)
    for label, source in labelled:
        by_label[label].append(source)
    shown = sorted(by_label.items(), key=lambda pair: -len(pair[1]))[:_MOST_LABELS]
    decoding = decoding or decoding_for([e for _, sources in shown for e in sources[:_PICTURES]])
    return [
        Example(label, len(sources), preview_urls(sources[:_PICTURES], decoding, _SIDE))
        for label, sources in shown
    ]


def annotated_examples(
    entries: Sequence[Entry], task: DenseTask, decoding: DecodeOptions
) -> list[Example]:
    """For each class, images that hold it, with their masks or objects drawn."""
    annotations: list[Any] = [each.annotation for each in entries]
    present, examples, shown = list(map(classes_in, annotations)), [], set[int]()
    for name in task.classes[task.foreground][:_MOST_LABELS]:
        rows = [row for row, classes in enumerate(present) if name in classes]
        first = sorted(rows, key=shown.__contains__)[:_PICTURES]  # each class gets other images
        shown.update(first)
        drawn = [partial(task.draw, annotation=annotations[row]) for row in first]
        urls = preview_urls([entries[row].source for row in first], decoding, _DRAWN_SIDE, drawn)
        examples.append(Example(name, len(rows), urls, colours(task.legend)[name]))
    return examples


def decoding_for(sources: Sequence[ImageSource]) -> DecodeOptions:
    """With a value range that these images share, without which deep ones could not be shown."""
    with listen(lambda *progress: None), suppress(InputError):
        return survey(sources, DecodeOptions()).decoding
    return DecodeOptions()


def preview_urls(
    sources: Sequence[ImageSource],
    decoding: DecodeOptions,
    side: int,
    drawings: Sequence[Callable[[Array], Array]] = (),
) -> list[str]:
    """A JPEG data URL for each, of at most `side` pixels. An unreadable image is a grey square.

    `drawings` has, for each or for none, what draws on it.
    """

    def url(at: int) -> str:
        try:
            picture = Image.fromarray(decode_preview(sources[at], decoding, side))
        except UnreadableImage:
            picture = Image.new("RGB", (8, 8), (230, 230, 230))
        picture.thumbnail((side, side))
        if drawings:
            picture = Image.fromarray(drawings[at](np.asarray(picture)))
        encoded = io.BytesIO()
        picture.save(encoded, "JPEG", quality=88, subsampling=0)  # thin lines keep their colour
        return f"data:image/jpeg;base64,{base64.b64encode(encoded.getvalue()).decode()}"

    return list(Threads().map(lambda some: [url(each) for each in some], range(len(sources)), 1))
