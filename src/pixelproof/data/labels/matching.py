"""Matching a table's rows with files, so that no row gets another row's image."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from pixelproof.data.labels.catalogue import Entry
from pixelproof.data.labels.columns import Table
from pixelproof.data.labels.locating import Locator, normalised
from pixelproof.data.names import Part, folded, is_unlabelled, part_named, part_of_path, some_of
from pixelproof.data.storage.remote import without_credentials
from pixelproof.errors import InputError
from pixelproof.stats.wording import counted

_Found = Mapping[str, list[str]]  # the files that each cell may mean

_MANY_ROWS = 3
_MANY_SHARE = 0.1


@dataclass(frozen=True)
class Matches:
    files: dict[int, list[str]]  # that each row may mean
    notes: list[str]


def match_rows(table: Table, locator: Locator, held: Collection[str]) -> Matches:
    """`held` are the paths of the table's embedded images."""
    base = posixpath.dirname(table.name)
    cells = {number: row[table.path] for number, row in table.rows.items()}
    exact = {cell: [cell] if cell in held else locator.find(cell, base) for cell in cells.values()}
    guessed = _guessed(exact, locator, base)
    found = exact | guessed
    if any(len(paths) > 1 for paths in found.values()):
        files = _told_apart(table, found)
    else:
        files = {number: found[cell] for number, cell in cells.items()}
    _require_same_start(table, files, locator)
    loose = [
        number for number, cell in cells.items() if cell in guessed and len(files[number]) == 1
    ]
    notes = [
        f"Matched {counted(len(loose), 'row')} of {table.name} with files that are named a little "
        f"differently, as '{without_credentials(cells[number])}' with {files[number][0]}."
        for number in loose[:1]
    ]
    return Matches(files, notes)


def _guessed(exact: _Found, locator: Locator, base: str) -> dict[str, list[str]]:
    """For the cells that name no file, the likely ones that no other cell could mean."""
    folders_hold = any(paths and _folder_of(cell) for cell, paths in exact.items())

    def is_plausible(cell: str, path: str) -> bool:
        parts = {_part_of_file(normalised(cell, "")), _part_of_file(path)} - {None}
        is_moved = _folder_of(cell) not in ("", _folder_of(path)) and "?" not in cell
        return len(parts) < 2 and not (folders_hold and is_moved)

    guessed = {
        cell: [path for path in locator.guess(cell, base) if is_plausible(cell, path)]
        for cell, paths in exact.items()
        if not paths
    }
    claims = Counter(path for paths in (*exact.values(), *guessed.values()) for path in paths)
    return {cell: [path for path in paths if claims[path] == 1] for cell, paths in guessed.items()}


def _told_apart(table: Table, found: _Found) -> dict[int, list[str]]:
    """Where names recur in several folders, the rest of the row tells which one is meant."""
    parts = [set(map(_part_of_file, paths)) for paths in found.values() if paths]
    are_shared = any(len(each - {None}) > 1 for each in parts)
    # Distinct ids that all have a training file are those files, however the table splits them.
    are_training = len(found) == len(table.rows) and all("train" in each for each in parts)
    split = None if are_training else table.split
    files = {}
    for number, row in table.rows.items():
        paths = found[row[table.path]]
        if are_shared and not _folder_of(row[table.path]):
            stated = part_named(row[split]) if split else None
            paths = _within(part_of_path(table.name) or stated or "train", paths)
        label = [row[column] for column in table.labels if len(table.labels) == 1]
        for hint in [*label, *(cell for cell in row.values() if not cell.isdecimal())]:
            paths = [path for path in paths if _has_folder(path, hint)] or paths
        files[number] = paths
    return files


def _within(part: Part, paths: Sequence[str]) -> list[str]:
    """Val rows are often cut from the train folder."""
    own = [path for path in paths if _part_of_file(path) in (part, None)]
    return own or [path for path in paths if part == "val" and _part_of_file(path) == "train"]


def _part_of_file(path: str) -> Part | None:
    return part_of_path(posixpath.dirname(path))


def _folder_of(path: str) -> str:
    return folded(posixpath.basename(posixpath.dirname(normalised(path, ""))))


def _has_folder(path: str, name: str) -> bool:
    return folded(name) in map(folded, path.split("/")[:-1])


def _require_same_start(table: Table, files: Mapping[int, list[str]], locator: Locator) -> None:
    """Ids that count from 1 beside files that count from 0 would give each image the next label."""
    ids = {number: row[table.path] for number, row in table.rows.items()}
    lost = {ids[number] for number, paths in files.items() if not paths}
    if len(lost) != 1 or not all(re.fullmatch(r"\d{1,9}", cell) for cell in ids.values()):
        return
    numbers, cell = set(map(int, ids.values())), lost.pop()
    other_end = {max(numbers): min(numbers) - 1, min(numbers): max(numbers) + 1}.get(int(cell))
    is_count = len(numbers) == max(numbers) - min(numbers) + 1 > _MANY_ROWS
    listed = {path for paths in files.values() for path in paths}
    folders = set(map(posixpath.dirname, listed))
    spare = locator.guess(str(other_end), posixpath.dirname(table.name)) if is_count else []
    if spare := [
        path for path in spare if path not in listed and posixpath.dirname(path) in folders
    ]:
        raise InputError(
            f"The id {cell} in {table.name} finds no file, while {spare[0]} has no row, so the ids "
            f"seem to be off by one. Write the file names in the column '{table.path}'."
        )


def require_matched(entries: Sequence[Entry], table: Table, locator: Locator) -> None:
    """Where many rows find no file while many images have no row, the files are not just lost."""
    needed = [entry for entry in entries if entry.label is not None] or entries
    lost = [entry for entry in needed if entry.problem]
    is_all = bool(lost) and len(lost) == len(needed)
    if not is_all and len(lost) < max(_MANY_ROWS, _MANY_SHARE * len(needed)):
        return
    listed = {entry.path for entry in entries}
    spare = [path for path in locator.images if path not in listed]
    if not is_all:
        lacks_test = any("test" in (entry.part, _part_of_file(entry.path)) for entry in lost)
        spare = [path for path in spare if lacks_test or not _needs_no_row(path)]
        if len(spare) < max(_MANY_ROWS, len(lost) / 2):
            return
    rows = (
        f"{len(lost):,} of {len(needed):,} rows of {table.name} find no file "
        f"({some_of(entry.path for entry in lost)}; the first: {lost[0].problem})"
    )
    if channels := _channel_endings(lost, spare):
        chosen = f" and --channels {','.join(channels[:3])}" if len(channels) > 3 else ""
        raise InputError(
            f"{rows}. Each seems to be stored as one file a channel. Join them with "
            f"--channel-pattern '_({'|'.join(channels)})'{chosen}."
        )
    if spare:
        raise InputError(
            f"{rows}, while {len(spare):,} images have no row ({some_of(spare)}). Make the column "
            f"'{table.path}' match the files, or name another with --path-column. If those files "
            "are gone, delete their rows."
        )
    raise InputError(
        f"{rows}. Paths start from the table's folder, or in Python from the current one. If the "
        "images lie elsewhere, give a folder that holds both them and the table. If "
        f"'{table.path}' is the wrong column, use --path-column."
    )


def _channel_endings(lost: Sequence[Entry], spare: Sequence[str]) -> list[str]:
    """Such as red and green, where the rows say a1 and the files are a1_red and a1_green."""
    ids = {posixpath.splitext(posixpath.basename(entry.path))[0] for entry in lost}
    named = (re.fullmatch(r"(.+)_([^\W_]+)\.\w+", posixpath.basename(path)) for path in spare)
    counts = Counter(found[2] for found in named if found and found[1] in ids)
    endings = [ending for ending, count in counts.items() if count > len(ids) / 2]
    colours = [colour for colour in ("red", "green", "blue") if colour in endings]
    return list(dict.fromkeys(colours + endings)) if len(endings) > 1 else []


def _needs_no_row(path: str) -> bool:
    return _part_of_file(path) == "test" or any(map(is_unlabelled, path.split("/")))
