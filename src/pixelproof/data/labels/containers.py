"""A folder or an archive: whether its labels come from tables, folders or file names."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import replace

from pixelproof.data.labels.arrays import is_array_file, read_arrays
from pixelproof.data.labels.catalogue import Catalogue, Entry, Layout
from pixelproof.data.labels.file_names import evident_pattern, read_file_names
from pixelproof.data.labels.folders import read_folders
from pixelproof.data.labels.idx import idx_catalogue, is_idx, read_idx
from pixelproof.data.labels.locating import Locator
from pixelproof.data.labels.notation import Notation
from pixelproof.data.labels.reconciling import completed, or_folders, reconciled, suggests_labels
from pixelproof.data.labels.shapes.reading import read_shapes
from pixelproof.data.labels.table_files import TableFiles, choose_tables, find_tables
from pixelproof.data.labels.tables import CLASS_NAME_FILES, read_tables
from pixelproof.data.labels.unread import require_none_unread
from pixelproof.data.names import (
    GOOD_NAMES,
    folded,
    is_storage,
    left_out_note,
    names_defects,
    part_named,
    part_of_path,
    some_of,
)
from pixelproof.data.storage.formats import KNOWN_FORMATS
from pixelproof.data.storage.listing import Root, list_files
from pixelproof.data.storage.sources import ImageSource, problem_of
from pixelproof.errors import InputError
from pixelproof.stats.wording import counted

_WHY_UNLABELLED = {
    "folders": " outside the class folders",
    "table": " that no table lists",
    "file names": " with no label in the name",
}
_NOTHING = Catalogue(entries=(), labels_from=None)


def read_container(
    root: Root, layout: Layout, told: Notation | None, *, unlabelled: bool
) -> Catalogue:
    """With `unlabelled`, images that nothing labels are listed, and names are not guessed at."""
    listing = list_files(root)
    if any(map(is_idx, listing.others)) and layout.class_level is None:
        return idx_catalogue(read_idx(listing.others))
    if not listing.images and any(map(is_array_file, listing.others)):
        return read_arrays(listing.others)
    locator = Locator(root, layout.channel_pattern, listing)
    if not listing.images and not any(path.lower().endswith(".parquet") for path in listing.others):
        held = f"; it holds {some_of(listing.others)}" if listing.others else ""
        raise InputError(
            f"There are no images in {root}{held}. "
            f"Give a folder with one folder a class, of {KNOWN_FORMATS} files."
        )
    if shapes := read_shapes(locator, layout, told):
        return shapes
    catalogue, tables = _labelled(locator, layout, guessing=not unlabelled)
    if unlabelled and _is_one_folder(catalogue, locator):
        catalogue = _NOTHING
    listed = {entry.path for entry in catalogue.entries}
    rest = {path: source for path, source in locator.images.items() if path not in listed}
    masks, notes = locator.masks.of_image, _listing_notes(locator, {*tables, *listed})
    entries = [
        e if e.mask or e.path not in masks else replace(e, mask=masks[e.path])
        for e in catalogue.entries
    ]
    if unlabelled:
        blank = dict.fromkeys(catalogue.columns, "")
        for path, file in rest.items():
            entries.append(
                Entry(
                    path=path, source=file, annotation=None, columns=blank, problem=problem_of(file)
                )
            )
    elif catalogue.labels_from:
        notes = _unlabelled_notes(rest, _WHY_UNLABELLED[catalogue.labels_from]) + notes
    return replace(catalogue, entries=tuple(entries), notes=(*catalogue.notes, *notes))


def _is_one_folder(catalogue: Catalogue, locator: Locator) -> bool:
    """One folder round all the images, as a zip often has, labels nothing."""
    is_whole = catalogue.labels_from == "folders" and len(catalogue.entries) == len(locator.images)
    if not is_whole or len(set(catalogue.labels)) != 1:
        return False
    return not _is_good(catalogue) and not names_defects(catalogue.labels[0])


def _is_good(by_folders: Catalogue) -> bool:
    names = set(map(folded, set(by_folders.labels)))
    return len(names) == 1 and names <= set(GOOD_NAMES)


def _labelled(locator: Locator, layout: Layout, *, guessing: bool) -> tuple[Catalogue, list[str]]:
    """The images that have labels, and the tables that were considered."""
    images = locator.images
    if layout.label_pattern is not None:
        return read_file_names(images, layout.label_pattern), []
    if layout.class_level is not None:
        return read_folders(images, layout.class_level), []
    by_folders, doubt = _NOTHING, None
    try:
        if images and not layout.names_columns:
            by_folders = read_folders(images, None)
    except InputError as error:
        doubt = error  # which a table of labels settles
    classes = set(by_folders.labels)
    tables = find_tables(locator, everywhere=len(classes) < 2 or all(map(is_storage, classes)))
    if len(classes) > 1:
        if guessing and not tables.sheets:
            _require_no_labels_in_names(by_folders)
        catalogue, more = completed(reconciled(by_folders, tables, locator, layout), locator)
        if guessing and catalogue.labels_from == "folders":
            require_none_unread(catalogue, locator, [*tables.names, *more])
            catalogue = _with_storage_note(catalogue)
        return catalogue, tables.names + more
    is_suggested = any(map(suggests_labels, tables.sheets))
    if doubt and not is_suggested:
        raise doubt
    # One folder is more often a wrapper than a class, unless it holds the good images.
    if _is_good(by_folders) and not is_suggested:
        return by_folders, []
    if tables.names or layout.names_columns:
        return _by_tables(tables, locator, layout), tables.names
    if guessing and images and (pattern := evident_pattern(images)):
        return read_file_names(images, pattern), []
    if guessing and classes:
        _require_few_loose(by_folders, images)
        require_none_unread(by_folders, locator, [])
    return by_folders, []


def _require_few_loose(by_folders: Catalogue, images: Mapping[str, ImageSource]) -> None:
    """One class is taken as normal, which is wrong if it holds the defects beside loose images."""
    filed = {entry.path for entry in by_folders.entries}
    loose = [p for p in images if p not in filed and part_of_path(p) in (None, "train")]
    name = by_folders.labels[0]
    if len(loose) > len(filed) or (loose and names_defects(name)):
        raise InputError(
            f"{counted(len(loose), 'image')} lie beside the one class folder, {name}. If they are "
            "the good ones, use --task anomaly. Otherwise put them in class folders too."
        )


def _with_storage_note(by_folders: Catalogue) -> Catalogue:
    """Folders such as part_1 and part_2 seldom name classes."""
    classes = sorted(set(by_folders.labels))
    if not all(map(is_storage, classes)):
        return by_folders
    names = [posixpath.basename(entry.path) for entry in by_folders.entries]
    advice = (
        f"The folders {some_of(classes)} seem only to share out the files. If names such as "
        f"{names[0]} hold the labels, give --label-pattern"
    )
    if all(re.match(r"-?[\d.]+_.*_", name) for name in names):
        raise InputError(rf"{advice}, as in '^([\d.-]+)_'. {or_folders(classes)}")
    return replace(by_folders, notes=(*by_folders.notes, f"{advice}."))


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
    are_mixed = len(spread) > len({entry.label for entry in entries})  # as against a name a folder
    if are_mixed and (pattern := evident_pattern(names)):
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
    notes = [left_out_note(paths, what) for what, paths in left_out.items() if paths]
    if locator.masks.of_image and left_out["mask"]:
        notes[0] += " To learn from them, give --task segmentation."
    return notes
