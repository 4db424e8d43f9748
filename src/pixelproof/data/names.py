"""How the names of files, classes and parts are sorted, compared and recognised."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Literal

from pixelproof.stats.wording import counted

Part = Literal["train", "val", "test"]

_PARTS: dict[str, Part] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "validate", "dev", "eval"), "val"),
    **dict.fromkeys(("test", "testing", "holdout"), "test"),
}
_PART_WORD = re.compile(
    rf"(?<![a-z])({'|'.join(sorted(_PARTS, key=len, reverse=True))})(?=set|data|images|[^a-z]|$)"
)
_NUMBERS = re.compile(r"(\d{1,30})")


@lru_cache(maxsize=4096)  # folder names recur in every path
def natural_key(name: str) -> tuple[tuple[str | int, ...], str]:
    """Sort as people do: numbers by value, letters whatever their case.

    >>> sorted(["10", "b", "2", "A"], key=natural_key)
    ['2', '10', 'A', 'b']
    """
    pieces = _NUMBERS.split(folded(name))  # text and numbers alternate
    return tuple(int(piece) if place % 2 else piece for place, piece in enumerate(pieces)), name


def tidied(name: str) -> str:
    """A name without its outer spaces, in one Unicode form."""
    return unicodedata.normalize("NFC", name.strip())


def folded(name: str) -> str:
    """A tidied name without its letter case, and with any run of blanks as one space."""
    return tidied(" ".join(name.casefold().split()))


def part_named(name: str) -> Part | None:
    return _PARTS.get(folded(name))


def part_within(name: str) -> tuple[Part, str] | None:
    """The part that a word of `name` stands for, and the rest of the name.

    >>> part_within("seg_Train"), part_within("contest")
    (('train', 'seg_'), None)
    """
    found = _PART_WORD.search(folded(name))
    return (_PARTS[found[1]], _PART_WORD.sub("", folded(name), count=1)) if found else None


def some_of(names: Iterable[str], at_most: int = 3) -> str:
    """
    >>> some_of("abcde")
    'a, b, c and 2 more'
    """
    listed = list(names)
    more = f" and {len(listed) - at_most:,} more" if len(listed) > at_most else ""
    return ", ".join(listed[:at_most]) + more


def left_out_note(paths: Sequence[str], noun: str, why: str = "") -> str:
    return f"Left out {counted(len(paths), noun)}{why}: {some_of(paths)}."
