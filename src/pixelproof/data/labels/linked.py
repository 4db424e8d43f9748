"""A table that gives each image a part and a group, and points to the DATA that has its shapes.

`split` writes one for masks and objects, which fit in no cell.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace

from pixelproof.data.labels.annotations import Kind
from pixelproof.data.labels.catalogue import Catalogue
from pixelproof.data.names import part_named, some_of
from pixelproof.errors import InputError

LINKS: dict[str, Kind] = {"masks_from": "masks", "objects_from": "objects"}
PATH_THERE = "path_there"
_OWN = ("group", "part")


def link_in(header: Collection[str]) -> str | None:
    is_whole = {PATH_THERE, *_OWN} <= set(header)
    return next((column for column in LINKS if is_whole and column in header), None)


def read_linked(
    rows: Sequence[Mapping[str, str]], link: str, read: Callable[[str, Kind], Catalogue]
) -> Catalogue:
    places = {row[link] for row in rows}
    if len(places) != 1:
        raise InputError(f"The column '{link}' must name the same DATA in every row. Correct it.")
    (place,) = places
    whole, by_path = read(place, LINKS[link]), {row[PATH_THERE]: row for row in rows}
    if lost := by_path.keys() - {entry.path for entry in whole.entries}:
        raise InputError(f"{place} no longer holds {some_of(sorted(lost))}. Split it again.")
    if strange := {row["part"] for row in rows if not part_named(row["part"])}:
        raise InputError(f"The column 'part' has '{min(strange)}'. Write train or test there.")
    entries = (
        replace(entry, part=part_named(row["part"]), columns={"group": row["group"]})
        for entry in whole.entries
        if (row := by_path.get(entry.path))
    )
    return replace(whole, entries=tuple(entries), columns=("group",), group_column="group")
