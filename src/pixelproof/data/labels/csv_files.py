"""Our own CSV files: safe to open in a spreadsheet or print, and unchanged when read back."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TextIO

from pixelproof.characters import UNPRINTABLE
from pixelproof.data.labels.sheets import read_rows
from pixelproof.data.storage.sources import FileSource

_NEEDS_GUARD = re.compile(rf"^'|^\s*[=+\-@＝＋－＠]|[\t\n{UNPRINTABLE}]")
_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?")
_TO_ESCAPE = re.compile(rf"[\\\t\n{UNPRINTABLE}]")
_ESCAPED = re.compile(r"\\u([0-9a-f]{4})")


def write_csv(stream: TextIO, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a table. Text that a spreadsheet would run, or a terminal obey, gets a leading `'`."""
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(_guarded, header))
    writer.writerows([_guarded(c) if isinstance(c, str) else c for c in row] for row in rows)


def read_csv(path: str | Path) -> list[dict[str, str]]:
    """Read what `write_csv` wrote, also after a spreadsheet has saved it again."""
    rows = [[unguarded(cell) for cell in row.cells] for row in read_rows(FileSource(str(path)))]
    start = next((n for n, row in enumerate(rows) if sum(map(bool, row)) > 1), 0)  # past a title
    header = [name.strip() for name in rows[start]] if rows else []
    return [
        {name: cell for name, cell in zip(header, row + [""] * len(header), strict=False) if name}
        for row in rows[start + 1 :]
    ]


def _guarded(text: str) -> str:
    r"""
    >>> print(_guarded("=1+1"), _guarded("\x1b[2J"), _guarded("-1"))
    '=1+1 '\u001b[2J -1
    """
    if not _NEEDS_GUARD.search(text) or _NUMBER.fullmatch(text):
        return text
    return "'" + _TO_ESCAPE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def unguarded(cell: str) -> str:
    """The text that `write_csv` was given for `cell`."""
    if not cell.startswith("'"):
        return cell
    text = _ESCAPED.sub(lambda found: chr(int(found[1], 16)), cell[1:])
    return text if _NEEDS_GUARD.search(text) else cell  # else the quote is someone's own
