"""Stored features, by image content and by everything that went into them."""

import os
import sqlite3
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import Protocol

from pixelproof.data.storage.remote import Address, is_address
from pixelproof.errors import InputError
from pixelproof.folders import feature_folder
from pixelproof.workers import batches

_SHARDS_AT_ONCE = 16


class FeatureCache(Protocol):
    """Stays whole when runs overlap or one is killed. A recipe's rows all have one length."""

    seconds_between_saves: float

    def get(self, recipe: str, digests: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        """The rows that it has for these digests."""

    def put(self, recipe: str, rows: Mapping[str, bytes]) -> None: ...


class LocalCache:
    """One SQLite file."""

    seconds_between_saves = 1.0

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        connection.execute(
            "CREATE TABLE IF NOT EXISTS features"
            " (recipe TEXT, digest TEXT, value BLOB, PRIMARY KEY (recipe, digest))"
        )

    def get(self, recipe: str, digests: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        query = "SELECT digest, value FROM features WHERE recipe = ? AND digest = ?"
        for digest in digests:
            yield from self._connection.execute(query, (recipe, digest)).fetchall()

    def put(self, recipe: str, rows: Mapping[str, bytes]) -> None:
        with self._connection:
            self._connection.executemany(
                "INSERT OR REPLACE INTO features VALUES (?, ?, ?)",
                ((recipe, digest, row) for digest, row in rows.items()),
            )


class RemoteCache:
    """Shards that are written once: NAME.rows, and then NAME.digests, which says what it holds.

    An object an image would cost a request for each, which takes as long as a small backbone.
    """

    seconds_between_saves = 20.0

    def __init__(self, address: Address) -> None:
        self._address = address

    def get(self, recipe: str, digests: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        wanted = set(digests)
        with self._address.reaching() as (system, root):
            lists = [path for path in system.find(f"{root}/{recipe}") if path.endswith(".digests")]
            for some in batches(lists, _SHARDS_AT_ONCE):
                for path, text in system.cat(some).items():
                    length, *held = text.decode().split() or ["0"]
                    if wanted.intersection(held):
                        rows = system.cat_file(path.removesuffix(".digests") + ".rows")
                        yield from _picked(rows, int(length), held, wanted)
                        wanted.difference_update(held)

    def put(self, recipe: str, rows: Mapping[str, bytes]) -> None:
        length = len(next(iter(rows.values())))
        with self._address.reaching() as (system, root):
            shard = f"{root}/{recipe}/{uuid.uuid4().hex}"
            if "s3" not in system.protocol:  # it has no folders, and would make a mistyped bucket
                system.makedirs(f"{root}/{recipe}", exist_ok=True)
            system.pipe_file(f"{shard}.rows", b"".join(rows.values()))
            system.pipe_file(f"{shard}.digests", "\n".join([str(length), *rows]).encode())


def _picked(
    rows: bytes, length: int, held: list[str], wanted: set[str]
) -> Iterator[tuple[str, bytes]]:
    for at, digest in enumerate(held):
        if digest in wanted:
            yield digest, rows[at * length : (at + 1) * length]


@contextmanager
def open_cache() -> Iterator[FeatureCache]:
    place = os.environ.get("PIXELPROOF_CACHE", "")
    if is_address(place):
        address = Address(place)
        try:
            yield RemoteCache(address)
        except FileNotFoundError as error:
            raise InputError(
                f"The feature cache {address} cannot be used: {error}. Make its bucket first, or "
                "if part of the cache was deleted, delete the rest."
            ) from error
        return
    path = feature_folder() / "features.sqlite"
    path.touch(0o600)  # it holds thumbnails, and its folder may be open to others
    with suppress(PermissionError):  # another account's cache, which that account chose to share
        path.chmod(0o600)
    try:
        with closing(sqlite3.connect(path, timeout=300)) as connection:
            yield LocalCache(connection)
    except sqlite3.DatabaseError as error:
        raise InputError(
            f"The feature cache {path} cannot be used: {error}. Free some disk space, delete "
            "that file, or set PIXELPROOF_CACHE to another folder."
        ) from error
