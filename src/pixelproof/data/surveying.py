"""The cheap pass over a set of images."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from pixelproof.data.decoding import opened
from pixelproof.data.reading import Reading
from pixelproof.data.sources import ImageSource, UnreadableImage
from pixelproof.progress import track


@dataclass(frozen=True, kw_only=True)
class Facts:
    digest: str  # hex SHA-256 of the content alone
    width: int
    height: int
    format: str
    deep: bool
    note: str | None = None


@dataclass(frozen=True, kw_only=True)
class Survey:
    facts: tuple[Facts | UnreadableImage, ...]  # one per source
    reading: Reading


def survey(sources: Sequence[ImageSource], reading: Reading) -> Survey:
    facts = tuple(_facts(source) for source in track(sources, "Checking images", len(sources)))
    return Survey(facts=facts, reading=reading)


def _facts(source: ImageSource) -> Facts | UnreadableImage:
    try:
        content = source.content()
        image = opened(content)
    except (OSError, UnreadableImage):
        return UnreadableImage("damaged, or not an image", source.name)
    digest = hashlib.sha256(content if isinstance(content, bytes) else image.tobytes()).hexdigest()
    kind = image.format or "array"
    return Facts(digest=digest, width=image.width, height=image.height, format=kind, deep=False)
