"""Which of the files in a folder or an archive are its tables of labels."""

import posixpath
import re
from collections import Counter
from dataclasses import dataclass, field

from pixelproof.data.labels.catalogue import Layout
from pixelproof.data.labels.columns import Table, UnclearLabels
from pixelproof.data.labels.headers import names_labels
from pixelproof.data.labels.locating import Locator
from pixelproof.data.labels.records import SHEET_SUFFIXES, read_sheet
from pixelproof.data.labels.sheets import SPREADSHEET_SUFFIXES, Sheet
from pixelproof.data.labels.tables import understood
from pixelproof.data.names import part_of_path, some_of
from pixelproof.data.storage.formats import is_named_as_image
from pixelproof.errors import InputError

_METADATA = ("metadata.csv", "metadata.jsonl", "metadata.parquet")  # Hugging Face's names
NO_LABELS = re.compile(r"(?i)submission|predict|readme|licen[cs]e|corrections|^evidence\.json")
MOST_IN_A_FOLDER = 30  # more are notes on single images, such as YOLO's boxes
_SAMPLE_ROWS = 30


@dataclass
class TableFiles:
    """Tables that list some of the images, and those that seem meant to."""

    sheets: list[Sheet] = field(default_factory=list)
    unmatched: list[Sheet] = field(default_factory=list)  # whose rows find no file
    faults: dict[str, InputError] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        return [*(sheet.name for sheet in self.sheets + self.unmatched), *self.faults]


def find_tables(locator: Locator, *, everywhere: bool) -> TableFiles:
    """Without `everywhere`: metadata files, and the tables that lie at or above all the images."""
    found, faults = TableFiles(), {}
    paths = _candidates(locator)
    shared = posixpath.commonpath(set(map(posixpath.dirname, locator.images)) or {""}) + "/"
    top = {p for p in paths if is_metadata(p) or shared.startswith(p[: p.rfind("/") + 1])}
    for path in (path for path in paths if everywhere or path in top):
        try:
            sheet = read_sheet(path, locator.listing.others[path])
        except InputError as error:
            faults[path] = error
            continue
        if _lists_images(sheet, locator):
            found.sheets.append(sheet)
        elif (path in top or part_of_path(path)) and _seems_meant(sheet):
            found.unmatched.append(sheet)
    names = {posixpath.basename(sheet.name) for sheet in found.sheets}
    for path, fault in faults.items():
        name = posixpath.basename(path)
        is_spreadsheet = path in top and name.lower().endswith(SPREADSHEET_SUFFIXES)
        if is_spreadsheet or name in {*names, *_METADATA} or part_of_path(name) or _is_shard(name):
            found.faults[path] = fault
    return found


def is_metadata(path: str) -> bool:
    return posixpath.basename(path).lower() in _METADATA


def choose_tables(sheets: list[Sheet], locator: Locator, layout: Layout) -> list[Sheet]:
    """Of several tables, those that hold the labels; they must be the parts of one set."""
    if len(sheets) > 1:
        sheets = _surest(sheets, locator, layout)
    sheets = [sheet for sheet in sheets if is_metadata(sheet.name)] or sheets
    if any(part_of_path(sheet.name) == "train" for sheet in sheets):
        sheets = [sheet for sheet in sheets if part_of_path(sheet.name)]
    for part in (None, "val", "test"):
        rivals = [
            each.name for each in sheets if part_of_path(each.name) == part and not each.images
        ]
        if len(set(map(posixpath.basename, rivals))) > 1:
            raise InputError(
                f"There are several tables ({some_of(rivals)}). Give the one with the labels as "
                "DATA, or move the others away."
            )
    return sorted(sheets, key=lambda sheet: part_of_path(sheet.name) not in ("train", None))


def _surest(sheets: list[Sheet], locator: Locator, layout: Layout) -> list[Sheet]:
    """Those with a label header or 0/1 columns; else all that have a column for labels."""
    tables: dict[str, Table] = {}
    ranks = {}
    for sheet in sheets:
        try:
            table = tables[sheet.name] = understood(sheet, locator, layout)
            rank = min(len(table.labels), 2)
        except InputError as error:
            rank = int(isinstance(error, UnclearLabels))
        ranks[sheet.name] = 2 if layout.label_column is None and names_labels(sheet) else rank
    for name, table in tables.items():  # a test table often has every column but the labels
        if any(_lacks_labels(table, other) for other in tables.values()):
            ranks[name] = 0
    return [sheet for sheet in sheets if ranks[sheet.name] == max(ranks.values())]


def _lacks_labels(table: Table, other: Table) -> bool:
    return (
        set(table.header) < set(other.header)
        and set(table.header).isdisjoint(other.labels)
        and bool(other.labels)
    )


def _is_shard(path: str) -> bool:
    return path.lower().endswith(".parquet")


def _candidates(locator: Locator) -> list[str]:
    stems = {posixpath.splitext(posixpath.basename(path))[0] for path in locator.images}

    def may_be_table(name: str) -> bool:
        stem, suffix = posixpath.splitext(name)
        is_sidecar = stem in stems and suffix.lower() not in SPREADSHEET_SUFFIXES
        return suffix.lower() in SHEET_SUFFIXES and not is_sidecar and not NO_LABELS.search(name)

    paths = [path for path in locator.listing.others if may_be_table(posixpath.basename(path))]
    crowds = Counter(map(posixpath.dirname, paths))
    return [p for p in paths if crowds[posixpath.dirname(p)] <= MOST_IN_A_FOLDER or _is_shard(p)]


def _lists_images(sheet: Sheet, locator: Locator) -> bool:
    """Whether its rows name images, beside some other value."""
    base, name = posixpath.split(sheet.name)
    # A line such as "1 bee" in a short note or a list of classes does not mean 1.jpg.
    has_ids = name.lower().endswith(SPREADSHEET_SUFFIXES) or bool(part_of_path(name))
    has_ids = has_ids or len(sheet.rows) > max(3, len(locator.images) / 2)

    def names_image(cell: str) -> bool:
        may_name = has_ids or not cell.strip().isdecimal()
        return bool(may_name and (locator.find(cell, base) or locator.guess(cell, base)))

    rows = [row.cells for row in sheet.rows[:: 1 + len(sheet.rows) // _SAMPLE_ROWS]]
    found = sum(len(cells) > 1 and any(map(names_image, cells)) for cells in rows)
    return bool(sheet.images) or found > len(rows) / 5


def _seems_meant(sheet: Sheet) -> bool:
    """Whether it would be a table of labels, if its files were there."""
    wide = [row.cells for row in sheet.rows[:_SAMPLE_ROWS] if len(row.cells) > 1]
    is_named = sheet.name.lower().endswith(SPREADSHEET_SUFFIXES) and names_labels(sheet)
    return is_named or sum(any(map(is_named_as_image, cells)) for cells in wide) > 1
