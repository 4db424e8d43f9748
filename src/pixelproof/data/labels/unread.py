"""Folder names are not learned while a file that labels the same images goes unread."""

import posixpath
import re
from collections.abc import Collection, Mapping
from itertools import filterfalse

from pixelproof.data.labels.catalogue import Catalogue, Layout
from pixelproof.data.labels.locating import Locator
from pixelproof.data.labels.reconciling import (
    holds_predictions,
    or_folders,
    reconciled,
    suggests_labels,
)
from pixelproof.data.labels.table_files import NO_LABELS, TableFiles, find_tables
from pixelproof.data.names import natural_key
from pixelproof.data.storage.sources import StoredFile, UnreadableImage
from pixelproof.errors import InputError

_TEXT = (".json", ".jsonl", ".ndjson", ".xml", ".yaml", ".yml", ".csv", ".tsv", ".txt")
_OPAQUE = (".mat", ".xls", ".ods", ".numbers", ".pkl", ".pickle", ".h5", ".feather")
_OF_LABELS = re.compile(r"(?i)label|class|categor|annot|anno\b|\btags?\b|species|truth")
_WORD = re.compile(r"[\w.-]+")
_HEAD_BYTES = 2_000_000
_MOST_FILES = 60


def require_none_unread(by_folders: Catalogue, locator: Locator, considered: list[str]) -> None:
    """`considered` are the tables that were weighed against the folders already."""
    if not locator.listing.others:
        return
    classes = sorted(set(by_folders.labels), key=natural_key)
    everywhere = find_tables(locator, everywhere=True)
    deeper = [s for s in everywhere.sheets if s.name not in considered and suggests_labels(s)]
    for sheet in sorted(filterfalse(holds_predictions, deeper), key=lambda sheet: -len(sheet.rows)):
        try:
            chosen = reconciled(by_folders, TableFiles([sheet]), locator, Layout())
        except InputError:
            chosen = None
        if chosen is None or not set(classes) & set(chosen.labels):
            raise InputError(
                f"{sheet.name} lists these images, with other labels than their folders. To use "
                f"it, give that file as DATA. {or_folders(classes)}"
            )
    read = {sheet.name for sheet in everywhere.sheets}
    rest = {path: file for path, file in locator.listing.others.items() if path not in read}
    if path := _annotation_file(rest, by_folders, classes):
        fault = everywhere.faults.get(path) or (
            f"{path} seems to label these images, in a form that is not read. Give its labels as "
            "a table with a path and a label column; for boxes or polygons, give --task."
        )
        raise InputError(f"{fault} {or_folders(classes)}")


def _annotation_file(
    files: Mapping[str, StoredFile], by_folders: Catalogue, classes: Collection[str]
) -> str | None:
    """One that speaks of labels and of these images, but does not name their classes."""
    class_of = {_stem(entry.path): str(entry.label) for entry in by_folders.entries}
    names = {posixpath.basename(entry.path) for entry in by_folders.entries}
    names |= {stem for stem in class_of if not stem.isdecimal() and len(stem) > 4}
    paths = [path for path in files if not NO_LABELS.search(posixpath.basename(path))]
    for path in paths:
        if path.lower().endswith(_OPAQUE) and _OF_LABELS.search(_stem(path)):
            return path
    texts = [path for path in paths if path.lower().endswith(_TEXT)]
    sidecars = [path for path in texts if _stem(path) in class_of]
    documents = [path for path in texts if _stem(path) not in class_of]
    for path in (*documents[:_MOST_FILES], *sidecars[:3]):
        text = _text(files[path])
        if path in sidecars:
            own, lists_images = [class_of[_stem(path)]], 2 * len(sidecars) > len(class_of)
        else:
            listed = names.intersection(_WORD.findall(text))
            own, lists_images = list(classes), len(listed) >= min(len(class_of) / 2, 50)
        speaks_of_labels = _OF_LABELS.search(f"{posixpath.basename(path)} {text}")
        if lists_images and speaks_of_labels and not _names_class(text, own):
            return path
    return None


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


def _text(file: StoredFile) -> str:
    """Only its ASCII matters, so any encoding will do."""
    try:
        return file.read(_HEAD_BYTES).replace(b"\0", b"").decode(errors="replace")
    except UnreadableImage:
        return ""


def _names_class(text: str, classes: Collection[str]) -> bool:
    """As a label or a cell of its own, rather than in a path or as a place."""
    names = "|".join(map(re.escape, classes))
    before = r"(label|class|category|name)\w*[^\w/\\]{1,6}|[,;\t] ?"
    return re.search(rf"(?i)({before})({names})(?![\w/\\.])", text) is not None
