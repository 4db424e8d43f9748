"""Cells that list several tags, and how to tell them from class names that hold a space."""

import ast
import json
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

from pixelproof.data.names import folded, is_unlabelled, natural_key

Tags = frozenset[str]

LABEL_SEPARATOR = ";"
SEPARATORS = (LABEL_SEPARATOR, "|", ",", "/", " ")
NONE = "(none)"  # stands for no tag, where an empty cell would say nothing

_NO_TAG = (NONE, "none")
_BLANKS = ("", "-", "--", "\u2013", "\u2014", "n/a", "n.a.", "#n/a", "nan", "null")


def tags_text(tags: Tags) -> str:
    """
    >>> print(tags_text(frozenset()), tags_text(frozenset(["a;b", "c"])))
    (none) ["a;b", "c"]
    """
    names = sorted(tags, key=natural_key)
    text = LABEL_SEPARATOR.join(names) or NONE
    if split(text, LABEL_SEPARATOR) == tags:
        return text
    return json.dumps(names, ensure_ascii=False)


def listed(cell: str) -> list[str] | None:
    """The items of a cell that is written as a list, by JSON, Python or Label Studio.

    >>> listed("['a', 'b']"), listed('{"choices": ["a"]}'), listed("[a]")
    (['a', 'b'], ['a'], None)
    """
    if not cell.startswith(("[", '{"choices"')):
        return None
    try:
        value: Any = json.loads(cell) if "'" not in cell[:2] else ast.literal_eval(cell)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None
    value = value["choices"] if isinstance(value, dict) else value
    return [str(each).strip() for each in value] if isinstance(value, list) else None


def split(cell: str, separator: str) -> Tags:
    """A semicolon separates too, whatever the `separator` is.

    >>> sorted(split("sea | tall tree", "|")), sorted(split("[a, b]", ",")), split("n/a", "/")
    (['sea', 'tall tree'], ['a', 'b'], frozenset())
    """
    if (items := listed(cell)) is not None:
        return frozenset(filter(None, items))
    if is_blank(cell):
        return frozenset()
    text = cell[1:-1] if cell.startswith("[") and cell.endswith("]") else cell
    pieces = text.replace(LABEL_SEPARATOR, separator).split(separator)
    names = (" ".join(piece.split()) for piece in pieces)
    return frozenset(name for name in names if not is_blank(name) and folded(name) not in _NO_TAG)


def is_blank(cell: str) -> bool:
    """Whether it could mean that the image has no tag, or that nobody has looked."""
    return folded(cell) in _BLANKS


def is_undecided(cell: str) -> bool:
    return cell == "?" or is_unlabelled(cell)


def says_nothing(cell: object) -> bool:
    return isinstance(cell, str) and (is_blank(cell) or is_undecided(cell))


def find_separator(cells: Collection[str]) -> tuple[str, bool | None]:
    """The separator, and whether the cells list tags rather than name classes. None if they might.

    >>> find_separator(["rust", "scab", "rust scab"]), find_separator(["dog", "hot dog", "fox"])
    ((' ', True), (' ', False))
    """
    filled = {cell for cell in cells if not is_blank(cell)}
    marks = [mark for mark in SEPARATORS[:-1] if any(mark in cell for cell in filled)]
    if marks in ([], ["/"]) and _share_a_tag(_lists(filled, " ")):
        marks.append(" ")
    verdicts = [(mark, _are_lists(filled, mark)) for mark in marks or [LABEL_SEPARATOR]]
    if verdicts[0][0] == "/":  # which may also be part of a name, as in b/w
        return next((each for each in verdicts if each[1]), verdicts[0])
    return verdicts[0]


def _are_lists(cells: Collection[str], separator: str) -> bool | None:
    lists = _lists(cells, separator)
    several = [each for each in lists if len(each) > 1]
    if not several:
        return False
    # Lists of one length may be names in parts, such as "red apple" or "Aves;Corvus".
    lengths_vary = len(set(map(len, lists))) > 1
    outnumber_tags = len(lists) > len(set().union(*lists))
    if separator in (LABEL_SEPARATOR, "|"):
        return True if lengths_vary or outnumber_tags else None
    alone = set().union(*(each for each in lists if len(each) == 1))
    combine_other_cells = 2 * sum(each <= alone for each in several) > len(several)
    if combine_other_cells or (lengths_vary and outnumber_tags):
        return True
    if outnumber_tags or (separator != " " and _share_a_tag(lists)):
        return None
    return False


def _lists(cells: Iterable[str], separator: str) -> set[Tags]:
    return {split(cell.casefold(), separator) for cell in cells} - {frozenset()}


def _share_a_tag(lists: Iterable[Tags]) -> bool:
    return max(Counter(name for each in lists for name in each).values(), default=0) > 1
