"""Labels from tables: one row an image, or one row for each of its labels."""

import posixpath
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from pixelproof.data.labels.annotations import text_of
from pixelproof.data.labels.catalogue import Catalogue, Entry, Layout
from pixelproof.data.labels.cells import (
    Labels,
    labels_in,
    names_in,
    numbers_in,
    uncertain_cells,
    with_class_names,
)
from pixelproof.data.labels.columns import Table, understand
from pixelproof.data.labels.headers import BOX, has_annotators, matching
from pixelproof.data.labels.locating import Locator, normalised
from pixelproof.data.labels.matching import match_rows, require_matched
from pixelproof.data.labels.repeats import one_entry_a_file
from pixelproof.data.labels.sheets import SPREADSHEET_SUFFIXES, Sheet, table_text
from pixelproof.data.names import Part, cleaned, folded, part_named, part_of_path, some_of, tidied
from pixelproof.data.storage.listing import path_key
from pixelproof.data.storage.remote import without_credentials
from pixelproof.data.storage.sources import ImageSource, MissingSource, problem_of
from pixelproof.errors import InputError
from pixelproof.stats.wording import counted

CLASS_NAME_FILES = (
    *("classes.txt", "labels.txt", "class_names.txt", "classnames.txt", "label_names.txt"),
    *("names.txt", "categories.txt", "synsets.txt", "classes.names", "obj.names"),
)


def understood(
    sheet: Sheet, locator: Locator, layout: Layout, known: Collection[str] | None = ()
) -> Table:
    base = posixpath.dirname(sheet.name)

    def find(cell: str) -> list[str]:
        if cell in sheet.images:
            return [cell]
        return locator.find(cell, base) or locator.guess(cell, base)

    return understand(sheet, layout, find, known)


def read_tables(
    sheets: Sequence[Sheet], locator: Locator, layout: Layout, known: Collection[str] | None = ()
) -> Catalogue:
    """Read sheets as one catalogue. `known` are labels by which their column can be recognised."""
    tables = [understood(sheet, locator, layout, known) for sheet in sheets]
    labels = _labels(tables, locator)
    entries: list[Entry] = []
    match_notes = []
    for sheet, table, own in zip(sheets, tables, labels, strict=True):
        matches = match_rows(table, locator, sheet.images)
        part = part_of_path(table.name) if len(tables) > 1 else None
        entries += _entries(sheet, table, matches.files, own, locator, part)
        match_notes += matches.notes
        if not table.has_amounts and (count := uncertain_cells(table.rows, table.labels)):
            match_notes.append(
                f"Read -1 (uncertain) as absent, in {counted(count, 'cell')} of {table.name}."
            )
    require_matched(entries, tables[0], locator)
    entries, model_notes = _without_model_labels(entries, tables)
    entries, part_notes = _settle_parts(entries, has_column=any(table.split for table in tables))
    columns = tuple(dict.fromkeys(column for table in tables for column in table.header))
    if matching(BOX, columns) and len({entry.path for entry in entries}) < len(entries):
        raise InputError(
            f"{tables[0].name} has a row for each box, so it gives no label to a whole image. "
            "Use --task detection, or give a table with one row an image."
        )
    entries, repeat_notes = one_entry_a_file(entries, has_annotators(columns))
    if any(len(table.header) < len(columns) for table in tables):
        entries = [replace(e, columns={c: e.columns.get(c, "") for c in columns}) for e in entries]
    named = some_of(f"'{column}'" for column in tables[0].labels)
    how = f"named by the {'columns' if len(tables[0].labels) > 1 else 'column'} {named}"
    return Catalogue(
        entries=tuple(sorted(entries, key=lambda entry: path_key(entry.path))),
        labels_from="table",
        how=f"{how} of {some_of(table.name for table in tables)}",
        notes=(*match_notes, *model_notes, *part_notes, *repeat_notes),
        columns=columns,
        label_columns=tuple(dict.fromkeys(column for table in tables for column in table.labels)),
        group_column=tables[0].group,
    )


def _labels(tables: Sequence[Table], locator: Locator) -> list[Labels]:
    """Lists of "path number" get their class names from a file beside them."""
    if any(table.has_amounts for table in tables):
        return [numbers_in(table.rows, table.labels) for table in tables]
    labels = [labels_in(table.name, table.rows, table.labels, table.flags) for table in tables]
    folders = (posixpath.dirname(tables[0].name), "")
    paths = (posixpath.join(folder, name) for folder in folders for name in CLASS_NAME_FILES)
    files = (locator.other_file(path) for path in paths if all(t.name != path for t in tables))
    is_spreadsheet = tables[0].name.lower().endswith(SPREADSHEET_SUFFIXES)
    if is_spreadsheet or not (file := next(filter(None, files), None)):
        return labels
    lines = [line.strip() for line in table_text(file).splitlines() if line.strip()]
    used = {label for own in labels for each in own.values() for label in names_in(each)}
    first = int(str(len(lines)) in used and "0" not in used)
    named = [with_class_names(own, lines, first) for own in labels]
    return labels if any(new is old for new, old in zip(named, labels, strict=True)) else named


def _entries(
    sheet: Sheet,
    table: Table,
    files: Mapping[int, list[str]],
    labels: Labels,
    locator: Locator,
    part: Part | None,
) -> list[Entry]:
    base = posixpath.dirname(table.name)

    def source_at(path: str) -> ImageSource:
        return sheet.images.get(path) or locator.source(path)

    def mask_at(cell: str) -> ImageSource | None:
        found = [cell] if cell in sheet.images else locator.find(cell, base)
        return source_at(found[0]) if len(found) == 1 else None

    entries = []
    for number, found in files.items():
        row, label = table.rows[number], labels[number]
        if label is None and not row[table.path]:  # such as a line of units
            continue
        source = source_at(found[0]) if len(found) == 1 else _missing(table, number, found)
        path = found[0] if len(found) == 1 else source.name
        entry = Entry(
            path=without_credentials(path),
            source=source,
            annotation=label,
            part=stated_part(table, number) or part,
            subfolder=_folder_below(text_of(label or ""), path),
            columns=row,
            mask=mask_at(row[table.mask]) if table.mask else None,
            problem=problem_of(source),
        )
        entries.append(entry)
    return entries


def _missing(table: Table, number: int, found: Sequence[str]) -> MissingSource:
    if not (cell := without_credentials(table.rows[number][table.path])):
        return MissingSource(f"{table.name}, row {number}", "no path in the table")
    reason = f"could be {some_of(found)}" if found else "listed in the table, but missing"
    return MissingSource(normalised(cell, posixpath.dirname(table.name)), reason)


def stated_part(table: Table, number: int) -> Part | None:
    cell = cleaned(table.rows[number][table.split]) if table.split else ""
    if cell and part_named(cell) is None:
        raise InputError(
            f"Row {number} of {table.name} has '{cell}' in the column '{table.split}'. "
            "Write train, val or test there; or rename the column, if it is not a split."
        )
    return part_named(cell)


def _folder_below(label: str, path: str) -> str | None:
    pairs = pairwise(filter(None, path.split("/")[:-1]))
    return next((tidied(below) for folder, below in pairs if folded(folder) == folded(label)), None)


def _without_model_labels(
    entries: list[Entry], tables: Sequence[Table]
) -> tuple[list[Entry], list[str]]:
    """The explorer marks the labels that a model filled in, which must not pass for the truth."""
    columns = {c for table in tables for c in table.header if folded(c) == "labelled_by"}
    guessed = [
        e.label is not None and any(folded(e.columns.get(c, "")) == "model" for c in columns)
        for e in entries
    ]
    if not any(guessed):
        return entries, []
    kept = [
        replace(e, annotation=None) if is_guess else e
        for e, is_guess in zip(entries, guessed, strict=True)
    ]
    return kept, [f"Read {counted(sum(guessed), 'row')} that a model labelled as unlabelled."]


def _settle_parts(entries: list[Entry], *, has_column: bool) -> tuple[list[Entry], list[str]]:
    """Give every entry a part, or none. With no split column, train and test folders count."""
    usable = [entry for entry in entries if entry.problem is None and entry.label is not None]
    if not has_column and not any(entry.part for entry in entries):
        parts = set(map(_part_of_folders, usable))
        if None in parts or len(parts) < 2:
            return entries, []
        return [replace(entry, part=_part_of_folders(entry)) for entry in entries], []
    blank = sum(entry.part is None for entry in usable)
    if not blank or not any(entry.part for entry in entries):
        return entries, []
    filled = [replace(entry, part=entry.part or "train") for entry in entries]
    return filled, [f"Put {counted(blank, 'row')} with no split into train."]


def _part_of_folders(entry: Entry) -> Part | None:
    folders = (n for n in entry.path.split("/")[:-1] if folded(n) != folded(entry.label or ""))
    return next(filter(None, map(part_named, folders)), None)
