"""One image, wherever it lives."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from numpy.typing import NDArray
from PIL import Image

from pixelproof.errors import InputError

Content = bytes | NDArray[Any] | Image.Image


class UnreadableImage(InputError):
    """One image cannot be read. `reason` is a short phrase, fit for a table."""

    def __init__(self, reason: str, name: str = "the image") -> None:
        super().__init__(f"Cannot read {name}: {reason}.")
        self.reason = reason


class ImageSource(Protocol):
    """Gives an image's encoded bytes or its pixels. Safe to use from several threads."""

    @property
    def name(self) -> str: ...

    def content(self) -> Content: ...


@dataclass(frozen=True)
class FileSource:
    name: str

    def content(self) -> bytes:
        try:
            return Path(self.name).read_bytes()
        except OSError as error:
            raise UnreadableImage(str(error.strerror).lower(), self.name) from error


@dataclass(frozen=True, eq=False)
class MemorySource:
    held: Content
    name: str = "the image"

    def content(self) -> Content:
        return self.held


def as_source(image: str | Path | Content) -> ImageSource:
    return FileSource(str(image)) if isinstance(image, str | Path) else MemorySource(image)
