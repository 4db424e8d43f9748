"""Whether the labels of the training rows are classes, tags or numbers."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from pixelproof.data.labels import tags
from pixelproof.data.labels.annotations import Kind
from pixelproof.data.labels.catalogue import Catalogue
from pixelproof.data.labels.numbers import Quantity, quantity
from pixelproof.data.labels.tags import LABEL_SEPARATOR, Tags
from pixelproof.data.names import words

Cell = str | Tags  # as it was typed, or as a table's columns or lists gave it

_MOSTLY = 0.7  # of the labels must be numbers
_MOST_GRADES = 10  # distinct values that may still be classes, such as 0.5, 1 and 1.5
_MOST_UNITS = 3  # more are the ends of names, as in 1st and 2nd
_FEWEST_LISTS = 3  # fewer than this, among a hundred rows or more, are slips
_CLASS_WORDS = re.compile(r"class(es|id)?|category|id|idx|index|code|species|breed|type|kind")
_NEUTRAL_WORDS = re.compile(r"labels?|targets?|y|gt|\d+")


@dataclass(frozen=True)
class Inference:
    kind: Kind
    reason: str = ""  # a clause, such as "the labels are numbers"
    hint: str = ""  # a note on another reading that is possible


def infer_kind(cells: Sequence[Cell], catalogue: Catalogue) -> Inference:
    cells = [cell for cell in cells if not tags.says_nothing(cell)]
    names = [name for name in map(lone_name, cells) if name is not None]
    numbers = _as_numbers(names, catalogue) if len(names) > _MOSTLY * len(cells) else None
    if numbers and numbers.kind == "number":
        return numbers
    lists = _as_tags(cells, catalogue) if catalogue.labels_from in ("table", "Python") else None
    if lists and lists.kind == "tags":
        return lists
    return numbers or lists or Inference("class")


def lone_name(cell: Cell) -> str | None:
    """None for a list of several tags, or of none."""
    if isinstance(cell, str):
        return cell
    return next(iter(cell)) if len(cell) == 1 else None


def _as_tags(cells: Sequence[Cell], catalogue: Catalogue) -> Inference | None:
    typed = Counter(cell for cell in cells if isinstance(cell, str))
    separator, are_lists = tags.find_separator(typed)
    if "labelled_by" in catalogue.columns and separator != LABEL_SEPARATOR:
        return None  # the Label page gives one class an image, whatever its name holds
    lists = sum(lone_name(cell) is None for cell in cells)
    if are_lists:
        lists += sum(n for cell, n in typed.items() if len(tags.split(cell, separator)) > 1)
    if lists >= _FEWEST_LISTS or (lists and len(cells) < 100):
        return Inference("tags", "an image may have several labels")
    if lists or are_lists is None:
        hint = "As the cells may list labels, you may want --task multilabel instead."
        return Inference("class", hint=hint)
    return None


def _as_numbers(names: Sequence[str], catalogue: Catalogue) -> Inference | None:
    read = {name: quantity(name) for name in set(names)}
    found = [each for name in names if (each := read[name])]
    counts = Counter(each.value() for each in found)
    units = Counter(each.unit.casefold() for each in found)
    in_common_units = sum(count for _, count in units.most_common(_MOST_UNITS))
    if len(counts) < 3 or in_common_units < _MOSTLY * len(names):
        return None
    are_many, are_rare = len(counts) > _MOST_GRADES, 2 * len(counts) > len(found)
    are_bare_integers = set(units) == {""} and all(value.is_integer() for value in counts)
    if are_bare_integers:
        are_amounts = are_many and not _are_class_ids(counts, found, catalogue)
    else:
        are_amounts = are_many or are_rare
    if are_amounts:
        hint = "If the numbers stand for classes, use --task classification instead."
        is_sure = are_rare or not are_bare_integers
        return Inference("number", "the labels are numbers", "" if is_sure else hint)
    if are_many or catalogue.labels_from in ("table", "Python"):
        hint = "As the labels are numbers, you may want --task regression instead."
        return Inference("class", hint=hint)
    return None


def _are_class_ids(counts: Counter[float], found: Sequence[Quantity], catalogue: Catalogue) -> bool:
    """For many whole numbers. A column's name tells; else classes each have several images."""
    header = words(catalogue.label_column or "")
    values = sorted(counts)
    if catalogue.labels_from == "IDX":
        return True
    if 2 * len(counts) > len(found) or values[0] < -1:
        return False
    if any(map(_CLASS_WORDS.fullmatch, header)):
        return True
    if not all(map(_NEUTRAL_WORDS.fullmatch, header)):
        return False
    steps = Counter(high - low for low, high in pairwise(values))
    step, uses = steps.most_common(1)[0]
    if uses > 0.8 * len(values) and (step > 1 or values[0] > 1):
        return False  # a scale, such as ages from 20 or angles in steps of 5
    return sum(count >= 3 for count in counts.values()) >= 0.9 * len(counts)
