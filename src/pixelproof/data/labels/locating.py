"""Finding the file that a table's cell means."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection
from functools import cached_property
from pathlib import Path

from pixelproof.data.images.channel_sets import join_channels, split_channel
from pixelproof.data.names import folded, part_named
from pixelproof.data.storage.listing import Listing, Root, list_files
from pixelproof.data.storage.sources import FileSource, ImageSource

_ABSOLUTE = re.compile(r"/|[A-Za-z][A-Za-z0-9+]*:/")  # from the root, a drive or a protocol


class Locator:
    """Looks below `root`, a folder or a zip. A folder is listed only if a cell is no plain path."""

    def __init__(self, root: Root, channel_pattern: str | None, listing: Listing | None = None):
        self._root = root
        self._pattern = channel_pattern
        self._listing = listing
        is_plain = channel_pattern is None and isinstance(root, Path) and root.is_dir()
        self._folder = Path(str(root)) if is_plain else None

    def find(self, cell: str, base: str = "", hints: Collection[str] = ()) -> list[str]:
        """The files that `cell` may mean, for a table in the folder `base`.

        `hints` are the row's label and part, which tell apart files of one name.
        """
        if not cell.strip():
            return []
        path = normalised(cell, base)
        if self._folder and self._is_plain_file(path):
            inside = Path(path).is_relative_to(self._folder)
            return [Path(path).relative_to(self._folder).as_posix() if inside else path]
        if path in self._images:
            return [path]
        found = self._by_ending(normalised(cell, ""))
        if base:
            found = [each for each in found if each.startswith(f"{base}/")] or found
        for hint in hints:
            if len(found) > 1:
                found = [each for each in found if _has_folder(each, hint)] or found
        return found

    def source(self, path: str) -> ImageSource:
        """The image at a path that `find` gave."""
        if self._is_plain_file(path):
            return FileSource(str(self._root / path))
        return self._images[path]

    def _is_plain_file(self, path: str) -> bool:
        # Unlike Path.is_file, this does not raise on a cell that is too long to be a name.
        return self._folder is not None and os.path.isfile(self._folder / path)  # noqa: PTH113

    def _by_ending(self, path: str) -> list[str]:
        """Match in any case, with or without the suffix and the folders above."""
        wanted = self._comparable(path)
        is_absolute = _ABSOLUTE.match(path)  # perhaps from another machine
        return [
            found
            for spelling, found in self._by_name.get(posixpath.basename(wanted), [])
            if spelling.endswith(wanted) or (is_absolute and wanted.endswith(spelling))
        ]

    def _comparable(self, path: str) -> str:
        return "/" + folded(split_channel(path, self._pattern)[0] if self._pattern else path)

    @cached_property
    def _images(self) -> dict[str, ImageSource]:
        listing = self._listing or list_files(self._root, skip_locked=True)
        return join_channels(listing.images, self._pattern)

    @cached_property
    def _by_name(self) -> dict[str, list[tuple[str, str]]]:
        index = defaultdict(list)
        for path in self._images:
            whole = self._comparable(path)
            for spelling in {whole, posixpath.splitext(whole)[0]}:
                index[posixpath.basename(spelling)].append((spelling, path))
        return index


def normalised(cell: str, base: str) -> str:
    return posixpath.normpath(posixpath.join(base, cell.strip().replace("\\", "/")))


def _has_folder(path: str, name: str) -> bool:
    folders = path.split("/")[:-1]
    return any(folded(name) in (folded(folder), part_named(folder)) for folder in folders)
