"""Features on disk, by image content and by everything that went into them."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager

from pixelproof.errors import InputError
from pixelproof.features.folders import feature_folder


class FeatureCache:
    """SQLite's transactions keep it whole when runs overlap or one is killed."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def get(self, recipe: str, digest: str) -> bytes | None:
        query = "SELECT value FROM features WHERE recipe = ? AND digest = ?"
        row = self._connection.execute(query, (recipe, digest)).fetchone()
        return None if row is None else bytes(row[0])

    def put(self, rows: Iterable[tuple[str, str, bytes]]) -> None:
        """Store (recipe, digest, value) rows: all of them or none."""
        with self._connection:
            self._connection.executemany("INSERT OR REPLACE INTO features VALUES (?, ?, ?)", rows)


@contextmanager
def open_cache() -> Iterator[FeatureCache]:
    path = feature_folder() / "features.sqlite"
    try:
        with closing(sqlite3.connect(path, timeout=300)) as connection:
            connection.execute(
                "CREATE TABLE IF NOT EXISTS features"
                " (recipe TEXT, digest TEXT, value BLOB, PRIMARY KEY (recipe, digest))"
            )
            yield FeatureCache(connection)
    except sqlite3.DatabaseError as error:
        raise InputError(
            f"The feature cache {path} cannot be used: {error}. Free some disk space, delete "
            "that file, or set PIXELPROOF_CACHE to another folder."
        ) from error
