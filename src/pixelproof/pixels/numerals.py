"""Numbers as people type and read them. The pages and the commands share these rules."""

import math
import re

import numpy as np

from pixelproof.errors import InputError
from pixelproof.pixels.arrays import Array

MINUS_SIGNS = "−–—‐‑﹣－"  # what a hyphen becomes in a PDF or a word processor

_PLAIN = str.maketrans(dict.fromkeys(MINUS_SIGNS, "-") | dict.fromkeys("[]", " "))
_DECIMAL = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
_NUMBER = re.compile(rf"({_DECIMAL})(?:/({_DECIMAL}))?")
_DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+(?:[eE][+-]?\d+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_ROW_END = re.compile(r"[;\n]|(?<=\s)/|/(?=\s)")  # a slash with no space beside it is a fraction
_GAP = re.compile(r"\s+,?\s*|,\s+|,$")  # a comma with no space beside it may be a decimal comma
_SEPARATING_COMMA = re.compile(r",[ \t]+[^\s;/]")
_ROUNDING_ERROR = 1e-9


def parse_matrix(text: str, name: str = "Matrix") -> Array:
    """Read typed rows of numbers as an (H, W) float64 array.

    text: rows end at a new line, ";" or " / ". Numbers may be fractions or have decimal commas.
    name: what a message calls the field.

    >>> parse_matrix("1 0 / 0 -1").tolist(), parse_matrix("1/4 0,5 −1").tolist()
    ([[1.0, 0.0], [0.0, -1.0]], [[0.25, 0.5, -1.0]])
    """
    text = re.sub(r"\]\s*,?\s*\[", "\n", text).translate(_PLAIN).strip()
    _refuse_ambiguous_slashes(text, name)
    lines = [_words(line) for line in _ROW_END.split(text) if _words(line)]
    if not lines:
        raise InputError(f"{name} is empty. Type rows of numbers, such as 1 0 -1 / 2 0 -2.")
    places = [f"{name}, row {number}" for number in range(1, len(lines) + 1)]
    lines = _resolve_commas(lines, places, text)
    rows = [[_number(w, at) for w in line] for line, at in zip(lines, places, strict=True)]
    for row, place in zip(rows, places, strict=True):
        if len(row) != len(rows[0]):
            raise InputError(
                f"{place}: its length is {len(row)}, but row 1's is {len(rows[0])}. Make them "
                "equal. A slash between spaces ends a row; write a fraction as 1/9."
            )
    return np.array(rows)


def parse_numbers(text: str, name: str, count: int | None = None) -> list[float]:
    """Read a typed list of numbers, each written as for `parse_matrix`.

    text:  numbers separated by commas or spaces. A lone "0,5" is two, unless `count` is 1.
    name:  what a message calls the field.
    count: how many there must be; by default, one or more.

    >>> parse_numbers("0.5,-1", "Inputs"), parse_numbers("0,5", "Rate", 1)
    ([0.5, -1.0], [0.5])
    """
    words = _words(text.translate(_PLAIN).replace(";", " "))
    if not words:
        raise InputError(f"{name} is empty. Type {_wanted(count)}.")
    if len(words) == 1 and count != 1:
        words = words[0].split(",")
    else:
        (words,) = _resolve_commas([words], [name], text, is_one_number=len(words) == 1)
    numbers = [_number(word, name) for word in words]
    if count is not None and len(numbers) != count:
        raise InputError(f"{name} takes {_wanted(count)}, not {len(numbers)}.")
    return numbers


def format_number(value: float, width: int = 7) -> str:
    """Write a number exactly if it is whole or short, and otherwise rounded, after "≈".

    value: the number. Floating-point error, such as 1e-16 for zero, is dropped.
    width: the most characters that an exact decimal may take, apart from its sign.

    >>> format_number(25.25), format_number(101.5), format_number(1 / 9), format_number(1e-16)
    ('25.25', '101.5', '≈0.111', '0')
    """
    value = float(value)
    if not math.isfinite(value) or abs(value) >= 1e15:
        return f"≈{value:.3g}"
    nearest = round(value, max(0, width - 1 - len(f"{int(abs(value))}")))
    if abs(nearest - value) <= _ROUNDING_ERROR:
        return np.format_float_positional(nearest + 0.0, trim="-")
    digits = max(3, width - 4)
    if abs(value) >= 10 ** (digits - 1):
        return f"≈{value:.0f}" if abs(value) >= 10**digits else f"≈{value:.1f}"
    return f"≈{value:#.{digits}g}".rstrip(".")


def _wanted(count: int | None) -> str:
    return "one number" if count == 1 else f"{count or 'some'} numbers"


def _words(line: str) -> list[str]:
    return [word for word in _GAP.split(line.strip()) if word]


def _refuse_ambiguous_slashes(text: str, name: str) -> None:
    if "\n" in text and re.search(r"\d[ \t]+/[ \t]+\d", text):
        raise InputError(
            f"{name}: both new lines and ' / ' end its rows, so a slash may mean a fraction. "
            "Write fractions without spaces, as 1/9, and put each row on its own line."
        )
    if "/" in text and not _ROW_END.search(text):
        lengths = {len(part.replace(",", " ").split()) for part in text.split("/")}
        if len(lengths) == 1 and lengths != {1}:
            raise InputError(
                f"{name}, row 1: each '/' could end a row or make a fraction. For rows, put spaces "
                "around it. For one row with fractions, end the row with ';'."
            )


def _resolve_commas(
    lines: list[list[str]], places: list[str], text: str, *, is_one_number: bool = False
) -> list[list[str]]:
    """Decide once, for the whole text, whether a comma inside a word is a decimal comma."""
    found = [(w, at) for line, at in zip(lines, places, strict=True) for w in line if "," in w]
    decimals = [(word, at) for word, at in found if _DECIMAL_COMMA.fullmatch(word)]
    has_points = any("." in word for line in lines for word in line)
    all_decimal = len(decimals) == len(found) and not has_points
    if decimals and _SEPARATING_COMMA.search(text):
        all_decimal = False  # commas cannot be told apart once some of them separate numbers
    is_spaced = is_one_number or any(len(line) > 1 for line in lines)
    if not decimals or not (all_decimal or is_spaced):
        return [[part for word in line for part in word.split(",")] for line in lines]
    for word, place in decimals:
        if _THOUSANDS.fullmatch(word) and is_spaced:
            options = f"{word.replace(',', '.')} or {word.replace(',', '')}"
            raise InputError(f"{place}: {word} could be {options}. Write it as one of those.")
        if not (all_decimal and is_spaced):
            raise InputError(
                f"{place}: {word} could be one number or two. "
                f"Write {word.replace(',', '.')} for one, or {word.replace(',', ' ')} for two."
            )
    return [[word.replace(",", ".") for word in line] for line in lines]


def _number(word: str, place: str) -> float:
    found = _NUMBER.fullmatch(word)
    if found is None:
        problem = f"{word[:30]!r} is not a number" if word else "a number is missing at a comma"
        raise InputError(f"{place}: {problem}. Write numbers like 2, -0.25 or 1/9.")
    numerator, denominator = float(found[1]), float(found[2] or 1)
    if denominator == 0:
        raise InputError(f"{place}: {word} divides by zero. Correct the fraction.")
    if not math.isfinite(numerator / denominator):
        raise InputError(f"{place}: {word[:30]} is too large. Use a smaller number.")
    return numerator / denominator
