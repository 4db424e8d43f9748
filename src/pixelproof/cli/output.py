"""Printing. Results go to standard output, the rest to standard error; users' text stays text."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import Annotated, TextIO

import typer
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from pixelproof.characters import UNPRINTABLE
from pixelproof.progress import Terminal

_OBEYED = re.compile(rf"[\t{UNPRINTABLE}]")


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"


FormatOption = Annotated[Format, typer.Option("--format", help="How to print the result.")]


def printable(text: str) -> str:
    r"""Spell out the characters that a terminal would obey instead of showing.

    >>> print(printable("\x1b[2Jcat"))
    \x1b[2Jcat
    """
    return _OBEYED.sub(lambda found: ascii(found[0])[1:-1], text)


def say(text: str = "", style: str = "") -> None:
    """Print a result."""
    _print(_console(sys.stdout), text, style)


def note(text: str) -> None:
    """Print a remark that is not part of the result."""
    _print(_console(sys.stderr), text, "")


def complain(text: str) -> None:
    _print(_console(sys.stderr), f"Error: {text}", "red")


def show_json(result: object) -> None:
    print(json.dumps(result, indent=2, allow_nan=False))


def show_table(
    header: Sequence[str],
    rows: Iterable[Sequence[str]],
    *,
    align: str = "",
    bold_row: int | None = None,
    out: TextIO | None = None,
) -> None:
    """Print a table. `align` has one letter a column, `l` or `r`; columns beyond it go left."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for title, side in zip(header, align.ljust(len(header), "l"), strict=True):
        justify = "right" if side == "r" else "left"
        table.add_column(Text(printable(title)), justify=justify, overflow="fold")  # type: ignore[arg-type]
    for number, row in enumerate(rows):
        cells = (Text(printable(cell)) for cell in row)
        table.add_row(*cells, style="bold" if number == bold_row else None)
    _console(out or sys.stdout).print(table)


def _print(console: Console, text: str, style: str) -> None:
    # A command or path must survive copying, so only prose for a terminal is wrapped.
    is_prose = console.is_terminal and text.endswith(".")
    console.print(Text(printable(text), style=style), soft_wrap=not is_prose)


def _console(stream: TextIO) -> Console:
    # In a pipe or a file there is no margin to fold a table at.
    return Terminal(file=stream, width=None if stream.isatty() else 10_000)
