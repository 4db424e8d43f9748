"""Cells that list several labels, and how to tell them from names that hold a space."""

from collections import Counter
from collections.abc import Iterable

from pixelproof.data import LABEL_SEPARATOR
from pixelproof.tasks.base import NONE

SEPARATORS = (LABEL_SEPARATOR, "|", ",", " ")


def split(cell: str, separator: str) -> list[str]:
    """
    >>> split("sea | sunset", "|"), split("['a b', 'c']", ","), split("(none)", ";")
    (['sea', 'sunset'], ['a b', 'c'], [])
    """
    is_list = cell.startswith("[") and cell.endswith("]")  # as pandas writes one
    text = cell[1:-1] if is_list else cell
    pieces = text.replace(LABEL_SEPARATOR, separator).split(separator)
    names = (" ".join(each.split()).strip("'\"" if is_list else None) for each in pieces)
    return [name for name in dict.fromkeys(names) if name and name != NONE]


def separator_in(cells: Iterable[str]) -> str:
    """The first that some cell holds. A space counts only if it yields a word that cells share."""
    distinct = set(cells)
    used = (mark for mark in SEPARATORS[:-1] if any(mark in cell for cell in distinct))
    return next(used, " " if _recurring(_lists(distinct, " ")) else LABEL_SEPARATOR)


def are_lists(cells: Iterable[str]) -> bool | None:
    """Whether the cells combine labels, rather than each name a class. None if they might.

    >>> are_lists(["rust", "scab", "rust scab"]), are_lists(["dog", "hot dog", "red fox"])
    (True, False)
    """
    distinct = set(cells)
    lists = _lists(distinct, separator := separator_in(distinct))
    names, several = set().union(*lists), [each for each in lists if len(each) > 1]
    if not several:
        return False
    alone = set().union(*(each for each in lists if len(each) == 1))
    is_of_others = 2 * sum(each <= alone for each in several) > len(several)
    # Lists of one length may be names in parts, such as "red apple" or "Aves;Corvus".
    vary, are_many = len(set(map(len, lists))) > 1, len(lists) > len(names)
    if separator in (LABEL_SEPARATOR, "|"):
        return vary or are_many or None
    if is_of_others or (vary and are_many):
        return True
    return None if are_many or (separator == "," and _recurring(lists)) else False


def _lists(cells: Iterable[str], separator: str) -> set[frozenset[str]]:
    return {frozenset(names) for cell in cells if (names := split(cell.casefold(), separator))}


def _recurring(lists: Iterable[frozenset[str]]) -> bool:
    return max(Counter(name for each in lists for name in each).values(), default=0) > 1
