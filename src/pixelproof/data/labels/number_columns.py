"""Several numbers an image: telling their columns from 0/1 marks, class ids and other data."""

import re
from collections.abc import Iterable, Mapping, Sequence

from pixelproof.data.labels.cells import flag_of, is_fraction
from pixelproof.data.labels.numbers import quantity
from pixelproof.data.labels.tags import listed, says_nothing
from pixelproof.data.names import words
from pixelproof.errors import InputError

_Rows = Sequence[Mapping[str, str]]

# In a header, these words suggest a class, an id or a fact about the file.
_NO_AMOUNT = re.compile(
    r"labels?|targets?|class(es)?|category|grade|stage|type|kind|species|id|idx|index|code|unnamed"
    r"|fold|batch|site|patient|subject|camera|session|plate|well|frame|date|year|width|height"
)


def _holds_numbers(column: str, rows: _Rows) -> bool:
    filled = [row[column] for row in rows if not says_nothing(row[column])]
    return sum(quantity(cell) is not None for cell in filled) > 0.7 * len(filled)


def holds_amounts(column: str, rows: _Rows) -> bool:
    """Numbers, and not only 0 and 1."""
    cells = {row[column] for row in rows}
    return any(flag_of(c) is None and quantity(c) for c in cells) and _holds_numbers(column, rows)


def are_amounts(columns: Sequence[str], rows: _Rows, flags: Sequence[str], *, told: bool) -> bool:
    """For columns that were named. Unless `told`, a few 2s among 0 and 1 are taken for slips."""
    if len(columns) < 2 or not all(_holds_numbers(column, rows) for column in columns):
        return False
    return any(holds_amounts(column, rows) for column in columns if told or column not in flags)


def may_be_no_amount(column: str, rows: _Rows) -> bool:
    """Whether its name or its cells suggest a class, an id or the row's number."""
    cells = [row[column] for row in rows]
    numbered = ([str(first + at) for at in range(len(cells))] for first in (0, 1))
    return cells in numbered or any(map(_NO_AMOUNT.fullmatch, words(column)))


def unpack_numbers(label: str, rows: Sequence[dict[str, str]], *, told: bool) -> tuple[str, ...]:
    """Where the column `label` holds several numbers, put a column for each in its place."""
    columns = _columns_in_label(label, rows)
    vectors = _vector_columns([row[label] for row in rows], told=told)
    if not columns and not (vectors and vectors.keys().isdisjoint(rows[0])):
        return ()
    for row, *cells in zip(rows, *vectors.values(), strict=True):
        del row[label]
        row.update(zip(vectors, cells, strict=True))
    return columns or tuple(vectors)


def _columns_in_label(label: str, rows: _Rows) -> tuple[str, ...]:
    """The columns a and b, where the `label` only repeats them as "a=1; b=2", as `split` writes."""
    names = tuple(pair.rpartition("=")[0] for pair in rows[0][label].split("; "))
    if len(names) < 2 or not all(name in rows[0] and _holds_numbers(name, rows) for name in names):
        return ()
    for row in rows:
        repeated = (pair.rpartition("=")[2] for pair in row[label].split("; "))
        if _values(repeated) != _values(row[name] for name in names):
            raise InputError(
                f"The label '{row[label]}' differs from the columns that it names. Make them "
                "agree, or name the columns with --label-column."
            )
    return names


def _values(cells: Iterable[str]) -> list[float | None]:
    return [each.value() if each else None for each in map(quantity, cells)]


def _vector_columns(cells: Sequence[str], *, told: bool) -> dict[str, list[str]]:
    """Lists of numbers as the columns 0, 1 and so on. Lists that may be tags give none.

    >>> _vector_columns(["[2, 2]", "[0, 7]"], told=False), _vector_columns(["[2, 3]"], told=False)
    ({'0': ['2', '0'], '1': ['2', '7']}, {})
    """
    items = [listed(cell) if cell else [] for cell in cells]
    lists = [each for each in items if each]
    found = {cell for each in lists for cell in each if cell}
    is_table = None not in items and len(set(map(len, lists))) == 1 and len(lists[0]) > 1
    if not is_table or not all(map(quantity, found)) or None not in map(flag_of, found):
        return {}
    repeats = sum(len(set(each)) < len(each) for each in lists)  # which no list of tags does
    if not (told or any(map(is_fraction, found)) or repeats > len(lists) / 10):
        return {}
    return {str(at): [each[at] if each else "" for each in items] for at in range(len(lists[0]))}
