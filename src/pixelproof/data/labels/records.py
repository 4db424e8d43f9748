"""Records to a sheet: JSON, XML, Parquet and Python's own, which may hold the images themselves."""

import json
import math
import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image

from pixelproof.data.labels import exports
from pixelproof.data.labels.numbers import unmistakable
from pixelproof.data.labels.parquet import class_names_of, read_parquet
from pixelproof.data.labels.sheets import Row, Sheet, read_rows, table_text
from pixelproof.data.storage.formats import TABLE_SUFFIXES, format_of
from pixelproof.data.storage.sources import ImageSource, StoredFile, as_source
from pixelproof.errors import InputError

Record = Mapping[Any, Any]
ClassNames = Mapping[str, Sequence[str] | None]  # for each column that holds class numbers

SHEET_SUFFIXES = (*TABLE_SUFFIXES, ".xml")

_NOT_BLANK = re.compile(r"\S")


def read_sheet(name: str, file: StoredFile) -> Sheet:
    """Any table's file. `name` is its path below DATA."""
    if name.lower().endswith(".parquet"):
        rows, features = read_parquet(name, file)
        names = {column: class_names_of(feature) for column, feature in features.items()}
        return sheet_of(name, rows, names, prefix=f"{name}/")
    if name.lower().endswith(".xml"):
        records, label_column = exports.from_cvat(table_text(file), name)
    elif name.lower().endswith((".json", ".jsonl", ".ndjson")):
        records, label_column = _json_records(table_text(file), name)
    else:
        return Sheet(name, read_rows(file))
    return replace(sheet_of(name, records), label_column=label_column)


def sheet_of(
    name: str, records: Iterable[Record], class_names: ClassNames | None = None, prefix: str = ""
) -> Sheet:
    """The cell of an embedded image gets a path for it: `prefix`, then its name or its number."""
    flat = [_flattened(record) for record in records]
    header = list(dict.fromkeys(column for record in flat for column in record))
    embedded = [column for column in header if any(is_image(each.get(column)) for each in flat)]
    embedded.sort(key=lambda column: column.lower() not in ("image", "img"))
    images: dict[str, ImageSource] = {}
    for column in embedded:
        own = prefix if column == embedded[0] else f"{prefix}{column}/"
        images |= _take_images(flat, column, own)
    for column in header:
        _restore_integers(flat, column)
    names = class_names or {}
    rows = [
        Row(number, [cell_text(record.get(column), names.get(column)) for column in header])
        for number, record in enumerate(flat, start=1)
    ]
    return Sheet(name, rows, header=header, images=images, image_column=next(iter(embedded), None))


def is_image(value: Any) -> bool:
    """Whether a cell holds an image itself, as against a path or any other value."""
    if isinstance(value, Mapping):  # Hugging Face's form
        return "bytes" in value
    if isinstance(value, bytes):
        return format_of(value) is not None
    return isinstance(value, Image.Image | StoredFile) or getattr(value, "ndim", 0) >= 2


def cell_text(value: Any, class_names: Sequence[str] | None = None) -> str:
    """
    >>> cell_text(np.nan), cell_text(1, ["ant", "bee"]), cell_text(np.array([0, 1]))
    ('', 'bee', '["0", "1"]')
    """
    if hasattr(value, "tolist") and not isinstance(value, np.floating):
        value = value.tolist()
    if isinstance(value, list | tuple | set | frozenset):
        return json.dumps([cell_text(each, class_names) for each in value], ensure_ascii=False)
    if isinstance(value, Mapping):
        return json.dumps(dict(value), ensure_ascii=False, default=str)
    if value is None or type(value).__name__ == "NAType" or value != value:  # NaN and NaT
        return ""
    if class_names and isinstance(value, int):
        return str(class_names[value]) if 0 <= value < len(class_names) else ""  # -1 is unlabelled
    if isinstance(value, float | np.floating):
        return unmistakable(str(value))
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def _flattened(record: Record) -> dict[str, Any]:
    """The fields of a nested object become columns too."""
    flat: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, Mapping) and not value.keys() & {"bytes", "choices"}:
            for inner, each in _flattened(value).items():
                flat[f"{key}.{inner}" if inner in record or inner in flat else inner] = each
        else:
            flat[str(key)] = value
    return flat


def _restore_integers(records: list[dict[str, Any]], column: str) -> None:
    """pandas turns a column of integers into floats as soon as one is missing."""
    values: list[Any] = [record.get(column) for record in records]
    if not all(isinstance(value, float | None) for value in values):
        return
    present = [value for value in values if value is not None and not math.isnan(value)]
    if all(value.is_integer() for value in present):
        for record, value in zip(records, values, strict=True):
            record[column] = None if value is None or math.isnan(value) else int(value)


def _take_images(records: list[dict[str, Any]], column: str, prefix: str) -> dict[str, ImageSource]:
    def stored_name(value: Any) -> str:
        return posixpath.basename(value.get("path") or "") if isinstance(value, Mapping) else ""

    names = Counter(stored_name(record.get(column)) for record in records)
    images = {}
    for number, record in enumerate(records):
        value: Any = record.get(column)
        name = stored_name(value)
        if isinstance(value, Mapping):
            record[column] = value = value.get("bytes") or value.get("path")
        if isinstance(value, bytes) or is_image(value):
            record[column] = path = prefix + (name if name and names[name] == 1 else str(number))
            images[path] = value if isinstance(value, StoredFile) else as_source(value)
    return images


def _json_records(text: str, name: str) -> exports.Export:
    decoder = json.JSONDecoder(parse_int=str, parse_float=unmistakable)  # numbers stay text
    try:
        values = list(_json_values(decoder, text))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(
            f"{name} is not valid JSON: {error}. Fix it, or export it again."
        ) from error
    is_one_value = len(values) == 1 and (
        name.lower().endswith(".json") or isinstance(values[0], list)
    )
    content = values[0] if is_one_value else values
    if isinstance(content, dict):
        if export := exports.from_coco(content, name):
            return export
        content = _records_in(content)
    if not isinstance(content, list) or not all(isinstance(each, dict) for each in content):
        raise InputError(f"{name} is no list of records. Give one record an image, with its label.")
    return exports.from_label_studio(content) or (content, None)


def _json_values(decoder: json.JSONDecoder, text: str) -> Iterator[Any]:
    """The one value of a JSON file, or the many of JSON Lines."""
    end = 0
    while start := _NOT_BLANK.search(text, end):
        value, end = decoder.raw_decode(text, start.start())
        yield value


def _records_in(content: dict[str, Any]) -> list[Any] | None:
    """From an object that wraps one list of records, or has a key for each image."""
    lists = [v for v in content.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
    if lists:
        return lists[0] if len(lists) == 1 else None
    return [
        {"path": key, **(value if isinstance(value, dict) else {"label": value})}
        for key, value in content.items()
    ]
