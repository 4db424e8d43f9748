"""A folder or a zip: whether its labels come from IDX files, from tables or from its folders."""

import posixpath
from contextlib import suppress
from dataclasses import replace

from pixelproof.data.images.channel_sets import join_channels
from pixelproof.data.labels.catalogue import Catalogue, Layout
from pixelproof.data.labels.columns import names_labels
from pixelproof.data.labels.folders import read_folders
from pixelproof.data.labels.idx import idx_catalogue, is_idx, read_idx
from pixelproof.data.labels.locating import Locator
from pixelproof.data.labels.sheets import TABLE_SUFFIXES, Row, read_rows
from pixelproof.data.labels.tables import read_tables
from pixelproof.data.names import folded, left_out_note, part_within, some_of
from pixelproof.data.storage.formats import KNOWN_FORMATS
from pixelproof.data.storage.listing import Listing, Root, list_files
from pixelproof.errors import InputError


def read_container(root: Root, layout: Layout) -> Catalogue:
    listing = list_files(root)
    if any(map(is_idx, listing.others)) and layout.class_level is None:
        return idx_catalogue(read_idx(listing.others))
    if not listing.images:
        held = f"; it holds {some_of(listing.others)}" if listing.others else ""
        raise InputError(
            f"There are no images in {root}{held}. "
            f"Give a folder with one folder a class, of {KNOWN_FORMATS} files."
        )
    tables = [] if layout.class_level is not None else _tables_in(listing)
    names_columns = bool(layout.path_column or layout.label_column or layout.split_column)
    if names_columns and not tables:
        raise InputError(
            f"Columns were named, but there is no table to read at the top of {root}. "
            "Give the table itself as DATA, without --class-level."
        )
    if names_columns:
        catalogue = _by_tables(root, listing, _sheets(listing, tables), layout)
    else:
        catalogue = _by_folders_or_tables(root, listing, tables, layout)
    return replace(catalogue, notes=(*catalogue.notes, *_listing_notes(listing, tables)))


def _tables_in(listing: Listing) -> list[str]:
    """Hugging Face's metadata files, or else the tables that lie at or above all the images."""
    tables = [path for path in listing.others if path.lower().endswith(TABLE_SUFFIXES)]
    if metadata := [path for path in tables if posixpath.basename(path).lower() == "metadata.csv"]:
        return metadata
    top = posixpath.commonpath([posixpath.dirname(path) for path in listing.images]) + "/"
    return [path for path in tables if top.startswith(path[: path.rfind("/") + 1])]


def _sheets(listing: Listing, tables: list[str]) -> dict[str, list[Row]]:
    """Of several tables, those that hold labels; they must be the parts of one set."""
    sheets = {path: read_rows(listing.others[path]) for path in tables}
    sheets = {path: rows for path, rows in sheets.items() if names_labels(rows)} or sheets
    sheets = {path: rows for path, rows in sheets.items() if part_within(path)} or sheets
    if len({posixpath.basename(path) for path in sheets if not part_within(path)}) > 1:
        raise InputError(
            f"There are several tables ({some_of(sheets)}). Give the one with the labels as DATA."
        )
    return sheets


def _by_folders_or_tables(
    root: Root, listing: Listing, tables: list[str], layout: Layout
) -> Catalogue:
    images = join_channels(listing.images, layout.channel_pattern)
    if not tables:
        return read_folders(images, layout.class_level)
    by_folders = by_tables = None
    with suppress(InputError):
        by_folders = read_folders(images, None)
    labelled = [path for path in tables if _holds_labels(listing, path)]
    if by_folders is None or (len(by_folders.classes) < 2 and labelled):
        return _by_tables(root, listing, _sheets(listing, tables), layout)
    problem = "Labels come from the folders"
    try:
        if labelled:
            by_tables = _by_tables(root, listing, _sheets(listing, labelled), layout)
    except InputError as error:
        problem = f"{error} {problem}"
    if by_tables and _table_wins(by_tables, by_folders, labelled):
        return by_tables
    note = f"{problem}, not from {some_of(tables)}. To use a table, give --label-column."
    return replace(by_folders, notes=(*by_folders.notes, note))


def _holds_labels(listing: Listing, path: str) -> bool:
    try:
        return names_labels(read_rows(listing.others[path]))
    except InputError:
        return False


def _table_wins(by_tables: Catalogue, by_folders: Catalogue, tables: list[str]) -> bool:
    """Where both give labels: a table that agrees adds its columns; a stale one is passed over."""

    def labels(catalogue: Catalogue) -> set[tuple[str, str]]:
        return {(e.path, folded(e.label)) for e in catalogue.entries if e.problem is None}

    listed, filed = labels(by_tables), labels(by_folders)
    agrees = listed <= filed and len(listed) >= 0.9 * len(filed)
    if agrees or tables[0].lower().endswith("metadata.csv"):
        return True
    if set(map(folded, by_tables.classes)) <= set(map(folded, by_folders.classes)):
        return False
    raise InputError(
        f"The folders name the classes {some_of(by_folders.classes)}, but {some_of(tables)} names "
        f"{some_of(by_tables.classes)}. To use the table, give it as DATA or name its column with "
        "--label-column. To use the folders, give --class-level."
    )


def _by_tables(
    root: Root, listing: Listing, sheets: dict[str, list[Row]], layout: Layout
) -> Catalogue:
    catalogue = read_tables(sheets, Locator(root, layout.channel_pattern, listing), layout)
    listed = {entry.path for entry in catalogue.entries}
    images = join_channels(listing.images, layout.channel_pattern)
    if not (unlisted := [path for path in images if path not in listed]):
        return catalogue
    note = left_out_note(unlisted, "image", " that no table lists")
    return replace(catalogue, notes=(*catalogue.notes, note))


def _listing_notes(listing: Listing, tables: list[str]) -> list[str]:
    left_out = {
        "non-image file": [path for path in listing.others if path not in tables],
        "looping link": sorted(listing.loops),
        "empty folder": sorted(listing.empty),
    }
    return [left_out_note(paths, what) for what, paths in left_out.items() if paths]
