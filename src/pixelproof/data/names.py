"""How the names of files, classes and parts are sorted, compared and recognised."""

import re
import unicodedata
from typing import Literal

Part = Literal["train", "val", "test"]

_PARTS: dict[str, Part] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}


def natural_key(name: str) -> tuple[tuple[str | int, ...], str]:
    """Sort as people do: numbers by value, letters whatever their case.

    >>> sorted(["10", "b", "2", "A"], key=natural_key)
    ['2', '10', 'A', 'b']
    """
    pieces = re.split(r"(\d{1,30})", folded(name))  # text and numbers alternate
    return tuple(int(piece) if place % 2 else piece for place, piece in enumerate(pieces)), name


def folded(name: str) -> str:
    """A name without its letter case, outer spaces or Unicode form."""
    return unicodedata.normalize("NFC", name.strip().casefold())


def part_named(name: str) -> Part | None:
    return _PARTS.get(folded(name))
