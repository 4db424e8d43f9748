"""Data from Python: data frames, records, pairs, and Hugging Face or torchvision data sets."""

import copy
import os
from collections.abc import Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from PIL import Image

from pixelproof.data.labels.catalogue import Catalogue, Layout
from pixelproof.data.labels.columns import column_list, image_cells, with_all_amounts
from pixelproof.data.labels.locating import Locator
from pixelproof.data.labels.parquet import class_names_of
from pixelproof.data.labels.records import (
    ClassNames,
    Record,
    cell_text,
    is_image,
    sheet_of,
)
from pixelproof.data.labels.sheets import Row, Sheet
from pixelproof.data.labels.tables import read_tables
from pixelproof.data.names import part_named
from pixelproof.data.storage.formats import is_named_as_image
from pixelproof.data.storage.sources import FileSource, ImageSource, as_source
from pixelproof.errors import InputError

_PAIR = ("image", "label")
_GROUPS = "groups"
_FORMS = (
    "Give DATA as a path, a data frame, a sequence of records or of (image, label) pairs, or as "
    "a pair: (images, labels)."
)


@dataclass(frozen=True)
class _Sheets:
    sheets: list[Sheet]
    are_pairs: bool
    has_array: bool  # of labels, whose rows are therefore no lists of class numbers


def read_memory(data: Any, layout: Layout) -> Catalogue:
    given = _sheets(data)
    if given.are_pairs:
        labels = [name for name in given.sheets[0].header or () if name not in (_PAIR[0], _GROUPS)]
        task = layout.task or ("regression" if given.has_array else None)
        layout = Layout(path_column=_PAIR[0], label_column=column_list(labels), task=task)
    catalogue = with_all_amounts(partial(read_tables, given.sheets, Locator(None, None)), layout)
    if not given.are_pairs:
        return replace(catalogue, labels_from="Python")
    if len(given.sheets) == 1:  # pairs supply no split, wherever their files lie
        catalogue = replace(
            catalogue, entries=tuple(replace(e, part=None) for e in catalogue.entries)
        )
    return replace(catalogue, labels_from="Python", how="given from Python")


def with_groups(data: Any, groups: Any) -> tuple[Any, str | None]:
    """Make an array of groups a column of `data`, and give its name. A name stays as it is."""
    if groups is None or isinstance(groups, str):
        return data, groups
    if isinstance(data, str | os.PathLike) or not isinstance(groups, Iterable):
        raise InputError(
            "An array of groups needs images that are given from Python, in the same order. For "
            "files, give groups as 'folder', a table's column or a regular expression."
        )
    given, names = _sheets(data), [cell_text(name) for name in groups]
    if len(names) != (count := sum(len(sheet.rows) for sheet in given.sheets)):
        raise InputError(f"There are {count} images and {len(names)} groups. Give one an image.")
    each = iter(names)
    sheets = [_with_column(sheet, [next(each) for _ in sheet.rows]) for sheet in given.sheets]
    return replace(given, sheets=sheets), _GROUPS


def images_in(data: Any, path_column: str | None) -> list[tuple[str, ImageSource]]:
    """The image of each record or pair, in their order, with the path to show for it."""
    given, found = _sheets(data), []
    for sheet in given.sheets:
        column = _PAIR[0] if given.are_pairs else path_column
        for cell in image_cells(
            sheet, column if column in (sheet.header or ()) else None, Locator(None, None).find
        ):
            found.append((cell, sheet.images.get(cell) or FileSource(cell)))
    return found


def sheets_in(data: Any) -> list[Sheet]:
    return _sheets(data).sheets


def is_record(item: Any) -> bool:
    """Whether an item of a sequence holds an image among other values."""
    is_pair = isinstance(item, tuple | list) and len(item) > 1 and _is_image_or_path(item[0])
    return is_pair or isinstance(item, Mapping) or hasattr(item, "_asdict")


def is_table(data: Any) -> bool:
    """A data frame, a data set or (images, labels), as against a plain collection of images."""
    if isinstance(data, tuple) and len(data) == 2:
        return all(map(_is_column, data)) and not is_image(data[1])
    names = ("columns", "features", "samples", "indices")
    return isinstance(data, Mapping) or any(hasattr(data, name) for name in names)


def _with_column(sheet: Sheet, cells: Sequence[str]) -> Sheet:
    header = [f"{name} (given)" if name.lower() == _GROUPS else name for name in sheet.header or ()]
    rows = [
        Row(row.number, [*row.cells, cell]) for row, cell in zip(sheet.rows, cells, strict=True)
    ]
    return replace(sheet, header=[*header, _GROUPS], rows=rows)


def _sheets(data: Any) -> _Sheets:
    if isinstance(data, _Sheets):
        return data
    is_split = isinstance(data, Mapping) and data and all(part_named(str(name)) for name in data)
    sheets, are_pairs, has_array = [], False, False
    for name, part in data.items() if is_split else [("DATA", data)]:
        records, are_pairs = _records(part)
        has_array = _is_images_and_labels(part) and getattr(part[1], "ndim", 0) == 2
        if not records:
            raise InputError(f"{name} holds no images. {_FORMS}")
        sheets.append(
            sheet_of(str(name), records, _class_names(part), f"{name}/" if is_split else "")
        )
    return _Sheets(sheets, are_pairs, has_array)


def _records(data: Any) -> tuple[list[Record], bool]:
    """Also gives whether they were pairs."""
    if hasattr(data, "reset_index"):  # pandas, whose index may hold the paths
        is_named = (
            data.index.name not in getattr(data, "columns", ()) and data.index.dtype.kind == "O"
        )
        frame = data.reset_index() if is_named or data.ndim == 1 else data
        return frame.to_dict("records"), False
    for method in ("to_dicts", "to_pylist"):  # Polars and Arrow
        if hasattr(data, method):
            return getattr(data, method)(), False
    if isinstance(data, Mapping):
        if not any(is_named_as_image(str(key)) for key in data):
            return _zipped(data) if all(map(_is_column, data.values())) else [data], False
        data = list(data.items())
    elif _is_images_and_labels(data):
        labels = _records(data[1])[0] if hasattr(data[1], "columns") else data[1]
        rows = _zipped({"images": data[0], "labels": labels})
        return [_pair(*row.values()) for row in rows], True
    items = _items(data)
    if all(isinstance(item, Mapping) or hasattr(item, "_asdict") for item in items):
        return [item if isinstance(item, Mapping) else item._asdict() for item in items], False
    if all(isinstance(item, tuple | list) and len(item) == 2 for item in items):
        return [_pair(*item) for item in items], True
    raise InputError(_FORMS)


def _pair(image: Any, label: Any) -> Record:
    if not _is_image_or_path(image) and not isinstance(image, bytes):
        as_source(image)  # says what an image may be
    return {_PAIR[0]: {"bytes": image} if isinstance(image, bytes) else image, _PAIR[1]: label}


def _items(data: Any) -> list[Any]:
    whole = data.dataset if hasattr(data, "indices") else data  # that a torch Subset was cut from
    samples = getattr(whole, "samples", None)  # torchvision's files, before any transform
    if isinstance(samples, list) and samples and is_named_as_image(str(samples[0][0])):
        relabel = getattr(whole, "target_transform", None) or (lambda target: target)
        rows = getattr(data, "indices", range(len(samples)))
        return [(samples[row][0], relabel(samples[row][1])) for row in rows]
    for column, feature in _features(data).items():
        if getattr(feature, "decode", False):  # decoded, the images might not fit in memory
            (undecoded := copy.copy(feature)).decode = False
            data = data.cast_column(column, undecoded)
    if isinstance(data, Iterable):
        return list(data)
    if isinstance(data, Sized) and hasattr(data, "__getitem__"):
        return [data[number] for number in range(len(data))]
    raise InputError(_FORMS)


def _features(data: Any) -> Mapping[str, Any]:
    features = getattr(data, "features", None)
    return features if isinstance(features, Mapping) else {}


def _class_names(data: Any) -> ClassNames:
    whole = getattr(data, "dataset", data)
    classes = getattr(whole, "classes", None)
    if isinstance(classes, list) and getattr(whole, "target_transform", None) is None:
        return {_PAIR[1]: classes}
    return {name: class_names_of(feature) for name, feature in _features(data).items()}


def _is_image_or_path(value: Any) -> bool:
    return is_image(value) or isinstance(value, str | os.PathLike)


def _is_column(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(
        value, str | bytes | Mapping | Image.Image
    )


def _is_images_and_labels(data: Any) -> bool:
    if not (isinstance(data, tuple | list) and len(data) == 2 and all(map(_is_column, data))):
        return False
    first = data[0]
    is_pair = isinstance(first, tuple | list) and len(first) == 2
    return not is_pair or is_image(first[1]) or is_named_as_image(str(first[1]))


def _zipped(columns: Mapping[Any, Any]) -> list[Record]:
    lists = {name: list(values) for name, values in columns.items()}
    if len(set(map(len, lists.values()))) > 1:
        counts = " and ".join(f"{len(values)} {name}" for name, values in lists.items())
        raise InputError(f"There are {counts}. Give one of each for every image.")
    return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
