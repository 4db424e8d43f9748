"""Finding a table's header, and its path, label, split and group columns."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from pixelproof.data.labels.catalogue import Layout
from pixelproof.data.labels.csv_files import unguarded
from pixelproof.data.labels.sheets import Row
from pixelproof.data.names import folded, part_named, some_of
from pixelproof.errors import InputError

Finder = Callable[[str], list[str]]  # the files that a cell may mean

# Headers are compared without case, spaces or punctuation.
_PATH = re.compile(r"(image|img|photo|picture|file)s?(file)?(path|name|id)?|(rel|relative)?path")
_LABEL = re.compile(r"(class)?labels?(name)?|(class|category)(name)?|target|diagnosis")
_SPLIT = re.compile(r"split")
_MAYBE_SPLIT = re.compile(r"part|partition|set|subset|dataset|usage|phase|stage")
_GROUP = re.compile(r"group(id)?")
_SAMPLE_ROWS = 50


@dataclass(frozen=True, kw_only=True)
class Table:
    name: str
    header: tuple[str, ...]
    rows: dict[int, dict[str, str]]  # by the row's number in the file
    path: str
    label: str
    split: str | None
    group: str | None


def understand(name: str, rows: Sequence[Row], layout: Layout, find: Finder) -> Table:
    header, body = _header_and_body(name, rows, layout, find)
    records = {row.number: _record(name, header, row) for row in body}
    sample = list(records.values())[:: 1 + len(records) // _SAMPLE_ROWS]
    path = _given(name, header, layout.path_column) or _path_column(name, header, sample, find)
    label = _given(name, header, layout.label_column)
    rest = [column for column in header if column and column not in (path, label)]
    split = _given(name, header, layout.split_column) or _split_column(rest, records.values())
    group = next(iter(_matching(_GROUP, rest)), None)
    return Table(
        name=name,
        header=tuple(filter(None, header)),
        rows=records,
        path=path,
        label=label or _label_column(name, [c for c in rest if c not in (split, group)], header),
        split=split,
        group=group,
    )


def names_labels(rows: Sequence[Row]) -> bool:
    """Whether a header near the top says that this is a table of labels."""
    return any(_matching(_LABEL, row.cells) for row in rows[:_SAMPLE_ROWS])


def _key(header: str) -> str:
    return re.sub(r"[\W_]", "", folded(header)) or header


def _matching(pattern: re.Pattern[str], header: Sequence[str]) -> list[str]:
    return [column for column in header if pattern.fullmatch(_key(column))]


def _header_and_body(
    name: str, rows: Sequence[Row], layout: Layout, find: Finder
) -> tuple[list[str], list[Row]]:
    wide = [n for n, row in enumerate(rows[:_SAMPLE_ROWS]) if sum(map(bool, row.cells)) > 1]
    if not wide:
        raise InputError(f"{name} has fewer than two columns. It needs a path and a label column.")
    place = next((n for n in wide if _is_header(rows[n].cells, layout)), None)
    if place is None:  # then it is the row above the first that names a file, if there is one
        first = next((n for n in wide if any(map(find, rows[n].cells))), wide[0] + 1)
        place = max((n for n in wide if n < first), default=None)
        if place is None:
            numbers = range(1, len(rows[first].cells) + 1)
            return [str(number) for number in numbers], list(rows[first:])
    body = [row for row in rows[place + 1 :] if row.cells != rows[place].cells]
    if not body:
        raise InputError(f"{name} has a header but no rows. List one image a row.")
    return _distinct(rows[place].cells), body


def _is_header(cells: Sequence[str], layout: Layout) -> bool:
    def has(given: str | None, pattern: re.Pattern[str]) -> bool:
        return _key(given) in map(_key, cells) if given else bool(_matching(pattern, cells))

    return has(layout.path_column, _PATH) and has(layout.label_column, _LABEL)


def _distinct(cells: Sequence[str]) -> list[str]:
    """Number a repeated header, so that no column hides another."""
    names = [cell.strip() for cell in cells]
    return [
        f"{name} ({names[: n + 1].count(name)})" if name and name in names[:n] else name
        for n, name in enumerate(names)
    ]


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
        if _key(column) == _key(wanted):
            return column
    raise InputError(f"{name} has no column '{wanted}'. Its columns are {_listed(header)}.")


def _path_column(
    name: str, header: Sequence[str], sample: Sequence[dict[str, str]], find: Finder
) -> str:
    named = _matching(_PATH, header)
    if len(named) == 1:
        return named[0]
    files = {c: tuple(tuple(find(row[c])) for row in sample) for c in named or header if c}
    fitting = [column for column, found in files.items() if sum(map(bool, found)) > len(sample) / 2]
    if len({files[column] for column in fitting}) == 1:  # an id and a file name may say the same
        return fitting[0]
    raise _cannot_tell(name, "images", header, "--path-column")


def _label_column(name: str, rest: Sequence[str], header: Sequence[str]) -> str:
    repeats = [column for column in rest if _LABEL.fullmatch(_key(column).rstrip("0123456789"))]
    candidates = repeats or rest
    if len(candidates) != 1:
        raise _cannot_tell(name, "labels", header, "--label-column")
    return candidates[0]


def _split_column(rest: Sequence[str], rows: Collection[dict[str, str]]) -> str | None:
    # In a factory `part` is a serial number, so such a header must be borne out by its cells.
    borne_out = [
        column
        for column in _matching(_MAYBE_SPLIT, rest)
        if sum(part_named(row[column]) is not None for row in rows) > len(rows) / 2
    ]
    return next(iter(_matching(_SPLIT, rest) + borne_out), None)


def _cannot_tell(name: str, what: str, header: Sequence[str], option: str) -> InputError:
    return InputError(
        f"Cannot tell which column of {name} holds the {what}. Its columns are "
        f"{_listed(header)}. Name one with {option}."
    )


def _listed(header: Sequence[str]) -> str:
    return some_of((f"'{column}'" for column in header if column), at_most=20)
