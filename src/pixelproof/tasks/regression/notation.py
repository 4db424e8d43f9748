"""Numbers as people type them, with either mark for decimals and for thousands."""

import math
import re
from collections.abc import Iterable

_GROUPED = r"[-+]?[1-9]\d{0,2}(?:MARK\d{3})+(?:OTHER\d+)?"
_WITH_THOUSANDS = {
    mark: re.compile(_GROUPED.replace("MARK", mark_pattern).replace("OTHER", other))
    for mark, mark_pattern, other in ((",", ",", r"\."), (".", r"\.", ","), (" ", " ", "[.,]"))
}
_PLAIN = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
_LARGEST = 1e18  # its square still fits in fp32
_TYPOGRAPHY = str.maketrans("\u2212\u00a0\u202f\u2009'\u2019", "-     ")


def number(cell: str, thousands: str = "") -> float | None:
    """None for a cell that holds none. `thousands` is the mark that settles one such as 1,234.

    >>> [number(cell) for cell in ("2,5", "1.234,5", "1,234", "n/a")], number("1,234", ",")
    ([2.5, 1234.5, 1.234, None], 1234.0)
    """
    text = cell.strip().translate(_TYPOGRAPHY)
    for mark, pattern in _WITH_THOUSANDS.items():
        if pattern.fullmatch(text) and (mark == thousands or not _PLAIN.fullmatch(text)):
            text = text.replace(mark, "")
    value = float(text.replace(",", ".")) if _PLAIN.fullmatch(text) else math.inf
    return value if abs(value) < _LARGEST else None


def thousands_mark(cells: Iterable[str]) -> str:
    """The mark that groups the digits in this column, if its cells show one.

    >>> thousands_mark(["1,234", "987"]), thousands_mark(["1,234", "2,5"])
    (',', '')
    """
    numbers = [cell.strip() for cell in set(cells) if number(cell) is not None]
    for mark in ",.":
        marked = [cell for cell in numbers if mark in cell]
        if not marked or not all(map(_WITH_THOUSANDS[mark].fullmatch, marked)):
            continue
        # Beside 987 or 2.5, the cell 1,234 is a thousand and more.
        is_beside_others = mark == "," and any(
            "." in cell or len(cell) == 3 for cell in numbers if mark not in cell
        )
        if is_beside_others or not all(map(_PLAIN.fullmatch, marked)):
            return mark
    return ""
