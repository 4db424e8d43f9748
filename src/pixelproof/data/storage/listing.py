"""What a folder, a zip or an address holds, without the litter."""

import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pixelproof.data.limits import MAX_FILES
from pixelproof.data.names import natural_key
from pixelproof.data.storage.formats import HEAD_BYTES, IMAGE_SUFFIXES, VIDEO_SUFFIXES, format_of
from pixelproof.data.storage.remote import Address
from pixelproof.data.storage.sources import (
    FileSource,
    ImageSource,
    MissingSource,
    StoredFile,
    UnreadableImage,
    ZipSource,
)
from pixelproof.data.storage.zips import open_zip
from pixelproof.errors import InputError

Root = Path | Address  # a folder or a zip here, or a folder elsewhere
_Found = tuple[str, StoredFile | MissingSource]

_LITTER = frozenset(
    {"__macosx", "__pycache__", "thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r", "@eadir"}
    | {"$recycle.bin", "system volume information", "lost+found"}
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
    is_named = path.lower().endswith((*IMAGE_SUFFIXES, *VIDEO_SUFFIXES))
    try:
        return is_named or bool(format_of(file.read(HEAD_BYTES)))
    except UnreadableImage:
        return False


def _walk(root: Path, listing: Listing, skip_locked: bool) -> Iterator[_Found]:
    """Follow links, but none that leads back to a folder on the way down, or above one."""
    pending: list[tuple[str, tuple[Path, ...]]] = [("", (root.resolve(),))]
    seen = 0
    while pending:
        prefix, trail = pending.pop()
        if not (items := _scan(root / prefix, skip_locked)):
            listing.empty.append(prefix.rstrip("/"))
        for item in items:
            _require_few(seen := seen + 1, root)
            path = prefix + item.name
            if item.is_symlink() and not os.path.exists(item):  # noqa: PTH110 (never raises)
                yield path, MissingSource(item.path, "dead link")
            elif item.is_file():
                yield path, FileSource(item.path)
            elif item.is_dir():
                real = Path(item).resolve()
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


def _members(path: Path) -> Iterator[_Found]:
    archive = open_zip(path)
    _require_few(len(archive.infolist()), path)
    for member in archive.infolist():
        *folders, name = member.filename.replace("\\", "/").split("/")
        names = [folder for folder in folders if folder not in ("", ".")] + [name]
        if not name or any(map(is_litter, names)):
            continue
        inner = "/".join(names)
        if stat.S_ISLNK(member.external_attr >> 16):
            yield inner, MissingSource(f"{path}/{inner}", "a link inside a zip")
        else:
            yield inner, ZipSource(f"{path}/{inner}", archive, member)


def _objects(root: Address) -> Iterator[_Found]:
    for count, (path, file) in enumerate(root.files(), start=1):
        _require_few(count, root)
        names = path.split("/")
        if names[-1] and not any(map(is_litter, names)):  # some tools mark folders with objects
            yield path, file


def _require_few(count: int, root: Root) -> None:
    if count > MAX_FILES:
        raise InputError(
            f"{root} holds over {MAX_FILES:,} files and folders, which is the limit. "
            "Give the folder that holds only the images."
        )
