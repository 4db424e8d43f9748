"""Parquet files, read a few rows at a time, with their embedded images kept out of memory."""

import json
import os
import tempfile
import threading
import weakref
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from pixelproof.data.limits import MAX_FILES
from pixelproof.data.storage.archives import require_modest_expansion
from pixelproof.data.storage.formats import format_of
from pixelproof.data.storage.sources import Member, StoredFile
from pixelproof.errors import InputError
from pixelproof.progress import track

_ROWS_AT_ONCE = 64
_spools: "weakref.WeakValueDictionary[int, _Spool]" = weakref.WeakValueDictionary()


def read_parquet(name: str, file: StoredFile) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """The records, and Hugging Face's description of each column."""
    import pyarrow
    import pyarrow.parquet

    try:
        with file.open() as stream:
            metadata = pyarrow.parquet.read_metadata(stream)
            _require_modest(metadata, file)
            # Kept as dictionaries, repeated values can be measured before they are unpacked.
            leaves = [column.path for column in metadata.schema]
            table = pyarrow.parquet.ParquetFile(stream, read_dictionary=leaves, pre_buffer=False)
            records = list(track(_records(table, file), f"Reading {name}", metadata.num_rows))
            about = json.loads((table.schema_arrow.metadata or {}).get(b"huggingface", "{}"))
    except (pyarrow.ArrowException, OSError, json.JSONDecodeError) as error:
        raise InputError(f"Cannot read {file.name} as Parquet: {error}. Copy it again.") from error
    return records, about.get("info", {}).get("features", {})


def class_names_of(feature: Any) -> Sequence[str] | None:
    """Of a Hugging Face ClassLabel, or a list of them, as an object or as stored."""
    if isinstance(feature, list):
        return class_names_of(feature[0]) if feature else None
    fields = feature if isinstance(feature, dict) else getattr(feature, "__dict__", {})
    return class_names_of(fields["feature"]) if "feature" in fields else fields.get("names")


def _require_modest(metadata: Any, file: StoredFile) -> None:
    if metadata.num_rows > MAX_FILES:
        raise InputError(f"{file.name} has over {MAX_FILES:,} rows, which is the limit. Use fewer.")
    groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
    values = sum(group.column(n).num_values for group in groups for n in range(group.num_columns))
    stored = sum(group.total_byte_size for group in groups)
    require_modest_expansion(max(stored, 8 * values), file.size(), file.name)


def _records(table: Any, file: StoredFile) -> Iterator[dict[str, Any]]:
    spool, packed, unpacked = _Spool.shared(), file.size(), 0
    for batch in table.iter_batches(_ROWS_AT_ONCE):
        unpacked += sum(map(_unpacked_bytes, batch.columns))
        require_modest_expansion(unpacked, packed, file.name)
        for record in batch.to_pylist():
            yield spool.keep(record, f"an image in {file.name}")


def _unpacked_bytes(array: Any) -> int:
    import pyarrow
    import pyarrow.compute

    if isinstance(array, pyarrow.StructArray):
        return sum(map(_unpacked_bytes, array.flatten()))
    if array.type.num_fields:  # a list or a map
        return _unpacked_bytes(array.values)
    if isinstance(array, pyarrow.DictionaryArray):
        lengths = pyarrow.compute.binary_length(array.dictionary).take(array.indices)
        return int(pyarrow.compute.sum(lengths).as_py() or 0)
    return int(array.nbytes)


class _Spool:
    """A temporary file with no name. All shards share one, since a process may open few files."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    @classmethod
    def shared(cls) -> "_Spool":
        process = os.getpid()  # a forked one must not write where its parent does
        return _spools.get(process) or _spools.setdefault(process, cls())

    def keep(self, value: Any, name: str) -> Any:
        if isinstance(value, dict):
            return {key: self.keep(each, name) for key, each in value.items()}
        if not isinstance(value, bytes) or format_of(value) is None:
            return value
        with self._lock:
            start = self._file.seek(0, os.SEEK_END)
            self._file.write(value)
        return Member(name, len(value), partial(self._read, start))

    def _read(self, start: int, length: int) -> bytes:
        with self._lock:
            self._file.seek(start)
            return self._file.read(length)
