"""CSV, TSV and xlsx files to rows of text."""

import csv
import io
import itertools
import zipfile
from collections import Counter
from dataclasses import dataclass
from datetime import datetime, time
from typing import Any

from pixelproof.data.limits import MAX_FILES, MAX_TABLE_BYTES
from pixelproof.data.storage.sources import StoredFile, UnreadableImage
from pixelproof.data.storage.zips import require_modest_expansion
from pixelproof.errors import InputError

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")
_DELIMITERS = "\t;,|"  # on a tie the first wins: commas are the likeliest to be part of a name
_SAMPLE_ROWS = 200


@dataclass(frozen=True)
class Row:
    number: int  # from 1, as a spreadsheet shows it
    cells: list[str]


def read_rows(file: StoredFile) -> list[Row]:
    """The rows that are not empty. Every cell stays text, so `007` and `NA` are what they seem."""
    try:
        content = file.read(MAX_TABLE_BYTES + 1)
    except UnreadableImage as error:
        raise InputError(f"{error} Check the path and its permissions.") from error
    if len(content) > MAX_TABLE_BYTES:
        raise InputError(
            f"{file.name} is over the limit of {MAX_TABLE_BYTES // 10**6} MB for a table. "
            "Keep only the columns for path, label, group and split."
        )
    read = _workbook_rows if content.startswith(b"PK\x03\x04") else _text_rows
    rows = enumerate(read(content, file.name), start=1)
    return [Row(number, cells) for number, cells in rows if "".join(cells).strip()]


def _text_rows(content: bytes, name: str) -> list[list[str]]:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(
            f"{name} is not UTF-8 text. In the spreadsheet, save it as 'CSV UTF-8' or as xlsx."
        ) from error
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
            require_modest_expansion(archive, len(content), name)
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
    return str(value)
