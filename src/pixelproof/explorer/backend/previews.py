"""Small pictures to send inside a page."""

import base64
import io
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from PIL import Image

from pixelproof.data import (
    DecodeOptions,
    ImageSource,
    UnreadableImage,
    decode_preview,
    survey,
)
from pixelproof.errors import InputError
from pixelproof.progress import listen
from pixelproof.workers import Threads

_MOST_LABELS, _PICTURES, _SIDE = 12, 4, 160


@dataclass(frozen=True)
class Example:
    label: str
    images: int
    pictures: list[str]  # of the first few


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


def decoding_for(sources: Sequence[ImageSource]) -> DecodeOptions:
    """With a value range that these images share, without which deep ones could not be shown."""
    with listen(lambda *progress: None), suppress(InputError):
        return survey(sources, DecodeOptions()).decoding
    return DecodeOptions()


def preview_urls(sources: Sequence[ImageSource], decoding: DecodeOptions, side: int) -> list[str]:
    """A JPEG data URL for each, of at most `side` pixels. An unreadable image is a grey square."""

    def url(source: ImageSource) -> str:
        try:
            picture = Image.fromarray(decode_preview(source, decoding, side))
        except UnreadableImage:
            picture = Image.new("RGB", (8, 8), (230, 230, 230))
        picture.thumbnail((side, side))
        picture.save(encoded := io.BytesIO(), "JPEG", quality=88)
        return f"data:image/jpeg;base64,{base64.b64encode(encoded.getvalue()).decode()}"

    return list(Threads().map(lambda some: [url(each) for each in some], sources, 1))
