"""Matching a table's rows with files, so that no row gets another row's image."""

import posixpath
from collections import Counter
from collections.abc import Collection, Sequence

from pixelproof.data.labels.catalogue import Entry
from pixelproof.data.labels.columns import Table
from pixelproof.data.labels.locating import Locator
from pixelproof.data.names import Part, folded, is_unlabelled, part_named, part_within, some_of
from pixelproof.errors import InputError

_MANY_ROWS = 3
_MANY_SHARE = 0.1


def match_rows(table: Table, locator: Locator, held: Collection[str]) -> dict[int, list[str]]:
    """The files that each row may mean. `held` are the paths of the table's embedded images."""
    base = posixpath.dirname(table.name)
    cells = {number: row[table.path] for number, row in table.rows.items()}
    found = {cell: [cell] if cell in held else locator.find(cell, base) for cell in cells.values()}
    guessed = {cell: locator.guess(cell, base) for cell, paths in found.items() if not paths}
    claims = Counter(path for paths in (found | guessed).values() for path in paths)
    found |= {cell: [p for p in paths if claims[p] == 1] for cell, paths in guessed.items()}
    if all(len(paths) < 2 for paths in found.values()):
        return {number: found[cell] for number, cell in cells.items()}
    # Names recur in several folders, so the rest of the row must tell which one is meant.
    home = part_of_path(table.name)
    are_shared = any(len(set(map(_part_of_file, paths)) - {None}) > 1 for paths in found.values())
    matches = {}
    for number, cell in cells.items():
        row, paths = table.rows[number], found[cell]
        part = home or (part_named(row[table.split]) if table.split else None)
        if are_shared and "/" not in cell.replace("\\", "/"):
            paths = _within(part, paths)
        hints = [row[column] for column in table.labels[:1] if len(table.labels) == 1]
        for hint in [*hints, *(each for each in row.values() if not each.isdecimal())]:
            paths = [path for path in paths if _has_folder(path, hint)] or paths
        matches[number] = paths
    return matches


def part_of_path(path: str) -> Part | None:
    """As in test.csv or test/metadata.csv."""
    return next((found[0] for found in map(part_within, path.split("/")[::-1]) if found), None)


def _part_of_file(path: str) -> Part | None:
    return part_of_path(posixpath.dirname(path))


def _within(part: Part | None, paths: Sequence[str]) -> list[str]:
    """Rows with no part are for training, and val rows are often cut from the train folder."""
    own = [path for path in paths if _part_of_file(path) in (part or "train", None)]
    return own or [path for path in paths if part == "val" and _part_of_file(path) == "train"]


def _has_folder(path: str, name: str) -> bool:
    return folded(name) in map(folded, path.split("/")[:-1])


def require_matched(entries: Sequence[Entry], table: Table, locator: Locator) -> None:
    """Where many rows find no file while many images have no row, the files are not just lost."""
    needed = [entry for entry in entries if entry.label is not None] or entries
    lost = [entry for entry in needed if entry.problem]
    is_all = len(lost) == len(needed)
    if not is_all and len(lost) < max(_MANY_ROWS, _MANY_SHARE * len(needed)):
        return
    listed = {entry.path for entry in entries}
    spare = [path for path in locator.images if path not in listed]
    if not is_all and not any(
        entry.part == "test" for entry in lost
    ):  # test images often have no row
        spare = [
            p
            for p in spare
            if _part_of_file(p) != "test" and not any(map(is_unlabelled, p.split("/")))
        ]
    if not is_all and len(spare) < max(_MANY_ROWS, len(lost) / 2):
        return
    rows = f"{len(lost):,} of {len(needed):,} rows of {table.name} find no file"
    rows += f" ({some_of(entry.path for entry in lost)}; the first: {lost[0].problem})"
    if spare:
        raise InputError(
            f"{rows}, while {len(spare):,} images have no row ({some_of(spare)}). Make the column "
            f"'{table.path}' match the files, or name another with --path-column. If those files "
            "are gone, delete their rows."
        )
    raise InputError(
        f"{rows}. Paths start from the table's folder, or in Python from the current one. If "
        f"'{table.path}' is the wrong column, use --path-column."
    )
