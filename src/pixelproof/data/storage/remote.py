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

from pixelproof.data.storage.sources import StoredFile, Unreachable, UnreadableImage, require_format
from pixelproof.errors import InputError
from pixelproof.workers import Threads

_ADDRESS = re.compile(r"[a-z][a-z0-9+]+://")  # one letter would be a Windows drive
# A path library turns // into /, and a secret key may itself hold a slash.
_USER = re.compile(r"(?i)\b([a-z][a-z0-9+]+:(?://|/(?!/)))([^/\s]*:[^\s]*|[^/\s]*)@")
_QUERY = re.compile(r"(?i)\b([a-z][a-z0-9+]+:/[^?]*)\?[^\s'\"]+")
# With these, a lone name before the @ is an account or a container. Elsewhere it may be a token.
_NAMED = re.compile(r"(?i)(abfss?|az|wasbs?|oci|s?ftp|ssh|smb|(web)?hdfs)://[^:/]*@")
_ONE_REQUEST_BYTES = 50_000_000
_THREADS = 16


def is_address(place: object) -> bool:
    return isinstance(place, str) and bool(_ADDRESS.match(place))


def without_credentials(text: str) -> str:
    """
    >>> without_credentials("s3://KEY:abc/def@bucket/a.png"), without_credentials("http://a/b?k=1")
    ('s3://bucket/a.png', 'http://a/b')
    """
    if ":/" not in text:
        return text
    text = _USER.sub(lambda found: found[0] if _NAMED.fullmatch(found[0]) else found[1], text)
    return _QUERY.sub(r"\1", text)


def require_no_credentials(place: str) -> None:
    if without_credentials(place) != place:  # a run stores its address, and predictions print it
        raise InputError(
            "This address holds a password, a token or a query, which would end up in the "
            "results. Give credentials by environment variable or fsspec's settings."
        )


def remote_readers(places: Iterable[object]) -> Threads | None:
    """More threads than cores, if any of `places` makes them wait for the network."""
    return Threads(_THREADS) if any(map(is_address, places)) else None


@dataclass(frozen=True)
class Address:
    url: str

    def __post_init__(self) -> None:
        require_no_credentials(self.url)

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
            cause = without_credentials(str(error)).rstrip(".") or type(error).__name__
            raise Unreachable(
                f"Cannot reach {self}: {cause}. Check the address, the connection and your "
                "credentials, then run again."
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
