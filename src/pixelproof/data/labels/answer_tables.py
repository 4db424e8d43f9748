"""Matching the rows of another tool's table with the images that it answers for."""

import os
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pixelproof.data.labels.catalogue import Entry, Layout
from pixelproof.data.labels.columns import Table, understand
from pixelproof.data.labels.locating import Locator
from pixelproof.data.labels.memory import sheets_in
from pixelproof.data.labels.records import read_sheet
from pixelproof.data.names import some_of
from pixelproof.data.storage.listing import Listing
from pixelproof.data.storage.sources import FileSource
from pixelproof.errors import InputError


def read_answer_table(
    answers: Any, entries: Sequence[Entry], preferred: Collection[str]
) -> tuple[Table, dict[str, int]]:
    """The table, and the number of the row for each path of the `entries` that has one.

    answers: a file, a data frame or records.
    preferred: the paths that a name means, where it could also mean others.
    """
    if isinstance(answers, str | os.PathLike):
        if not Path(answers).is_file():
            raise InputError(f"There is no file {answers}. Give a table with a row an image.")
        folder = Path(answers).parent
        sheet = read_sheet(Path(answers).name, FileSource(str(answers)))
    else:
        folder, sheet = Path(), replace(sheets_in(answers)[0], name="PREDICTIONS")
    finder = _Finder(entries, folder, preferred)
    table = understand(sheet, Layout(), finder.find, known=None)
    numbers, unknown = dict[str, int](), []
    for number, row in table.rows.items():
        found = finder.find(row[table.path])
        if len(found) != 1:
            unknown.append(row[table.path])
        elif table.rows[numbers.setdefault(found[0], number)] != row:
            raise InputError(
                f"Rows {numbers[found[0]]} and {number} of {table.name} both answer for "
                f"{found[0]}. Give each image one row, with its whole path."
            )
    if unknown:
        raise InputError(
            f"{len(unknown):,} of the {len(table.rows):,} rows of {table.name} name no one image "
            f"of DATA: {some_of(unknown)}. Write paths as DATA does, like {entries[0].path}, or "
            "remove those rows."
        )
    return table, numbers


class _Finder:
    """Unlike labels, answers are never matched by a name that is only close."""

    def __init__(self, entries: Sequence[Entry], folder: Path, preferred: Collection[str]) -> None:
        self._folder, self._preferred = folder, preferred
        self._sources = {entry.path: entry.source for entry in entries}
        self._locator = Locator(None, None, Listing(images=self._sources))
        self._by_file: Mapping[str, list[str]] = defaultdict(list)
        for path, source in self._sources.items():
            if isinstance(source, FileSource):
                self._by_file[os.path.realpath(source.name)].append(path)

    def find(self, cell: str) -> list[str]:
        if cell in self._sources:
            return [cell]
        files = [each for each in (Path(cell), self._folder / cell) if os.path.isfile(each)]  # noqa: PTH113
        for file in files:
            if found := self._by_file.get(os.path.realpath(file)):
                return found[:1]
        found = self._locator.find(cell) or self._locator.find(f"/{cell}")
        if files:  # another file of the same name counts only if it is a copy
            found = [
                path for path in found if self._sources[path].content() == files[0].read_bytes()
            ]
        return [path for path in found if path in self._preferred] or found
