"""Labels from tables: one row an image."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

from pixelproof.data.labels.catalogue import Catalogue, Entry, Layout
from pixelproof.data.labels.classes import catalogue_of
from pixelproof.data.labels.columns import Table, understand
from pixelproof.data.labels.locating import Locator, normalised
from pixelproof.data.labels.sheets import Row
from pixelproof.data.names import Part, folded, part_named, part_within, some_of, tidied
from pixelproof.data.storage.listing import path_key
from pixelproof.data.storage.sources import MissingSource
from pixelproof.errors import InputError
from pixelproof.stats.wording import counted

_ONE_LABEL_ONLY = "Several labels an image are not supported"


def read_tables(sheets: Mapping[str, Sequence[Row]], locator: Locator, layout: Layout) -> Catalogue:
    """Read tables, given by their path below the locator's root, as one catalogue."""
    tables = [
        understand(name, rows, layout, partial(locator.find, base=posixpath.dirname(name)))
        for name, rows in sheets.items()
    ]
    entries = [
        _entry(table, number, locator, is_alone=len(tables) == 1)
        for table in tables
        for number in table.rows
    ]
    _require_some_usable(entries, tables[0])
    entries, notes = _settle_parts(entries, has_column=any(table.split for table in tables))
    entries = sorted(_without_repeats(entries), key=lambda entry: path_key(entry.path))
    how = f"named by the column '{tables[0].label}' of {some_of(sheets)}"
    catalogue = catalogue_of(entries, how=how, notes=notes, typed=True)
    return replace(
        catalogue,
        notes=(*catalogue.notes, *_conflict_notes(catalogue), *_list_notes(catalogue.classes)),
        columns=tuple(dict.fromkeys(column for table in tables for column in table.header)),
        group_column=tables[0].group,
    )


def _entry(table: Table, number: int, locator: Locator, *, is_alone: bool) -> Entry:
    row, base = table.rows[number], posixpath.dirname(table.name)
    cell, label = row[table.path], row[table.label]
    part = _stated_part(table, number) or (None if is_alone else _part_of_table(table.name))
    found = locator.find(cell, base, hints=[part or "", label])
    if len(found) == 1:
        path, source = found[0], locator.source(found[0])
    else:
        path = normalised(cell, base) if cell else f"{table.name}, row {number}"
        missing = "listed in the table, but missing" if cell else "no path in the table"
        source = MissingSource(path, f"could be {some_of(found)}" if found else missing)
    problem = source.reason if isinstance(source, MissingSource) else None
    return Entry(
        path=path,
        source=source,
        label=label,
        part=part,
        subfolder=_folder_below(label, path),
        columns=row,
        problem=problem or (None if label else "no label"),
    )


def _stated_part(table: Table, number: int) -> Part | None:
    cell = table.rows[number][table.split] if table.split else ""
    if cell and part_named(cell) is None:
        raise InputError(
            f"Row {number} of {table.name} has '{cell}' in the column '{table.split}'. "
            "Write train, val or test there; or rename the column, if it is not a split."
        )
    return part_named(cell)


def _part_of_table(name: str) -> Part | None:
    """As in test.csv or test/metadata.csv."""
    return next((found[0] for found in map(part_within, name.split("/")[::-1]) if found), None)


def _folder_below(label: str, path: str) -> str | None:
    pairs = pairwise(path.split("/")[:-1])
    return next((tidied(below) for folder, below in pairs if folded(folder) == folded(label)), None)


def _require_some_usable(entries: Sequence[Entry], table: Table) -> None:
    if all(entry.problem for entry in entries):
        raise InputError(
            f"No row of {table.name} gives both an image and a label ({entries[0].path}: "
            f"{entries[0].problem}). Paths start from the table's folder. If '{table.path}' and "
            f"'{table.label}' are the wrong columns, use --path-column and --label-column."
        )


def _settle_parts(entries: list[Entry], *, has_column: bool) -> tuple[list[Entry], list[str]]:
    """Give every entry a part, or none. With no split column, train and test folders count."""
    if not has_column and not any(entry.part for entry in entries):
        by_folder = [replace(entry, part=_part_of_folders(entry)) for entry in entries]
        parts = {entry.part for entry in by_folder if entry.problem is None}
        return by_folder if None not in parts and len(parts) > 1 else entries, []
    blank = sum(entry.part is None and entry.problem is None for entry in entries)
    if not blank or not any(entry.part for entry in entries):
        return entries, []
    filled = [replace(entry, part=entry.part or "train") for entry in entries]
    return filled, [f"Put {counted(blank, 'row')} with no split into train."]


def _part_of_folders(entry: Entry) -> Part | None:
    folders = (name for name in entry.path.split("/")[:-1] if folded(name) != folded(entry.label))
    return next(filter(None, map(part_named, folders)), None)


def _without_repeats(entries: Sequence[Entry]) -> Iterable[Entry]:
    """A row given twice counts once. In two parts it stays in the held-out one."""
    labelled = {entry.path for entry in entries if entry.label}
    ranked = sorted(entries, key=lambda entry: (entry.part == "test", entry.part == "val"))
    kept = (entry for entry in ranked if entry.label or entry.path not in labelled)
    return {(entry.path, folded(entry.label)): entry for entry in kept}.values()


def _conflict_notes(catalogue: Catalogue) -> list[str]:
    listings = Counter(entry.path for entry in catalogue.entries if entry.problem is None)
    conflicts = [path for path, count in listings.items() if count > 1]
    if not conflicts:
        return []
    found = f"The table lists {counted(len(conflicts), 'file')} under more than one label"
    message = f"{found}: {some_of(conflicts)}. {_ONE_LABEL_ONLY}; keep one row for each."
    if len(conflicts) > len(listings) / 2:
        raise InputError(message)
    return [message]


def _list_notes(classes: Sequence[str]) -> list[str]:
    """Notice labels such as `cat;dog`, where cat and dog are classes themselves."""
    known = set(map(folded, classes))
    pieces = {name: re.split(r"[;,|]", name) for name in classes}
    lists = [f"'{n}'" for n, p in pieces.items() if len(p) > 1 and known >= set(map(folded, p))]
    if not lists:
        return []
    return [f"{_ONE_LABEL_ONLY}, so each of these is a class of its own: {some_of(lists)}."]
