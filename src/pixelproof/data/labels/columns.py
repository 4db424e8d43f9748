"""Finding a table's header, and its path, label, split, group and mask columns."""

import csv
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from pixelproof.data.labels import headers
from pixelproof.data.labels.catalogue import Catalogue, Layout
from pixelproof.data.labels.cells import flag_of
from pixelproof.data.labels.csv_files import unguarded
from pixelproof.data.labels.headers import Finder, header_and_body, key_of, matching
from pixelproof.data.labels.number_columns import (
    are_amounts,
    holds_amounts,
    may_be_no_amount,
    unpack_numbers,
)
from pixelproof.data.labels.sheets import Row, Sheet
from pixelproof.data.names import folded, part_named, some_of
from pixelproof.data.storage.formats import is_named_as_image
from pixelproof.errors import InputError

_Records = Sequence[dict[str, str]]

_SAMPLE_ROWS = 50


class UnclearLabels(InputError):
    """A table lists the images, but several of its columns could be their labels."""

    amounts: Sequence[str] = ()  # those columns, if all of them can only be numbers to learn


def with_all_amounts(read: Callable[[Layout], Catalogue], layout: Layout) -> Catalogue:
    """Where nothing else in DATA gives labels, a table's columns of amounts do."""
    try:
        return read(layout)
    except UnclearLabels as error:
        if not error.amounts or layout.task not in (None, "regression"):
            raise
        return read(replace(layout, label_column=column_list(error.amounts)))


def column_list(columns: Iterable[str]) -> str:
    """As --label-column takes them: a row of a CSV file."""
    quote = '"'
    return ",".join(f'"{c.replace(quote, 2 * quote)}"' if "," in c else c for c in columns)


@dataclass(frozen=True, kw_only=True)
class Table:
    name: str
    header: tuple[str, ...]
    rows: dict[int, dict[str, str]]  # by the row's number in the file
    path: str
    labels: tuple[str, ...]  # none, one, a 0/1 column for each label, or several of numbers
    has_amounts: bool  # whether it is the last of those
    flags: tuple[str, ...]  # all the 0/1 columns
    split: str | None
    group: str | None
    mask: str | None


def understand(
    sheet: Sheet, layout: Layout, find: Finder, known: Collection[str] | None = ()
) -> Table:
    """`known` are labels from elsewhere, which show their column. With None, none is sought."""
    name = sheet.name
    header, body = header_and_body(sheet, layout, find)
    records = {row.number: _record(name, header, row) for row in body}
    rows = list(records.values())
    sample = rows[:: 1 + len(rows) // _SAMPLE_ROWS]
    labels = _given_labels(name, header, layout.label_column or sheet.label_column)
    classes = _class_columns(name, header, rows) if header[0] != "1" else []
    rest = [column for column in header if column and column not in (*labels, *classes)]
    path = _given(name, header, layout.path_column) or sheet.image_column
    path = path or _path_column(name, rest, sample, find)
    rest = [column for column in rest if column != path]
    split = _given(name, header, layout.split_column) or _split_column(rest, rows)
    group = next(iter(matching(headers.GROUP, rest)), None)
    mask = _mask_column(rest, rows, find)
    rest = [column for column in rest if column not in (split, group, mask)]
    if not labels and known is not None:
        labels = tuple(classes) or _label_columns(name, rest, header, rows, known)
    told = layout.task == "regression"
    may_be_several = len(labels) == 1 and (told or layout.task is None)
    if may_be_several and (several := unpack_numbers(labels[0], rows, told=told)):
        header, labels, told = list(rows[0]), several, True
    marks = [column for column in labels if _holds_flags(column, rows)]
    return Table(
        name=name,
        header=tuple(filter(None, header)),
        rows=records,
        path=path,
        labels=labels,
        has_amounts=are_amounts(labels, rows, marks, told=told),
        flags=tuple(classes or (c for c in rest if c in header and _holds_flags(c, rows))),
        split=split,
        group=group,
        mask=mask,
    )


def image_cells(sheet: Sheet, column: str | None, find: Finder) -> list[str]:
    """The cells that name the images, for a sheet with a header whose labels do not matter."""
    header = sheet.header or []
    rows = [dict(zip(header, row.cells, strict=True)) for row in sheet.rows]
    column = (
        column or sheet.image_column or _path_column(sheet.name, header, rows[:_SAMPLE_ROWS], find)
    )
    return [row[column] for row in rows]


def _mask_column(rest: Sequence[str], rows: _Records, find: Finder) -> str | None:
    """A column called mask may also say whether a face wears one."""
    for column in matching(headers.MASK, rest):
        if any(not _is_number(cell := row[column]) and find(cell) for row in rows[::-1]):
            return column
    return None


def _is_number(cell: str) -> bool:
    return re.fullmatch(r"[-+\d.,]*", cell) is not None


def _record(name: str, header: Sequence[str], row: Row) -> dict[str, str]:
    if extra := [cell for cell in row.cells[len(header) :] if cell.strip()]:
        raise InputError(
            f"Row {row.number} of {name} has more cells than the header, such as '{extra[0]}'. "
            "Give every column a header, and put quotes around text that holds the separator."
        )
    cells = row.cells + [""] * len(header)
    return {c: unguarded(cell.strip()) for c, cell in zip(header, cells, strict=False) if c}


def _given(name: str, header: Sequence[str], wanted: str | None) -> str | None:
    if wanted is None or wanted in header:
        return wanted
    for column in header:
        if key_of(column) == key_of(wanted):
            return column
    raise InputError(f"{name} has no column '{wanted}'. Its columns are {_listed(header)}.")


def _given_labels(name: str, header: Sequence[str], wanted: str | None) -> tuple[str, ...]:
    if wanted is None:
        return ()
    several = (
        [wanted]
        if wanted in header or not wanted
        else next(csv.reader([wanted], skipinitialspace=True))
    )
    return tuple(dict.fromkeys(str(_given(name, header, each.strip())) for each in several))


def _path_column(name: str, header: Sequence[str], sample: _Records, find: Finder) -> str:
    named = matching(headers.PATH, header)
    if len(named) == 1:
        return named[0]
    columns = named or [column for column in header if not matching(headers.LABEL, [column])]
    # A column of file names is meant even if they are missing, and a row number seems to fit.
    suffixed = [c for c in columns if any(is_named_as_image(row[c]) for row in sample)]
    files = {c: tuple(tuple(find(row[c])) for row in sample) for c in suffixed or columns}
    found = [column for column, paths in files.items() if sum(map(bool, paths)) > len(sample) / 2]
    # Class numbers may find 0.png and 1.png, but only those.
    most = max((len(set(files[column])) for column in found), default=0)
    fitting = [column for column in found if len(set(files[column])) > most / 2]
    fitting = [c for c in fitting if not all(_is_number(row[c]) for row in sample)] or fitting
    if len({files[column] for column in fitting}) == 1:  # an id and a file name may say the same
        return fitting[0]
    meant = suffixed or [column for column in columns if key_of(column) == "id"]
    if not fitting and len(meant) == 1:
        return meant[0]
    raise InputError(_cannot_tell(name, "images", header, "--path-column"))


def _class_columns(name: str, header: Sequence[str], rows: _Records) -> list[str]:
    """Where all columns but the path hold 0 or 1, they are classes, even one called id or split."""
    flags = [column for column in header if column and _holds_flags(column, rows)]
    if len(flags) < 2 or len(flags) != sum(map(bool, header)) - 1:
        return []
    is_one_hot = sum(sum(bool(flag_of(row[c])) for c in flags) == 1 for row in rows) > 0.9 * len(
        rows
    )
    is_roboflow = name.endswith("_classes.csv")
    names_label = any(matching(each, flags) for each in (headers.LABEL, headers.ALSO_LABEL))
    return flags if is_roboflow or is_one_hot or (len(flags) > 2 and not names_label) else []


def _label_columns(
    name: str, rest: Sequence[str], header: Sequence[str], rows: _Records, known: Collection[str]
) -> tuple[str, ...]:
    possible = [column for column in rest if not headers.NEVER_LABEL.fullmatch(key_of(column))]
    has_header = header[0] != "1"
    flags = [column for column in possible if has_header and _holds_flags(column, rows)]
    others = [c for c in possible if c not in flags and any(row[c] for row in rows)]
    are_flags = len(flags) > 1 and (not others or len(flags) > max(2, len(others)))
    numeric = [column for column in possible if holds_amounts(column, rows)]
    if set(numeric) & set(flags) and set(numeric) & set(others):  # some counts are seldom above 1
        are_flags = False
    named = [c for c in rest if headers.LABEL.fullmatch(key_of(c).rstrip("0123456789"))]
    if are_flags and len(named) > 1 and set(named) == set(flags):  # class_0, class_1, class_2
        return tuple(flags)
    if named and matching(headers.LABEL_STUDIO, header):  # a `label` may have been imported
        named += matching(headers.ALSO_LABEL, others)
    recognised = [c for c in possible if known and _holds(known, c, rows)]
    candidates = named or matching(headers.ALSO_LABEL, others) or recognised
    if not candidates and are_flags:
        return tuple(flags)
    candidates = candidates or matching(headers.ALSO_LABEL, rest) or flags + others or possible
    lone = [column for column in rest if key_of(column) != "groups"]
    candidates = candidates or lone
    if len(candidates) > 1:
        remedy = "--label-column"
        if len(flags) > 1:
            remedy += ", or several 0/1 columns as A,B,C"
        if len(numeric) > 1:
            remedy += f", or learn several numbers with --label-column '{column_list(numeric)}'"
        message = _cannot_tell(name, "labels", header, remedy)
        if not possible:
            raise InputError(message)
        error = UnclearLabels(message)
        sizes = matching(headers.SIZE, rest)  # of the image, or of what it shows
        are_all = has_header and set(candidates) == set(numeric) and not (named or sizes)
        if are_all and not any(may_be_no_amount(column, rows) for column in numeric):
            error.amounts = numeric
        raise error
    return tuple(candidates)


def _holds_flags(column: str, rows: _Records) -> bool:
    """A few other cells do not count against it, so that they are reported as faults."""
    filled = [row[column] for row in rows if row[column]]
    return sum(flag_of(cell) is not None for cell in filled) > 0.8 * len(filled)


def _holds(labels: Collection[str], column: str, rows: _Records) -> bool:
    cells = [folded(row[column]) for row in rows]
    return len(set(cells)) > 1 and sum(cell in labels for cell in cells) >= 0.9 * len(cells)


def _split_column(rest: Sequence[str], rows: _Records) -> str | None:
    # In a factory `part` is a serial number, so such a header must be borne out by its cells.
    borne_out = [
        column
        for column in matching(headers.MAYBE_SPLIT, rest)
        if sum(part_named(row[column]) is not None for row in rows) > len(rows) / 2
    ]
    return next(iter(matching(headers.SPLIT, rest) + borne_out), None)


def _cannot_tell(name: str, what: str, header: Sequence[str], option: str) -> str:
    return (
        f"Cannot tell which column of {name} holds the {what}. Its columns are "
        f"{_listed(header)}. Name one with {option}."
    )


def _listed(header: Sequence[str]) -> str:
    return some_of((f"'{column}'" for column in header if column), at_most=20)
