"""Class folders and tables side by side: which of them gives the labels."""

import posixpath
import re
from collections.abc import Collection, Mapping
from dataclasses import replace

from pixelproof.data.labels.catalogue import Catalogue, Entry, Layout
from pixelproof.data.labels.columns import UnclearLabels
from pixelproof.data.labels.headers import names_labels
from pixelproof.data.labels.locating import Locator
from pixelproof.data.labels.parts import parts_of
from pixelproof.data.labels.sheets import Sheet
from pixelproof.data.labels.table_files import TableFiles, choose_tables, find_tables, is_metadata
from pixelproof.data.labels.tables import read_tables
from pixelproof.data.names import (
    Part,
    folded,
    is_storage,
    natural_key,
    part_of_path,
    some_of,
    spelling_key,
    words,
)
from pixelproof.data.storage.listing import path_key
from pixelproof.errors import InputError

# In a table's name or header, these suggest labels, but not which column holds them.
_SUGGESTIVE = frozenset(
    ("label", "labels", "annotations", "truth", "classes", "species", "breed", "grade", "defect")
) | {"disease", "severity", "condition", "outcome", "result", "status", "quality", "verdict"}
_SUBJECT = re.compile(r"(patient|subject|case|study|site|camera|cam|session)[\W_]*\d+")
_NUMBERED_CLASS = re.compile(r"(class|grade|stage|level|type|label|category|c)?[\W_]*\d{1,3}")


def reconciled(
    by_folders: Catalogue, tables: TableFiles, locator: Locator, layout: Layout
) -> Catalogue:
    """A table that agrees adds its columns, a stale one is passed over, and a rival stops us."""
    classes = sorted(set(by_folders.labels), key=natural_key)
    are_storage = all(map(is_storage, classes))
    problem = next(map(str, tables.faults.values()), "")
    if sheets := tables.sheets or tables.unmatched:
        is_rival = are_storage or are_numbered(classes) or any(map(suggests_labels, sheets))
        try:
            sheets = choose_tables(sheets, locator, layout)
            known = () if are_storage else set(map(folded, classes))
            by_tables = read_tables(sheets, locator, layout, known)
        except InputError as error:
            if are_storage and isinstance(error, UnclearLabels) and error.amounts:
                raise
            if are_storage or (is_rival and isinstance(error, UnclearLabels)):
                raise InputError(f"{error} {or_folders(classes)}") from error
            if any(map(names_labels, sheets)):
                problem = str(error)
                if tables.sheets and not any(_has_cell_in(classes, sheet) for sheet in sheets):
                    raise InputError(f"{error} {or_folders(classes)}") from error
        else:
            if chosen := _chosen(by_tables, by_folders, sheets, is_rival=is_rival):
                return chosen
    elif problem and are_storage:
        raise InputError(f"{problem} {or_folders(classes)}")
    if not tables.names:
        return by_folders
    note = f"Labels come from the folders, not from {some_of(tables.names)}."
    note = f"{problem} {note} To use a table, give --label-column.".lstrip()
    return replace(by_folders, notes=(*by_folders.notes, note))


def _has_cell_in(classes: Collection[str], sheet: Sheet) -> bool:
    cells = {cell for row in sheet.rows for cell in row.cells}
    return not set(map(folded, classes)).isdisjoint(map(folded, cells))


def _chosen(
    by_tables: Catalogue, by_folders: Catalogue, sheets: list[Sheet], *, is_rival: bool
) -> Catalogue | None:
    filed = {entry.path: entry for entry in by_folders.entries}
    classes = sorted(set(by_folders.labels), key=natural_key)
    are_storage, is_named = all(map(is_storage, classes)), any(map(names_labels, sheets))
    if not (is_named or are_storage):
        by_tables = _named_by_folders(by_tables, filed)
    both = [e for e in by_tables.entries if e.path in filed and e.label is not None]
    has_split = len({entry.part for entry in by_tables.entries}) > 1
    agrees = all(spelling_key(str(e.label)) == spelling_key(str(filed[e.path].label)) for e in both)
    if agrees and len(both) >= (0.9 if is_named or has_split else 1) * len(filed):
        parts = {path: entry.part for path, entry in filed.items()}
        if has_split or len(set(parts.values())) < 2:
            return by_tables
        return replace(
            by_tables, entries=tuple(replace(e, part=parts.get(e.path)) for e in by_tables.entries)
        )
    is_plain = is_named or len(by_tables.label_columns) > 1 or by_tables.columns[0] == "1"
    are_places = are_storage or all(_SUBJECT.fullmatch(folded(name)) for name in classes)
    is_export = bool(sheets[0].label_column) or (is_named and is_metadata(sheets[0].name))
    if (are_places and is_plain) or is_export:
        return by_tables
    if set(map(folded, by_tables.labels)) <= set(map(folded, classes)):
        return None
    if is_rival or len(by_tables.label_columns) > 1:
        labels = some_of(sorted(set(by_tables.labels), key=natural_key))
        column = ",".join(by_tables.label_columns)
        raise InputError(
            f"The table {some_of(sheet.name for sheet in sheets)} gives the labels {labels}. "
            f"To use the table, give --label-column '{column}'. {or_folders(classes)}"
        )
    return None


def or_folders(classes: Collection[str]) -> str:
    return f"If the folders {some_of(classes)} are the classes, give --class-level instead."


def are_numbered(classes: Collection[str]) -> bool:
    """Such as site1 and site2, or dates, which say more often where images are than what."""
    if all(_NUMBERED_CLASS.fullmatch(folded(name)) for name in classes):
        return False
    return len({re.sub(r"\d+|(?<=[\W_])[a-z]$", "", folded(name)) for name in classes}) == 1


def suggests_labels(sheet: Sheet) -> bool:
    header = sheet.header or sheet.rows[0].cells
    text = " ".join([name := posixpath.basename(sheet.name), *header])
    return (
        names_labels(sheet)
        or part_of_path(name) is not None
        or not _SUGGESTIVE.isdisjoint(words(text))
    )


def _named_by_folders(by_tables: Catalogue, filed: dict[str, Entry]) -> Catalogue:
    """Where a list's class numbers and the folders match one to one, the folders name them."""
    pairs = {
        (e.label, filed[e.path].label) for e in by_tables.entries if e.path in filed and e.label
    }
    names: dict[str | None, str | None] = dict(pairs)
    is_one_to_one = len(pairs) == len(names) == len(set(names.values()))
    if not is_one_to_one or not all(
        label in names and label.isdecimal() for label in by_tables.labels
    ):
        return by_tables
    entries = tuple(
        replace(e, annotation=names.get(e.label, e.annotation)) for e in by_tables.entries
    )
    return replace(by_tables, entries=entries)


def completed(catalogue: Catalogue, locator: Locator) -> tuple[Catalogue, list[str]]:
    """Add a part that has a table instead of class folders, as val/ may, and name the tables."""
    filed = {entry.path for entry in catalogue.entries}
    if catalogue.labels_from != "folders" or len(filed) == len(locator.images):
        return catalogue, []
    loose = {p: part for p, part in parts_of(locator.images).items() if part and p not in filed}
    added: dict[str, Entry] = {}
    used = []
    for sheet in find_tables(locator, everywhere=True).sheets if loose else []:
        is_for_them = part_of_path(sheet.name) in (None, *set(loose.values()))
        if is_for_them and not holds_predictions(sheet):
            own = _labelled_by(sheet, loose, catalogue.labels, locator)
            added |= {entry.path: entry for entry in own}
            if own:
                used.append(sheet.name)
    if not added:
        return catalogue, []
    entries = sorted([*catalogue.entries, *added.values()], key=lambda entry: path_key(entry.path))
    how = f"{catalogue.how}, and by {some_of(used)}"
    notes = tuple(note for note in catalogue.notes if "Labels come from the folders" not in note)
    return replace(catalogue, entries=tuple(entries), how=how, notes=notes), used


def _labelled_by(
    sheet: Sheet, parts: Mapping[str, Part], labels: Collection[str], locator: Locator
) -> list[Entry]:
    """The images among `parts` to which the sheet gives one of these labels."""
    classes = {folded(label): label for label in set(labels)}
    try:
        listed = read_tables([sheet], locator, Layout(), classes).entries
    except InputError:
        return []
    own = [
        replace(entry, annotation=label, part=parts[entry.path], columns={})
        for entry in listed
        if entry.path in parts and (label := classes.get(folded(entry.label or "")))
    ]
    return own if len({entry.label for entry in own}) > 1 else []  # one for all is a placeholder


def holds_predictions(sheet: Sheet) -> bool:
    header = sheet.header or sheet.rows[0].cells
    return not {"probability", "confidence", "predicted"}.isdisjoint(map(folded, header))
