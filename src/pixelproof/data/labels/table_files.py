"""Which of the files in a folder or an archive are its tables of labels."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

from pixelproof.data.labels.catalogue import Layout
from pixelproof.data.labels.columns import UnclearLabels, names_labels
from pixelproof.data.labels.locating import Locator
from pixelproof.data.labels.matching import part_of_path
from pixelproof.data.labels.records import read_sheet
from pixelproof.data.labels.sheets import SPREADSHEET_SUFFIXES, Sheet
from pixelproof.data.labels.tables import CLASS_NAME_FILES, understood
from pixelproof.data.names import some_of
from pixelproof.data.storage.formats import TABLE_SUFFIXES
from pixelproof.errors import InputError

_NO_LABELS = re.compile(r"(?i)submission|predict|readme|licen[cs]e|corrections")
_MOST_IN_A_FOLDER = 30  # more are notes on single images, such as YOLO's boxes
_SAMPLE_ROWS = 30


@dataclass
class TableFiles:
    """Tables that list some of the images, and the faults of those that were meant to."""

    sheets: list[Sheet] = field(default_factory=list)
    unmatched: list[Sheet] = field(default_factory=list)  # with labels, but with no file found
    faults: dict[str, InputError] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        return [*(sheet.name for sheet in self.sheets + self.unmatched), *self.faults]


def find_tables(locator: Locator, *, everywhere: bool) -> TableFiles:
    """Without `everywhere`: metadata files, and the tables that lie at or above all the images."""
    found = TableFiles()
    paths, top = _candidates(locator)
    for path in paths if everywhere else top:
        is_meant = path in top and (
            is_metadata(path) or path.lower().endswith((*SPREADSHEET_SUFFIXES, ".parquet"))
        )
        try:
            sheet = read_sheet(path, locator.listing.others[path])
        except InputError as error:
            if (
                is_meant
                or (part_of_path(posixpath.basename(path)) and path in top)
                or _is_shard(path)
            ):
                found.faults[path] = error
            continue
        if _lists_images(sheet, locator):
            found.sheets.append(sheet)
        elif is_meant and names_labels(sheet):
            found.unmatched.append(sheet)
    return found


def is_metadata(path: str) -> bool:
    """Hugging Face's name for a table of labels."""
    return posixpath.basename(path).lower() in (
        "metadata.csv",
        "metadata.jsonl",
        "metadata.parquet",
    )


def choose_tables(sheets: list[Sheet], locator: Locator, layout: Layout) -> list[Sheet]:
    """Of several tables, those that hold the labels; they must be the parts of one set."""
    if len(sheets) > 1:
        ranks = [_rank(sheet, locator, layout) for sheet in sheets]
        sheets = [sheet for sheet, rank in zip(sheets, ranks, strict=True) if rank == max(ranks)]
    sheets = [sheet for sheet in sheets if is_metadata(sheet.name)] or sheets
    if any(part_of_path(sheet.name) == "train" for sheet in sheets):
        sheets = [sheet for sheet in sheets if part_of_path(sheet.name)]
    for part in (None, "val", "test"):
        rivals = [
            sheet.name for sheet in sheets if part_of_path(sheet.name) == part and not sheet.images
        ]
        if len(set(map(posixpath.basename, rivals))) > 1:
            raise InputError(
                f"There are several tables ({some_of(rivals)}). Give the one with the labels as "
                "DATA, or move the others away."
            )
    return sorted(sheets, key=lambda sheet: part_of_path(sheet.name) not in ("train", None))


def _rank(sheet: Sheet, locator: Locator, layout: Layout) -> int:
    """How surely it holds labels. A test table often has all columns but that one."""
    if layout.label_column is None and names_labels(sheet):
        return 2
    try:
        labels = understood(sheet, locator, layout).labels
    except UnclearLabels:
        return 1
    except InputError:
        return 0
    return min(len(labels), 2)


def _is_shard(path: str) -> bool:
    return path.lower().endswith(".parquet")


def _candidates(locator: Locator) -> tuple[list[str], Collection[str]]:
    """The files that may be tables, and those of them that lie at the top."""
    stems = {posixpath.splitext(posixpath.basename(path))[0] for path in locator.images}
    paths = [
        path
        for path in locator.listing.others
        if path.lower().endswith(TABLE_SUFFIXES)
        and not _NO_LABELS.search(name := posixpath.basename(path))
        and (
            name.lower().endswith(SPREADSHEET_SUFFIXES) or posixpath.splitext(name)[0] not in stems
        )
    ]
    crowds = Counter(map(posixpath.dirname, paths))
    paths = [p for p in paths if crowds[posixpath.dirname(p)] <= _MOST_IN_A_FOLDER or _is_shard(p)]
    shared = (
        posixpath.commonpath({posixpath.dirname(path) for path in locator.images} or {""}) + "/"
    )
    top = [p for p in paths if is_metadata(p) or shared.startswith(p[: p.rfind("/") + 1])]
    return paths, top


def _lists_images(sheet: Sheet, locator: Locator) -> bool:
    """Whether rows name images, beside some other value."""
    base = posixpath.dirname(sheet.name)
    rows = sheet.rows[:: 1 + len(sheet.rows) // _SAMPLE_ROWS]
    wide = [row for row in rows if len(row.cells) > 1]
    if (
        posixpath.basename(sheet.name) in CLASS_NAME_FILES
        and len(sheet.rows) < len(locator.images) / 2
    ):
        return False  # as in "1 bee", where 1 is no image
    found = sum(
        any(locator.find(cell, base) or locator.guess(cell, base) for cell in row.cells)
        for row in wide
    )
    return bool(sheet.images) or found > len(rows) / 5
