"""Finding a table's header, and its path, label, split, group and mask columns."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from pixelproof.data.labels.catalogue import Layout
from pixelproof.data.labels.cells import flag_of
from pixelproof.data.labels.csv_files import unguarded
from pixelproof.data.labels.sheets import Row, Sheet
from pixelproof.data.names import folded, part_named, some_of
from pixelproof.data.storage.formats import is_named_as_image
from pixelproof.errors import InputError

Finder = Callable[[str], list[str]]  # the files that a cell may mean
_Records = Sequence[dict[str, str]]

# Headers are compared without case, spaces or punctuation.
_PATH = re.compile(
    r"(image|img|photo|picture|file|video|clip)s?(file)?(path|name|id|url)?|(rel|relative)?path"
)
_LABEL = re.compile(r"(class)?labels?(name)?|(class|category)(name)?|target|diagnosis")
_ALSO_LABEL = re.compile(
    r"dx|choices?|tags?|findings?(labels?)?|groundtruth|gt|classes|categories"
    r"|(label|class|category)(id|idx|index)"
)
_SPLIT = re.compile(r"split")
_MAYBE_SPLIT = re.compile(r"part|partition|set|subset|dataset|usage|phase|stage")
_GROUP = re.compile(r"group(id)?")
_MASK = re.compile(r"(mask|segmentation)(file)?(path|name)?")
_ANNOTATOR = re.compile(r"(annotator|rater|labell?er|reviewer)(id)?")
_NEVER_LABEL = re.compile(
    rf"id|idx|index|unnamed0|uuid|url|(image|img)?(width|height)|(annotation|task)id|leadtime"
    rf"|(created|updated)at|agreement|labelledby|skipped|(patient|subject|lesion|study|case)id|groups|notes?|comments?"
    rf"|{_ANNOTATOR.pattern}|{_PATH.pattern}"
)
_SAMPLE_ROWS = 50


class UnclearLabels(InputError):
    """A table lists the images, but several of its columns could be their labels."""


@dataclass(frozen=True, kw_only=True)
class Table:
    name: str
    header: tuple[str, ...]
    rows: dict[int, dict[str, str]]  # by the row's number in the file
    path: str
    labels: tuple[str, ...]  # none, one, or a 0/1 column for each label
    split: str | None
    group: str | None
    mask: str | None


def understand(sheet: Sheet, layout: Layout, find: Finder, known: Collection[str] = ()) -> Table:
    """`known` are labels from elsewhere, by which their column can be recognised."""
    name = sheet.name
    header, body = _header_and_body(sheet, layout, find)
    records = {row.number: _record(name, header, row) for row in body}
    rows = list(records.values())
    sample = rows[:: 1 + len(rows) // _SAMPLE_ROWS]
    labels = _given_labels(name, header, layout.label_column)
    rest = [column for column in header if column and column not in labels]
    path = _given(name, header, layout.path_column) or sheet.image_column
    path = path or _path_column(name, rest, sample, find)
    rest = [column for column in rest if column != path]
    split = _given(name, header, layout.split_column) or _split_column(rest, rows)
    group = next(iter(_matching(_GROUP, rest)), None)
    # A column called mask may also say whether a face wears one.
    masks = (
        c
        for c in _matching(_MASK, rest)
        if any(not _is_plain_value(row[c]) and find(row[c]) for row in rows[::-1])
    )
    mask = next(masks, None)
    rest = [column for column in rest if column not in (split, group, mask)]
    return Table(
        name=name,
        header=tuple(filter(None, header)),
        rows=records,
        path=path,
        labels=labels or _label_columns(name, rest, header, rows, known),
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


def _is_plain_value(cell: str) -> bool:
    return not cell or flag_of(cell) is not None or cell.isdecimal()


def names_labels(sheet: Sheet) -> bool:
    """Whether a header near the top says that this is a table of labels."""
    top = [sheet.header] if sheet.header else [row.cells for row in sheet.rows[:_SAMPLE_ROWS]]
    return any(_matching(_LABEL, cells) or _matching(_ALSO_LABEL, cells) for cells in top)


def has_annotators(header: Sequence[str]) -> bool:
    return bool(_matching(_ANNOTATOR, header))


def _key(header: str) -> str:
    return re.sub(r"[\W_]", "", folded(header)) or header


def _matching(pattern: re.Pattern[str], header: Sequence[str]) -> list[str]:
    return [column for column in header if pattern.fullmatch(_key(column))]


def _header_and_body(sheet: Sheet, layout: Layout, find: Finder) -> tuple[list[str], list[Row]]:
    if not (rows := sheet.rows):
        raise InputError(f"{sheet.name} has no rows. List one image a row, with its label.")
    if sheet.header:
        return sheet.header, rows
    top = [row.cells for row in rows[:_SAMPLE_ROWS]]
    wide = [n for n, cells in enumerate(top) if sum(map(bool, cells)) > 1] or range(len(top))
    place = next((n for n in wide if _is_header(top[n], layout)), None)
    if place is None:  # then it is above the first row that names a file, if there is one
        listing = (
            n
            for n, cells in enumerate(top)
            if any(map(is_named_as_image, cells)) or (n in wide and any(map(find, cells)))
        )
        first = next(listing, wide[0] + 1)
        above = [n for n in wide if n < first]
        named = [n for n in above if _matching(_PATH, top[n]) or "id" in map(_key, top[n])]
        if not above:
            width = max(len(top[first]), len(top[wide[0]]))
            return [str(number + 1) for number in range(width)], rows[first:]
        place = max(named or above)
    body = [row for row in rows[place + 1 :] if row.cells != top[place]]
    if not body:
        raise InputError(f"{sheet.name} has a header but no rows. List one image a row.")
    return _distinct(top[place]), body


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


def _given_labels(name: str, header: Sequence[str], wanted: str | None) -> tuple[str, ...]:
    if wanted is None:
        return ()
    several = [wanted] if wanted in header else wanted.split(",")
    return tuple(str(_given(name, header, each.strip())) for each in several)


def _path_column(name: str, header: Sequence[str], sample: _Records, find: Finder) -> str:
    named = _matching(_PATH, header)
    if len(named) == 1:
        return named[0]
    columns = named or [column for column in header if column not in _matching(_LABEL, header)]
    files = {column: tuple(tuple(find(row[column])) for row in sample) for column in columns}
    # Class numbers may find 0.png and 1.png, but only those.
    variety = {
        c: len(set(found)) for c, found in files.items() if sum(map(bool, found)) > len(sample) / 2
    }
    fitting = [column for column, count in variety.items() if count > max(variety.values()) / 2]
    fitting = [c for c in fitting if not all(row[c].isdecimal() for row in sample)] or fitting
    if len({files[column] for column in fitting}) == 1:  # an id and a file name may say the same
        return fitting[0]
    meant = [c for c in columns if any(is_named_as_image(row[c]) for row in sample)]
    meant = meant or [column for column in columns if _key(column) == "id"]
    if not fitting and len(meant) == 1:  # its files are missing, which is reported later
        return meant[0]
    raise InputError(_cannot_tell(name, "images", header, "--path-column"))


def _label_columns(
    name: str, rest: Sequence[str], header: Sequence[str], rows: _Records, known: Collection[str]
) -> tuple[str, ...]:
    possible = [column for column in rest if not _NEVER_LABEL.fullmatch(_key(column))]
    has_header = header[0] != "1"
    flags = [column for column in possible if has_header and _holds_flags(column, rows)]
    others = [c for c in possible if c not in flags and any(row[c] for row in rows)]
    are_flags = len(flags) > 1 and (not others or len(flags) > max(2, len(others)))
    named = [c for c in rest if _LABEL.fullmatch(_key(c).rstrip("0123456789"))]
    if are_flags and len(named) > 1 and set(named) == set(flags):  # class_0, class_1, class_2
        return tuple(flags)
    recognised = [c for c in possible if known and _holds(known, c, rows)]
    candidates = named or _matching(_ALSO_LABEL, others) or recognised
    if not candidates and are_flags:
        return tuple(flags)
    candidates = candidates or _matching(_ALSO_LABEL, rest) or flags + others or possible
    if len(candidates := candidates or list(rest)) > 1:
        remedy = "--label-column" + ", or several 0/1 columns as A,B,C" * (len(flags) > 1)
        kind = UnclearLabels if possible else InputError
        raise kind(_cannot_tell(name, "labels", header, remedy))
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
        for column in _matching(_MAYBE_SPLIT, rest)
        if sum(part_named(row[column]) is not None for row in rows) > len(rows) / 2
    ]
    return next(iter(_matching(_SPLIT, rest) + borne_out), None)


def _cannot_tell(name: str, what: str, header: Sequence[str], option: str) -> str:
    return (
        f"Cannot tell which column of {name} holds the {what}. Its columns are "
        f"{_listed(header)}. Name one with {option}."
    )


def _listed(header: Sequence[str]) -> str:
    return some_of((f"'{column}'" for column in header if column), at_most=20)
