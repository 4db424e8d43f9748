"""The split that a set of boxes or masks comes with: in lists, in data.yaml or in folders."""

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pixelproof.data.labels.locating import Locator, normalised
from pixelproof.data.labels.pairing import stem_of
from pixelproof.data.labels.shapes.geometry import Page
from pixelproof.data.labels.shapes.naming import yolo_settings
from pixelproof.data.labels.sheets import table_text
from pixelproof.data.names import Part, part_named, part_of_path
from pixelproof.stats.wording import counted

PARTS: tuple[Part | None, ...] = (
    None,
    "train",
    "val",
    "test",
)  # an image in two is in the later one


def supplied_parts(
    pages: Sequence[Page], locator: Locator, *, are_masks: bool
) -> tuple[dict[str, Part], list[str]]:
    """A part for every image or for none, and notes."""
    images = [page.image for page in pages]
    for parts in (
        {page.image: page.part for page in pages if page.part},
        _from_settings(images, locator),
        _from_lists(images, _list_files(locator, are_masks=are_masks), locator),
        {image: part for image in images if (part := part_of_path(posixpath.dirname(image)))},
    ):
        rest = [image for image in images if image not in parts]
        whole = {image: part_of_path(posixpath.dirname(image)) or "train" for image in rest} | parts
        if parts and len(set(whole.values())) > 1:
            loose = sum(part_of_path(posixpath.dirname(image)) is None for image in rest)
            return whole, [
                f"Put {counted(loose, 'image')} with no split into train."
            ] if loose else []
    return {}, []


def _from_settings(images: Sequence[str], locator: Locator) -> dict[str, Part]:
    """Its paths hold on the machine where it was written, so only their ends are compared."""
    _, settings = yolo_settings(locator.listing.others)
    parts: dict[str, Part] = {}
    for part in filter(None, PARTS):
        stated: Any = settings.get(part) or []
        own = set()
        for place in map(str, stated if isinstance(stated, list) else [stated]):
            lists = _at_end(place, list(locator.listing.others))
            own |= set(_from_lists(images, dict.fromkeys(lists, part), locator))
            own |= set() if place.endswith(".txt") else set(_at_end(place, images, "/"))
        if not own <= parts.keys():  # val is often just the training folder again
            parts |= dict.fromkeys(own, part)
    return parts


def _at_end(place: str, paths: Sequence[str], after: str = "") -> list[str]:
    """The paths that hold the longest ending of `place`."""
    names = [name for name in normalised(place, "").split("/") if name.strip(".")]
    for start in range(max(len(names) - 1, 1)):
        ending = "/" + "/".join(names[start:]) + after
        if found := [path for path in paths if ending in f"/{path}"]:
            return found
    return []


def _list_files(locator: Locator, *, are_masks: bool) -> dict[str, Part]:
    """Such as train.txt. Pascal VOC has one set of them for boxes and one for masks."""
    lists = {
        path: part
        for path in locator.listing.others
        if path.lower().endswith((".txt", ".lst"))
        and (part := part_named(stem_of(path).removeprefix("autosplit_").removesuffix("_list")))
    }
    folder = "/segmentation/" if are_masks else "/main/"
    return {path: part for path, part in lists.items() if folder in path.lower()} or lists


def _from_lists(
    images: Sequence[str], lists: Mapping[str, Part], locator: Locator
) -> dict[str, Part]:
    parts: dict[str, Part] = {}
    wanted = set(images)
    for path, part in sorted(lists.items(), key=lambda pair: PARTS.index(pair[1])):
        parts |= dict.fromkeys(wanted.intersection(_listed(path, locator)), part)
    return parts


def _listed(path: str, locator: Locator) -> Iterator[str]:
    base = posixpath.dirname(path)
    for line in filter(str.strip, table_text(locator.listing.others[path]).splitlines()):
        first = line.split()[0]  # a mask's path or a flag may follow
        for cell in (line.strip(), first):
            found = locator.find(cell, base) or locator.guess(cell, base)
            if len(found) == 1:
                yield found[0]
                break
