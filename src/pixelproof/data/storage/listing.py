"""What a folder, an archive or an address holds, without the litter."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pixelproof.data.limits import MAX_DEPTH, MAX_FILES
from pixelproof.data.names import natural_key
from pixelproof.data.storage.archives import members
from pixelproof.data.storage.formats import TABLE_SUFFIXES, is_named_as_image
from pixelproof.data.storage.remote import Address
from pixelproof.data.storage.sources import (
    FileSource,
    ImageSource,
    MissingSource,
    StoredFile,
)
from pixelproof.errors import InputError

Root = Path | Address  # a folder or an archive here, or a folder elsewhere
_Found = tuple[str, StoredFile | MissingSource]

_LITTER = frozenset(
    {"__macosx", "__pycache__", "thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r", "@eadir"}
    | {"$recycle.bin", "system volume information", "lost+found", "dicomdir"}
)


@dataclass
class Listing:
    """Files by their path below the root, with forward slashes."""

    images: dict[str, ImageSource] = field(default_factory=dict)  # in natural order
    others: dict[str, StoredFile] = field(default_factory=dict)
    loops: list[str] = field(default_factory=list)  # links that were not followed
    empty: list[str] = field(default_factory=list)  # folders


def list_files(root: Root, *, skip_locked: bool = False) -> Listing:
    listing = Listing()
    if isinstance(root, Address):
        found = _objects(root)
    else:
        found = _walk(root, listing, skip_locked) if root.is_dir() else _members(root)
    for path, file in sorted(found, key=lambda pair: path_key(pair[0])):
        if isinstance(file, MissingSource) or _is_image(path, file):
            listing.images[path] = file
        else:
            listing.others[path] = file
    return listing


def path_key(path: str) -> list[tuple[tuple[str | int, ...], str]]:
    return [natural_key(name) for name in path.split("/")]


def is_litter(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _LITTER  # ~$ is Office's lock file


def _is_image(path: str, file: StoredFile) -> bool:
    """A file named like an image counts as one, so that it is reported if it proves not to be."""
    return is_named_as_image(path) or (
        not path.lower().endswith(TABLE_SUFFIXES) and bool(file.format())
    )


def _walk(root: Path, listing: Listing, skip_locked: bool) -> Iterator[_Found]:
    """Follow links, but none that leads back to a folder on the way down, or above one."""
    pending: list[tuple[str, tuple[Path, ...]]] = [("", (root.resolve(),))]
    seen = 0
    while pending:
        prefix, trail = pending.pop()
        items = _scan(root / prefix, skip_locked)
        if not items:
            listing.empty.append(prefix.rstrip("/"))
        for item in items:
            path = prefix + item.name
            seen += 1
            _require_within_limits(seen, path, root)
            if item.is_symlink() and not os.path.exists(item):  # noqa: PTH110 (never raises)
                yield path, MissingSource(item.path, "dead link")
            elif item.is_file():
                yield path, FileSource(item.path)
            elif item.is_dir():
                real = Path(item).resolve() if item.is_symlink() else trail[-1] / item.name
                if any(folder.is_relative_to(real) for folder in trail):
                    listing.loops.append(path)
                else:
                    pending.append((f"{path}/", (*trail, real)))


def _scan(folder: Path, skip_locked: bool) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as items:
            return [item for item in items if not is_litter(item.name)]
    except OSError as error:
        if skip_locked:
            return []
        # Going on could silently drop a whole class.
        raise InputError(
            f"Cannot open the folder {folder}: {error.strerror}. Make it readable, or move it away."
        ) from error


def _members(archive: Path) -> Iterator[_Found]:
    for count, (stored, file) in enumerate(members(archive), start=1):
        names = [name for name in stored.replace("\\", "/").split("/") if name not in ("", ".")]
        path = "/".join(names)
        _require_within_limits(count, path, archive)
        if names and not any(map(is_litter, names)):
            yield path, file


def _objects(root: Address) -> Iterator[_Found]:
    for count, (path, file) in enumerate(root.files(), start=1):
        _require_within_limits(count, path, root)
        names = path.split("/")
        if names[-1] and not any(map(is_litter, names)):  # some tools mark folders with objects
            yield path, file


def _require_within_limits(count: int, path: str, root: Root) -> None:
    if path.count("/") > MAX_DEPTH:
        raise InputError(
            f"The folders in {root / path.partition('/')[0]} are nested over {MAX_DEPTH} deep, "
            "which is the limit. Move that folder away."
        )
    if count > MAX_FILES:
        raise InputError(
            f"{root} holds over {MAX_FILES:,} files and folders, which is the limit. "
            "Give the folder that holds only the images."
        )
