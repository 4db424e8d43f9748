"""Files at an fsspec address, such as s3://bucket/photos."""

import io
import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any
from urllib.parse import urlsplit

from pixelproof.data.storage.sources import StoredFile, Unreachable, UnreadableImage, require_format
from pixelproof.errors import InputError
from pixelproof.workers import Threads

_ADDRESS = re.compile(r"[a-z][a-z0-9+]+://")  # one letter would be a Windows drive
_ONE_REQUEST_BYTES = 50_000_000
_THREADS = 16


def is_address(place: object) -> bool:
    return isinstance(place, str) and bool(_ADDRESS.match(place))


def remote_readers(places: Iterable[object]) -> Threads | None:
    """More threads than cores, if any of `places` makes them wait for the network."""
    return Threads(_THREADS) if any(map(is_address, places)) else None


@dataclass(frozen=True)
class Address:
    url: str

    def __post_init__(self) -> None:
        parts = urlsplit(self.url)
        if parts.password or parts.query:  # a run stores its address, and predictions print it
            raise InputError(
                f"This {parts.scheme}:// address holds a password or a query, which would end up "
                "in the results. Give credentials by environment variable or fsspec's settings."
            )

    def __str__(self) -> str:
        return self.url

    def __reduce__(self) -> tuple[Any, ...]:
        return Address, (self.url,)  # each machine connects with credentials of its own

    def __truediv__(self, inner: str) -> str:
        return f"{self.url.removesuffix('/')}/{inner}"

    @property
    def name(self) -> str:
        return posixpath.basename(self.url.rstrip("/"))

    @property
    def parent(self) -> "Address":
        return Address(posixpath.dirname(self.url))

    @cached_property
    def store(self) -> tuple[Any, str]:
        """The file system, and this address's path in it."""
        import fsspec

        try:
            system, path = fsspec.url_to_fs(self.url, use_listings_cache=False)
        except ImportError as error:
            raise InputError(
                f"{self} needs another package: {error}. For s3://, run: pip install s3fs"
            ) from error
        except ValueError as error:
            raise InputError(f"Cannot open {self}: {error}. Check the address.") from error
        return system, path.rstrip("/")

    @contextmanager
    def reaching(self) -> Iterator[tuple[Any, str]]:
        """The `store`. A fault of the connection stops the run: it must not pass for a bad file."""
        store = self.store
        try:
            yield store
        except (FileNotFoundError, InputError):
            raise
        except Exception as error:  # each file system lets its own client's errors through
            raise Unreachable(
                f"Cannot reach {self}: {str(error).rstrip('.') or type(error).__name__}. Check the "
                "address, the connection and your credentials, then run again."
            ) from error

    def file(self) -> "RemoteFile | None":
        """The file at this address; None for a folder."""
        try:
            with self.reaching() as (system, path):
                about = system.info(path)
        except FileNotFoundError as error:
            raise InputError(f"There is nothing at {self}. Check the address.") from error
        return RemoteFile(self.url, self, path, about["size"]) if about["type"] == "file" else None

    def files(self) -> Iterator[tuple[str, "RemoteFile"]]:
        """Every file below this folder, with its path from here."""
        with self.reaching() as (system, root):
            found = system.find(root, detail=True)
        for path, about in found.items():
            inner = path.removeprefix(f"{root}/")
            yield inner, RemoteFile(self / inner, self, path, about["size"])

    def download(self) -> Path:
        """A copy that lasts as long as this process."""
        import fsspec

        with self.reaching():
            return Path(fsspec.open_local(f"simplecache::{self.url}"))


@dataclass(frozen=True)
class RemoteFile(StoredFile):
    name: str
    address: Address
    path: str  # in the address's file system
    length: int

    def open(self) -> IO[bytes]:
        return io.BytesIO(self.read(self.length))

    def size(self) -> int:
        return self.length

    def read(self, at_most: int) -> bytes:
        try:
            with self.address.reaching() as (system, _):
                end = at_most if at_most < self.length else None
                return bytes(system.cat_file(self.path, end=end))
        except FileNotFoundError as error:
            raise UnreadableImage("no such file", self.name) from error

    def content(self) -> bytes:
        if self.length > _ONE_REQUEST_BYTES:
            return super().content()
        content = self.read(self.length)
        require_format(content, self.name)
        return content
