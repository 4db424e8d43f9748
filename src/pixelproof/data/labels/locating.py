"""Finding the file that a table's cell means."""

import os
import posixpath
import re
from collections import defaultdict
from functools import cached_property
from itertools import dropwhile
from pathlib import Path
from urllib.parse import parse_qs, unquote

from pixelproof.data.images.channel_sets import join_channels, split_channel
from pixelproof.data.labels.masks import Masks, find_masks
from pixelproof.data.names import folded
from pixelproof.data.storage.formats import is_named_as_image
from pixelproof.data.storage.listing import Listing, Root, list_files
from pixelproof.data.storage.sources import FileSource, ImageSource, StoredFile

_ABSOLUTE = re.compile(r"/|[A-Za-z][A-Za-z0-9+]*:/")  # from the root, a drive or a protocol
_UPLOAD_HASH = re.compile(r"^[0-9a-f]{8}(-[0-9a-f]{4}){0,3}(-[0-9a-f]{12})?[-_]")
_WHOLE_NUMBER = re.compile(r"(\d+)([.,]0+)?")
_LONGEST_PATH = 4096


class Locator:
    """Looks below `root`. A folder is listed only if a cell is no plain path.

    With no `root` or `listing`, cells are paths as Python would open them, and nothing is searched.
    """

    def __init__(
        self, root: Root | None, channel_pattern: str | None, listing: Listing | None = None
    ) -> None:
        self._root = root
        self._pattern = channel_pattern
        self._listing = listing
        is_plain = channel_pattern is None and isinstance(root, Path) and root.is_dir()
        self._folder = Path(str(root)) if is_plain else None

    @cached_property
    def listing(self) -> Listing:
        if self._listing or self._root is None:
            return self._listing or Listing()
        return list_files(self._root, skip_locked=True)

    @cached_property
    def masks(self) -> Masks:
        return find_masks(self.listing.images)

    @cached_property
    def images(self) -> dict[str, ImageSource]:
        """All but the masks."""
        files = {p: file for p, file in self.listing.images.items() if p not in self.masks.paths}
        return join_channels(files, self._pattern)

    def find(self, cell: str, base: str = "") -> list[str]:
        """The files that `cell` names, for a table in the folder `base`."""
        if not cell.strip() or len(cell) > _LONGEST_PATH:
            return []
        if self._root is None and self._listing is None:
            return [cell] if os.path.isfile(cell) else []  # noqa: PTH113
        path = normalised(cell, base)
        if self._folder and self._is_plain_file(path):
            inside = Path(path).is_relative_to(self._folder)
            return [Path(path).relative_to(self._folder).as_posix() if inside else path]
        if base and "/" in cell and self._is_plain_file(normalised(cell, "")):
            return self.find(cell)  # from the top, though the table lies in a subfolder
        if path in self.images or path in self.masks.paths:
            return [path]
        return _preferring(base, self._by_ending(normalised(cell, "")))

    def guess(self, cell: str, base: str = "") -> list[str]:
        """The files that `cell` may mean once an export or a spreadsheet has changed it."""
        if not cell.strip() or len(cell) > _LONGEST_PATH:
            return []
        number = _WHOLE_NUMBER.fullmatch(cell)
        path, _, query = (number[1] if number else cell).partition("?")
        *above, name = normalised(unquote(parse_qs(query).get("d", [path])[0]), "").split("/")
        # Folders that are not here belong to the machine where the table was made.
        folders = list(dropwhile(lambda folder: folded(folder) not in self._folder_names, above))
        for each in dict.fromkeys([name, _UPLOAD_HASH.sub("", name) if above else name]):
            if found := self.find("/".join([*folders, each]), base):
                return found
            ending = folded("/".join(["", *folders]))
            alike = self._by_loose_name.get(_loose(each), [])
            if found := [p for p in alike if folded("/" + posixpath.dirname(p)).endswith(ending)]:
                return _preferring(base, found)
        return _preferring(base, self._by_number.get(number[1].lstrip("0"), [])) if number else []

    def source(self, path: str) -> ImageSource:
        """The image at a path that `find` gave."""
        if self._root is None and self._listing is None:
            return FileSource(path)
        if self._folder and self._is_plain_file(path):
            return FileSource(str(self._folder / path))
        return self.images.get(path) or self.listing.images[path]

    def other_file(self, path: str) -> StoredFile | None:
        if self._folder:
            return FileSource(str(self._folder / path)) if self._is_plain_file(path) else None
        return self.listing.others.get(path)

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
    def _folder_names(self) -> set[str]:
        folders = set(map(posixpath.dirname, self.images))
        return {folded(name) for folder in folders for name in folder.split("/") if name}

    @cached_property
    def _by_name(self) -> dict[str, list[tuple[str, str]]]:
        index = defaultdict(list)
        for path in self.images:
            whole = self._comparable(path)
            for spelling in {whole, posixpath.splitext(whole)[0]}:
                index[posixpath.basename(spelling)].append((spelling, path))
        return index

    @cached_property
    def _by_loose_name(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for path in self.images:
            index[_loose(posixpath.basename(self._comparable(path)))].append(path)
        return index

    @cached_property
    def _by_number(self) -> dict[str, list[str]]:
        """The files with one number in their name, such as IMG_0012.jpg."""
        index: dict[str, list[str]] = defaultdict(list)
        for name, paths in self._by_loose_name.items():
            if len(numbers := re.findall(r"\d+", name)) == 1:
                index[numbers[0].lstrip("0")] += paths
        return index


def normalised(cell: str, base: str) -> str:
    return posixpath.normpath(posixpath.join(base, cell.strip().replace("\\", "/")))


def _preferring(base: str, found: list[str]) -> list[str]:
    return [each for each in found if each.startswith(f"{base}/")] or found


def _loose(name: str) -> str:
    """
    >>> _loose("My shot (007).JPG"), _loose("my_shot_7.png")
    ('my shot 7', 'my shot 7')
    """
    stem = posixpath.splitext(name)[0] if is_named_as_image(name) else name
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<!\d)0+(?=\d)", "", folded(stem))))
