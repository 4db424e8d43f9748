"""A row's label from its cells: one value, a list of them, or a 0 or 1 for each label."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from pixelproof.data.labels.annotations import Numbers
from pixelproof.data.labels.tags import Tags, listed
from pixelproof.data.names import folded, is_unlabelled
from pixelproof.errors import InputError

Labels = dict[int, str | Tags | Numbers | None]  # by row number: a cell as it was typed, or a list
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
        return {-1.0: False, 0.0: False, 1.0: True}.get(float(cell.replace(",", ".")))
    except ValueError:
        return _FLAG_WORDS.get(folded(cell))


def is_fraction(cell: str) -> bool:
    return _FRACTION.fullmatch(cell) is not None


def labels_in(table: str, rows: _Rows, columns: Sequence[str], flags: Sequence[str]) -> Labels:
    """`flags` are all the columns of 0 and 1, whether or not they are among the labels."""
    if len(columns) > 1:
        return _flagged(table, rows, columns, flags)
    cells = {number: row[columns[0]] if columns else "" for number, row in rows.items()}
    items = {number: listed(cell) for number, cell in cells.items()}
    lists = [each for each in items.values() if each is not None]
    if any(len(each) > 1 and any(map(is_fraction, each)) for each in lists):
        raise InputError(
            f"The column '{columns[0]}' of {table} holds several numbers an image. "
            "Give every image the same count of numbers, or the names of its labels."
        )
    is_vector = len(set(map(len, lists))) == 1 and len(lists[0]) > 1
    is_one_hot = is_vector and all(flag_of(cell) is not None for each in lists for cell in each)
    labels: Labels = {}
    for number, each in items.items():
        if each is None:
            labels[number] = cells[number] or None
        elif is_one_hot:
            labels[number] = frozenset(str(at) for at, cell in enumerate(each) if flag_of(cell))
        else:
            labels[number] = frozenset(filter(None, each))
    return labels


def numbers_in(rows: _Rows, columns: tuple[str, ...]) -> Labels:
    cells = {number: tuple(row[column] for column in columns) for number, row in rows.items()}
    return {number: Numbers(columns, own) if any(own) else None for number, own in cells.items()}


def names_in(label: object) -> Tags:
    """The class or the tags that a label is made of."""
    if isinstance(label, str):
        return frozenset([label])
    return label if isinstance(label, frozenset) else frozenset()


def renamed(label: str | Tags, names: Mapping[str, str]) -> str | Tags:
    if isinstance(label, str):
        return names.get(label, label)
    return frozenset(names.get(name, name) for name in label)


def uncertain_cells(rows: _Rows, columns: Sequence[str]) -> int:
    """Beside 1 alone, -1 is absent. Beside 0 or blanks too, it says that nobody was sure."""
    labelled = [row for row in rows.values() if any(row[column] for column in columns)]
    absent = [row[c] for row in labelled for c in columns if not flag_of(row[c])]
    count = sum(cell.startswith("-1") for cell in absent)
    return count if len(columns) > 1 and count < len(absent) else 0


def _flagged(table: str, rows: _Rows, columns: Sequence[str], flags: Sequence[str]) -> Labels:
    # Where a blank is the usual way to say "absent", a mark in any column shows a finished row.
    begun = [row for row in rows.values() if any(row[column] for column in columns)]
    with_blanks = sum(not all(row[column] for column in columns) for row in begun)
    blank_is_absent = with_blanks > max(1, len(begun) / 10)
    telling = {*columns, *flags} if blank_is_absent else columns
    labels: Labels = {}
    for number, row in rows.items():
        if odd := [column for column in columns if row[column] and flag_of(row[column]) is None]:
            raise InputError(
                f"Row {number} of {table} has '{row[odd[0]]}' in the column '{odd[0]}', which "
                "marks a label. Write 0 or 1 there, or name the labels with --label-column. If "
                "the columns hold amounts, give --task regression."
            )
        marked = frozenset(column for column in columns if flag_of(row[column]))
        is_blank = not any(row[column] for column in telling)
        labels[number] = None if is_blank or any(map(is_unlabelled, marked)) else marked
    if blank_is_absent:
        return labels
    unmarked = [number for number, each in labels.items() if each == frozenset()]
    gaps = {number for number in unmarked if not all(rows[number][c] for c in columns)}
    if all(each is None or len(names_in(each)) == 1 for n, each in labels.items() if n not in gaps):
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
    used = {label for each in labels.values() for label in names_in(each)}
    if not all(label.isdecimal() and int(label) in names for label in used):
        return labels
    by_text = {label: names[int(label)] for label in used}
    return {
        number: renamed(each, by_text) if isinstance(each, str | frozenset) else each
        for number, each in labels.items()
    }
