"""Numbers as people type them: with a unit, and either mark for decimals and for thousands."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Role = Literal["decimals", "thousands"]

_GROUPED = r"[-+]?[1-9]\d{0,2}(?:MARK\d{3})+(?:OTHER\d+)?"
_WITH_THOUSANDS = {
    mark: re.compile(_GROUPED.replace("MARK", mark_pattern).replace("OTHER", other))
    for mark, mark_pattern, other in ((",", ",", r"\."), (".", r"\.", ","), (" ", " ", "[.,]"))
}
_PLAIN = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
_TWO_READINGS = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
_WITH_UNIT = re.compile(
    r"(?P<sign>[-+]?)(?P<before>[A-Z]{0,2}[$€£¥₹₩]|USD|EUR|GBP|CHF)? ?"
    r"(?P<digits>[-+]?[\d.,](?:[\d., ]{0,40}\d|\.)?(?:[eE][-+]?\d+)?) ?"
    r"(?P<after>(?:[%‰°$€£¥₹₩]|[^\W\d_])(?:[^\W\d_]|[/.]){0,11}[23]?)?"
)
_LARGEST = 1e18  # its square still fits in fp32
_TYPOGRAPHY = str.maketrans("\u2212'\u2019", "-  ")


@dataclass(frozen=True)
class Quantity:
    """A cell that holds a number."""

    digits: str
    unit: str

    @property
    def doubtful_mark(self) -> str:
        """The mark in digits such as 1,040, which only other cells can explain."""
        found = _TWO_READINGS.fullmatch(self.digits)
        return found[1] if found else ""

    def value(self, thousands: str = "") -> float:
        """`thousands` is the mark that settles such digits."""
        if self.doubtful_mark and self.doubtful_mark == thousands:
            return float(self.digits.replace(thousands, ""))
        return float(self.digits.replace(self.grouping_mark, "").replace(",", "."))

    @property
    def grouping_mark(self) -> str:
        """The mark that can only group thousands here, as the point in 1.234,5."""
        if _PLAIN.fullmatch(self.digits):
            return ""
        return next((m for m, form in _WITH_THOUSANDS.items() if form.fullmatch(self.digits)), "")


def quantity(cell: str) -> Quantity | None:
    """
    >>> quantity("-$3.20"), quantity("1.234,5 kg").value(), quantity("n/a")
    (Quantity(digits='-3.20', unit='$'), 1234.5, None)
    """
    found = _WITH_UNIT.fullmatch(unicodedata.normalize("NFKC", cell).strip().translate(_TYPOGRAPHY))
    if not found:
        return None
    unit = (found["before"] or "") + (found["after"] or "")
    read = Quantity(found["sign"] + found["digits"], unit)
    is_number = _PLAIN.fullmatch(read.digits) or read.grouping_mark
    return read if is_number and abs(read.value()) < _LARGEST else None


def number_text(value: float) -> str:
    """
    >>> number_text(1040.0), number_text(1.04), number_text(1.045)
    ('1040', '1.04', '1.0450')
    """
    return unmistakable(repr(float(value) + 0.0).removesuffix(".0"))


def unmistakable(decimal: str) -> str:
    """With a fourth decimal, where three could be taken for thousands."""
    return f"{decimal}0" if _TWO_READINGS.fullmatch(decimal) else decimal


def role_of(mark: str, column: Iterable[Quantity]) -> Role | None:
    """What the point or the comma does in a column, if its cells show that.

    >>> [role_of(".", map(quantity, ["1.040", other])) for other in ("960", "2.5", "2.080")]
    ['thousands', 'decimals', None]
    """
    cells = set(column)
    certain = [cell for cell in cells if not cell.doubtful_mark]
    grouping = {cell.grouping_mark for cell in certain}
    decimal = {m for cell in certain for m in ".," if m in cell.digits and m != cell.grouping_mark}
    if mark in decimal or mark in grouping:
        return "decimals" if mark in decimal else "thousands"
    doubtful = [cell for cell in cells if cell.doubtful_mark == mark]
    if not doubtful:
        return None
    if decimal or grouping & {".", ","}:  # the other mark has one role, so this has the other
        return "thousands" if decimal else "decimals"
    # Whole numbers remain: they are either just short of a thousand, or round values.
    largest_whole = max((abs(cell.value()) for cell in certain), default=0)
    is_padded = any(cell.digits.endswith("0") for cell in doubtful)  # then 2 would be 2.000
    is_among_them = largest_whole <= 2 * max(abs(cell.value()) for cell in doubtful)
    if largest_whole >= 100 and (is_padded or not is_among_them):
        return "thousands"
    return "decimals" if largest_whole and is_among_them and not is_padded else None
