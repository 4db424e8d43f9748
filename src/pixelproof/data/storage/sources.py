"""One image, wherever it lives."""

import io
import os
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pixelproof.data.limits import MAX_BYTES
from pixelproof.data.storage.formats import HEAD_BYTES, KNOWN_FORMATS, format_of
from pixelproof.errors import InputError

# Encoded bytes, pixels, or one source for each named channel.
Content = bytes | NDArray[Any] | Image.Image | Mapping[str, "ImageSource"]

_LOADING = threading.Lock()


class UnreadableImage(InputError):
    """One image cannot be read. `reason` is a short phrase, fit for a table."""

    def __init__(self, reason: str, name: str = "the image") -> None:
        super().__init__(reason, name)
        self.reason = reason
        self.name = name

    def __str__(self) -> str:
        return f"Cannot read {self.name}: {self.reason}."


class Unreachable(InputError):
    """The place of the images is at fault, not one of them, so no image is set aside for it."""


class ImageSource(Protocol):
    """Gives an image's content, or raises UnreadableImage. Usable from several threads."""

    @property
    def name(self) -> str: ...

    def content(self) -> Content: ...


class StoredFile:
    """A file on disk, in an archive or at an address, which may or may not be an image."""

    name: str

    def open(self) -> IO[bytes]:
        raise NotImplementedError

    def size(self) -> int:
        raise NotImplementedError

    def read(self, at_most: int) -> bytes:
        try:
            with self.open() as stream:
                return stream.read(min(at_most, self.size()))
        except (FileNotFoundError, NotADirectoryError) as error:
            raise UnreadableImage("no such file", self.name) from error
        except OSError as error:
            raise UnreadableImage((error.strerror or "damaged").lower(), self.name) from error

    def format(self) -> str | None:
        """The image format that it starts like, if any."""
        try:
            return format_of(self.read(HEAD_BYTES))
        except UnreadableImage:
            return None

    def content(self) -> bytes:
        # The head comes first, so that a video named .jpg is never held in memory.
        require_format(self.read(HEAD_BYTES), self.name)
        return self.whole()

    def whole(self) -> bytes:
        if self.size() > MAX_BYTES:
            raise UnreadableImage(f"over the limit of {MAX_BYTES / 1e9:g} GB a file", self.name)
        return self.read(MAX_BYTES)


@dataclass(frozen=True)
class FileSource(StoredFile):
    name: str

    def open(self) -> IO[bytes]:
        path = Path(self.name)
        if path.exists() and not path.is_file():  # opening a pipe would wait for ever
            raise UnreadableImage("not a regular file", self.name)
        return path.open("rb")

    def size(self) -> int:
        return Path(self.name).stat().st_size

    def __reduce__(self) -> tuple[Any, ...]:
        return _file_on_worker, (str(Path(self.name).absolute()), os.path.lexists(self.name))


@dataclass(frozen=True, eq=False)
class Member(StoredFile):
    """A file inside another, such as an archive."""

    name: str
    length: int
    first_bytes: Callable[[int], bytes]

    def open(self) -> IO[bytes]:
        return io.BytesIO(self.whole())

    def size(self) -> int:
        return self.length

    def read(self, at_most: int) -> bytes:
        return self.first_bytes(min(at_most, self.length))

    def __reduce__(self) -> tuple[Any, ...]:
        # A worker gets the bytes, since the outer file may be a copy that only this process has.
        try:
            return held_file, (self.name, self.whole())
        except UnreadableImage as error:
            return MissingSource, (self.name, error.reason)


def held_file(name: str, content: bytes) -> Member:
    return Member(name, len(content), lambda at_most: content[:at_most])


def _file_on_worker(path: str, exists: bool) -> FileSource:
    if exists and not os.path.lexists(path):
        raise Unreachable(
            f"A worker cannot see {path}. Put the images at an address such as s3://, or on a "
            "disk that every node mounts at the same path."
        )
    return FileSource(path)


@dataclass(frozen=True, eq=False)
class MemorySource:
    held: bytes | NDArray[Any] | Image.Image
    name: str = "the image"

    def content(self) -> Content:
        if isinstance(self.held, Image.Image):
            with _LOADING:  # Pillow loads lazily, and two threads must not do so at once
                self.held.load()
        return self.held


@dataclass(frozen=True, eq=False)
class ChannelFiles:
    """One image stored as one file a channel."""

    name: str
    channels: Mapping[str, ImageSource]

    def content(self) -> Content:
        return self.channels


@dataclass(frozen=True)
class MissingSource:
    """Stands where an image should be, and says why it is not there."""

    name: str
    reason: str

    def content(self) -> Content:
        raise UnreadableImage(self.reason, self.name)


def problem_of(source: ImageSource) -> str | None:
    return source.reason if isinstance(source, MissingSource) else None


def as_source(image: str | Path | bytes | NDArray[Any] | Image.Image) -> ImageSource:
    """Wrap a path, a file's bytes, an H x W or H x W x C array, or a PIL image."""
    if isinstance(image, str | os.PathLike):
        return FileSource(os.fspath(image))
    if isinstance(image, bytes | Image.Image):
        return MemorySource(image)
    if hasattr(image, "__array__"):
        return MemorySource(np.asarray(image))
    raise InputError(
        f"Cannot read an image from a value of type {type(image).__name__}. "
        "Give a path, a file's bytes, an array or a PIL image."
    )


def require_format(content: bytes, name: str) -> str:
    if not content:
        raise UnreadableImage("empty file", name)
    if (found := format_of(content)) is None:
        raise UnreadableImage(f"not an image ({KNOWN_FORMATS})", name)
    return found
