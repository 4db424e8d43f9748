"""CSV, TSV, xlsx and text files to rows of text."""

import csv
import io
import itertools
import re
import zipfile
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, time
from typing import Any

from pixelproof.data.labels.numbers import unmistakable
from pixelproof.data.limits import MAX_FILES, MAX_TABLE_BYTES
from pixelproof.data.storage.archives import require_modest_zip
from pixelproof.data.storage.formats import IMAGE_SUFFIXES, VIDEO_SUFFIXES, is_named_as_image
from pixelproof.data.storage.sources import ImageSource, StoredFile, UnreadableImage
from pixelproof.errors import InputError

SPREADSHEET_SUFFIXES = (".csv", ".tsv", ".xlsx")
_DELIMITERS = "\t;,|"  # on a tie the first wins: commas are the likeliest to be part of a name
_SAMPLE_ROWS = 200
_SUFFIX = "|".join(map(re.escape, (*IMAGE_SUFFIXES, *VIDEO_SUFFIXES)))
_AFTER_PATH = re.compile(rf"(?i)(.*?(?:{_SUFFIX}))\"?(?:\s+(.*))?")


@dataclass(frozen=True)
class Row:
    number: int  # from 1, as a spreadsheet shows it
    cells: list[str]


@dataclass(frozen=True)
class Sheet:
    """A table as text, before its columns are understood."""

    name: str  # its path below DATA
    rows: list[Row]
    header: list[str] | None = None  # where the format says which it is; else it is among the rows
    images: Mapping[str, ImageSource] = field(default_factory=dict)  # embedded, by their cells
    image_column: str | None = None
    label_column: str | None = None  # where a labelling tool wrote the file, and so says which


def read_rows(file: StoredFile) -> list[Row]:
    """The rows that are not empty. Every cell stays text, so `007` and `NA` are what they seem."""
    content = _content(file)
    if content.startswith(b"PK\x03\x04"):
        rows = _workbook_rows(content, file.name)
    else:
        text = _decoded(content, file.name)
        is_list = file.name.lower().endswith((".txt", ".lst")) and not _is_delimited(text)
        rows = _list_rows(text) if is_list else _text_rows(text, file.name)
    numbered = enumerate(rows, start=1)
    return [Row(number, cells) for number, cells in numbered if "".join(cells).strip()]


def table_text(file: StoredFile) -> str:
    return _decoded(_content(file), file.name)


def _content(file: StoredFile) -> bytes:
    try:
        content = file.read(MAX_TABLE_BYTES + 1)
    except UnreadableImage as error:
        raise InputError(f"{error} Check the path and its permissions.") from error
    if len(content) > MAX_TABLE_BYTES:
        raise InputError(
            f"{file.name} is over the limit of {MAX_TABLE_BYTES // 10**6} MB for a table. "
            "Keep only the columns for path, label, group and split."
        )
    return content


def _decoded(content: bytes, name: str) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(
            f"{name} is not UTF-8 text. Save it as UTF-8; in a spreadsheet, as 'CSV UTF-8' or xlsx."
        ) from error


def _is_delimited(text: str) -> bool:
    """Whether most lines have a delimiter, other than among the labels that follow a path."""
    lines = [line.strip() for line in text[:100_000].splitlines() if line.strip()][:_SAMPLE_ROWS]
    spaced = sum(map(_is_path_then_space, lines))
    marked = max(sum(delimiter in line for line in lines) for delimiter in _DELIMITERS)
    return spaced <= len(lines) / 2 < marked


def _is_path_then_space(line: str) -> bool:
    found = _AFTER_PATH.fullmatch(line)
    if not found or not found[2] or "\t" in line:
        return False
    return set(_DELIMITERS).isdisjoint(found[1] + found[2][0])


def _list_rows(text: str) -> list[list[str]]:
    """Lines of "path label", where either may hold spaces."""
    lines = ["" if line.lstrip().startswith("#") else line.strip() for line in text.splitlines()]
    filled = [line for line in lines if line]
    if sum(is_named_as_image(line) and " " in line for line in filled) > 0.9 * len(filled):
        return [line.split(None, 1) for line in lines]  # the label comes first
    return [
        [found[1].lstrip('"'), *filter(None, [found[2]])]
        if (found := _AFTER_PATH.fullmatch(line))
        else line.rsplit(None, 1)
        for line in lines
    ]


def _text_rows(text: str, name: str) -> list[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_TABLE_BYTES))
    delimiter = max(_DELIMITERS, key=lambda delimiter: _evenly_split_rows(text, delimiter))
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True)
    rows: list[list[str]] = []
    try:
        rows.extend(reader)
    except csv.Error as error:
        raise InputError(
            f"Cannot read row {len(rows) + 1} of {name}: {error}. Look for a stray quotation mark."
        ) from error
    return rows


def _evenly_split_rows(text: str, delimiter: str) -> int:
    """How many of the first rows get one number of cells. csv.Sniffer is misled by a title."""
    reader = csv.reader(io.StringIO(text[:100_000], newline=""), delimiter=delimiter)
    widths = Counter(len(row) for row in itertools.islice(reader, _SAMPLE_ROWS) if len(row) > 1)
    return max(widths.values(), default=0)


def _workbook_rows(content: bytes, name: str) -> list[list[str]]:
    """The rows of the fullest visible sheet; the others tend to be notes."""
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            require_modest_zip(archive, len(content), name)
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        sheets = [_sheet_rows(sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"]
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        raise InputError(f"{name} is damaged, or not xlsx. Save it again as xlsx.") from error
    filled = [rows for rows in sheets if any(map(any, rows))]
    headers = [next(row for row in rows if any(row)) for rows in filled]
    if any(headers.count(header) > 1 for header in headers):
        raise InputError(
            f"{name} has several sheets with the same header. Put the rows on one sheet, with a "
            "split column if the sheets are the train and test parts."
        )
    return max(filled, key=lambda rows: sum(map(any, rows)), default=[])


def _sheet_rows(sheet: Any) -> list[list[str]]:
    sheet.reset_dimensions()  # some programs store a wrong size, which would cut the table short
    return [[_shown(cell) for cell in row] for row in itertools.islice(sheet.rows, MAX_FILES)]


def _shown(cell: Any) -> str:
    """A cell's text as the spreadsheet shows it."""
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float) and value == int(value):
        is_padded = set(cell.number_format) == {"0"}  # the format 000 shows 7 as 007
        return str(int(value)).zfill(len(cell.number_format) if is_padded else 0)
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return unmistakable(str(value)) if isinstance(value, float) else str(value)
