"""A folder or an archive: whether its labels come from tables, folders or file names."""

import posixpath
from collections.abc import Mapping
from dataclasses import replace

from pixelproof.data.labels.catalogue import Catalogue, Entry, Layout
from pixelproof.data.labels.file_names import evident_pattern, read_file_names
from pixelproof.data.labels.folders import read_folders
from pixelproof.data.labels.idx import idx_catalogue, is_idx, read_idx
from pixelproof.data.labels.locating import Locator
from pixelproof.data.labels.matching import part_of_path
from pixelproof.data.labels.reconciling import completed, reconciled
from pixelproof.data.labels.table_files import TableFiles, choose_tables, find_tables
from pixelproof.data.labels.tables import CLASS_NAME_FILES, read_tables
from pixelproof.data.names import folded, is_storage, left_out_note, part_named, some_of
from pixelproof.data.storage.formats import KNOWN_FORMATS
from pixelproof.data.storage.listing import Root, list_files
from pixelproof.data.storage.sources import ImageSource, problem_of
from pixelproof.errors import InputError

_WHY_UNLABELLED = {
    "folders": " outside the class folders",
    "table": " that no table lists",
    "file names": " with no label in the name",
}
_GOOD = ("good", "ok", "normal")


def read_container(root: Root, layout: Layout, *, unlabelled: bool) -> Catalogue:
    """With `unlabelled`, images that nothing labels are listed, and names are not guessed at."""
    listing = list_files(root)
    if any(map(is_idx, listing.others)) and layout.class_level is None:
        return idx_catalogue(read_idx(listing.others))
    locator = Locator(root, layout.channel_pattern, listing)
    if not listing.images and not any(path.lower().endswith(".parquet") for path in listing.others):
        held = f"; it holds {some_of(listing.others)}" if listing.others else ""
        raise InputError(
            f"There are no images in {root}{held}. "
            f"Give a folder with one folder a class, of {KNOWN_FORMATS} files."
        )
    catalogue, tables = _labelled(locator, layout, guessing=not unlabelled)
    listed = {entry.path for entry in catalogue.entries}
    rest = {path: source for path, source in locator.images.items() if path not in listed}
    masks = locator.masks.of_image
    entries = [
        replace(e, mask=e.mask or masks[e.path]) if e.path in masks else e
        for e in catalogue.entries
    ]
    if unlabelled:
        blank = dict.fromkeys(catalogue.columns, "")
        entries += [
            Entry(path=p, source=s, label=None, columns=blank, problem=problem_of(s))
            for p, s in rest.items()
        ]
    notes = [
        *_unlabelled_notes(
            {} if unlabelled else rest, _WHY_UNLABELLED.get(str(catalogue.labels_from), "")
        ),
        *_listing_notes(locator, {*tables, *listed}),
    ]
    return replace(catalogue, entries=tuple(entries), notes=(*catalogue.notes, *notes))


def _labelled(locator: Locator, layout: Layout, *, guessing: bool) -> tuple[Catalogue, list[str]]:
    """The images that have labels, and the tables that were considered."""
    images = locator.images
    if layout.label_pattern is not None:
        return read_file_names(images, layout.label_pattern), []
    if layout.class_level is not None:
        return read_folders(images, layout.class_level), []
    by_folders, doubt = Catalogue(entries=(), labels_from=None), None
    try:
        by_folders = (
            read_folders(images, None) if images and not layout.names_columns else by_folders
        )
    except InputError as error:
        doubt = error  # which a table settles
    classes = set(by_folders.labels)
    are_classes = len(classes) > 1 and not all(map(is_storage, classes))
    tables = find_tables(locator, everywhere=not are_classes)
    if len(classes) > 1:
        if guessing and not tables.sheets:
            _require_no_labels_in_names(by_folders)
        catalogue, more = completed(
            reconciled(by_folders, tables, locator, layout), locator, layout
        )
        return catalogue, tables.names + more
    if tables.names or layout.names_columns:
        return _by_tables(tables, locator, layout), tables.names
    if doubt:
        raise doubt
    # One folder is more often a wrapper than a class, unless it holds the good images.
    is_good = any(folded(name) in _GOOD for name in classes)
    if guessing and images and not is_good and (pattern := evident_pattern(images)):
        return read_file_names(images, pattern), []
    return by_folders, []


def _by_tables(tables: TableFiles, locator: Locator, layout: Layout) -> Catalogue:
    for fault in tables.faults.values():  # going on could silently drop a whole part
        raise fault
    if not (sheets := tables.sheets + tables.unmatched):
        raise InputError(
            "Columns were named, but no table in DATA lists its images. Give the table as DATA."
        )
    parts = [sheet for sheet in tables.unmatched if part_of_path(sheet.name)]
    return read_tables(
        choose_tables(tables.sheets + parts or sheets, locator, layout), locator, layout
    )


def _require_no_labels_in_names(by_folders: Catalogue) -> None:
    """As with cat.0.jpg and dog.0.jpg in part_1/ and part_2/, or in train/ beside new/."""
    classes = sorted(set(by_folders.labels))
    entries = [entry for entry in by_folders.entries if part_named(entry.label or "") == "train"]
    if all(map(is_storage, classes)):
        entries = list(by_folders.entries)
    elif len(classes) > 2 or not entries:
        return
    names = {posixpath.basename(entry.path) for entry in entries}
    spread = {(entry.label, posixpath.basename(entry.path)[:2]) for entry in entries}
    if len(spread) > len({entry.label for entry in entries}) and (
        pattern := evident_pattern(names)
    ):
        raise InputError(
            f"The labels could be the folders {some_of(classes)} (--class-level), or be in file "
            f"names such as {min(names)} (--label-pattern '{pattern}'). Give one of these options."
        )


def _unlabelled_notes(images: Mapping[str, ImageSource], why: str) -> list[str]:
    kinds = {
        "dead link": [path for path, source in images.items() if problem_of(source)],
        "unlabelled image": [path for path, source in images.items() if not problem_of(source)],
    }
    return [left_out_note(paths, kind, why) for kind, paths in kinds.items() if paths]


def _listing_notes(locator: Locator, used: set[str]) -> list[str]:
    listing = locator.listing
    others = (path for path in listing.others if posixpath.basename(path) not in CLASS_NAME_FILES)
    left_out = {
        "mask": [
            path for path in listing.images if path in locator.masks.paths and path not in used
        ],
        "non-image file": [path for path in others if path not in used],
        "looping link": sorted(listing.loops),
        "empty folder": sorted(listing.empty),
    }
    return [left_out_note(paths, what) for what, paths in left_out.items() if paths]
