"""A row's label from its cells: one value, a list of them, or a 0 or 1 for each label."""

import ast
import json
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from pixelproof.data.labels.catalogue import LABEL_SEPARATOR
from pixelproof.data.names import folded, is_unlabelled
from pixelproof.errors import InputError

Labels = dict[int, list[str] | None]  # by row number; None for an unlabelled row
_Rows = Mapping[int, Mapping[str, str]]

_FLAG_WORDS = {"true": True, "yes": True, "x": True, "✓": True, "false": False, "no": False}
_FRACTION = re.compile(r"[-+]?\d*[.,]\d*[1-9]\d*")
_NUMBER_FIRST = re.compile(r"(\d+)[\s:,;=]+(.+)")
_NUMBER_LAST = re.compile(r"(.+?)[\s:,;=]+(\d+)")


@lru_cache(maxsize=256)
def flag_of(cell: str) -> bool | None:
    """
    >>> flag_of("1.0"), flag_of("FALSE"), flag_of("2")
    (True, False, None)
    """
    try:
        return {0.0: False, 1.0: True}.get(float(cell.replace(",", ".")))
    except ValueError:
        return _FLAG_WORDS.get(folded(cell))


def is_fraction(cell: str) -> bool:
    return _FRACTION.fullmatch(cell) is not None


def labels_in(table: str, rows: _Rows, columns: Sequence[str]) -> Labels:
    if len(columns) > 1:
        return _flagged(table, rows, columns)
    labels = {n: _listed(row[columns[0]]) if columns else None for n, row in rows.items()}
    lists = [each for each in labels.values() if each is not None]
    if any(len(each) > 1 and any(map(is_fraction, each)) for each in lists):
        raise InputError(
            f"The column '{columns[0]}' of {table} holds several numbers an image. "
            "Give one number, or the names of the image's labels."
        )
    is_vector = len(set(map(len, lists))) == 1 and len(lists[0]) > 1
    if is_vector and all(flag_of(cell) is not None for each in lists for cell in each):
        return {
            number: each and [str(place) for place, cell in enumerate(each) if flag_of(cell)]
            for number, each in labels.items()
        }
    return labels


def joined(labels: Sequence[str] | None) -> str | None:
    return None if labels is None else LABEL_SEPARATOR.join(dict.fromkeys(labels))


def _listed(cell: str) -> list[str] | None:
    """
    >>> _listed("a, b"), _listed("['a', 'b']"), _listed('{"choices": ["a"]}'), _listed("[a]")
    (['a, b'], ['a', 'b'], ['a'], ['[a]'])
    """
    if not cell.startswith(("[", '{"choices"')):
        return [cell] if cell else None
    try:
        value: Any = json.loads(cell) if "'" not in cell[:2] else ast.literal_eval(cell)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return [cell]
    value = value["choices"] if isinstance(value, dict) else value
    return [str(each).strip() for each in value] if isinstance(value, list) else [cell]


def _flagged(table: str, rows: _Rows, columns: Sequence[str]) -> Labels:
    labels: Labels = {}
    for number, row in rows.items():
        if odd := [column for column in columns if row[column] and flag_of(row[column]) is None]:
            raise InputError(
                f"Row {number} of {table} has '{row[odd[0]]}' in the column '{odd[0]}', which "
                "marks a label. Write 0 or 1 there, or name the labels with --label-column."
            )
        marked = [column for column in columns if flag_of(row[column])]
        is_blank = not any(row[column] for column in columns)
        labels[number] = None if is_blank or any(map(is_unlabelled, marked)) else marked
    gaps = {n for n, each in labels.items() if each == [] and not all(rows[n][c] for c in columns)}
    if all(each is None or len(each) == 1 for n, each in labels.items() if n not in gaps):
        labels |= dict.fromkeys(gaps)  # in a one-hot table, the empty cell may be the lost 1
    return labels


def with_class_names(labels: Labels, lines: Sequence[str], first: int) -> Labels:
    """Replace class numbers by the names in `lines`. Unnumbered lines count from `first`."""
    names = dict(enumerate(lines, start=first))
    for pattern, (number, name) in ((_NUMBER_LAST, (2, 1)), (_NUMBER_FIRST, (1, 2))):
        if all(found := [pattern.fullmatch(line) for line in lines]):
            numbered = {int(each[number]): each[name] for each in found if each}
            # In "grade 1" and "grade 2", the number belongs to the name.
            names = numbered if len(set(numbered.values())) == len(lines) else names
    used = {label for each in labels.values() for label in each or ()}
    if not all(label.isdecimal() and int(label) in names for label in used):
        return labels
    return {n: each and [names[int(label)] for label in each] for n, each in labels.items()}
