"""The reader's last step: from cells to typed annotations, and the notation that they show."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby

from pixelproof.data.labels import tags
from pixelproof.data.labels.annotations import Annotation, Kind, Numbers, text_of
from pixelproof.data.labels.catalogue import Catalogue, Entry
from pixelproof.data.labels.cells import names_in
from pixelproof.data.labels.kinds import Cell, Inference, infer_kind, lone_name
from pixelproof.data.labels.notation import Notation, UnreadableLabel
from pixelproof.data.labels.numbers import Quantity, quantity, role_of
from pixelproof.data.labels.spelling import merge_spellings
from pixelproof.data.labels.tags import NONE
from pixelproof.data.names import natural_key
from pixelproof.errors import InputError
from pixelproof.stats.wording import counted, quoted

_MANY_BLANKS = 0.35  # of the rows, after one standard error is taken off


def annotated(catalogue: Catalogue, told: Kind | Notation | None, *, unlabelled: bool) -> Catalogue:
    """`told` is the kind, or an earlier run's notation. With `unlabelled`, blanks are expected."""
    earlier = told if isinstance(told, Notation) else None
    kind = told.kind if isinstance(told, Notation) else told
    cells = _cells(catalogue.training)
    found = Inference(kind) if kind else infer_kind(cells, catalogue)
    has_numbers = any(isinstance(entry.annotation, Numbers) for entry in catalogue.entries)
    if (earlier and earlier.columns) or has_numbers:
        catalogue = _with_numbers(catalogue, None if unlabelled else told)
        found = Inference("number", "the labels are numbers")
    elif found.kind == "number":
        catalogue = _parsed(catalogue, _number_notation(catalogue, earlier))
    elif found.kind == "tags":
        catalogue = _with_tags(catalogue, earlier, unlabelled=unlabelled)
    else:
        catalogue = _with_classes(catalogue, keep_lists=kind is not None)
        own = replace(catalogue, notation=_with_vocabulary(catalogue))
        catalogue = _parsed(catalogue, earlier) if earlier else own
    entries = {(entry.path, entry.annotation): entry for entry in catalogue.entries}
    return replace(
        catalogue,
        entries=tuple(entries.values()),
        kind_reason=found.reason,
        notes=(*catalogue.notes, *filter(None, [found.hint])),
    )


def _cells(entries: Sequence[Entry]) -> list[Cell]:
    return [e.annotation for e in entries if isinstance(e.annotation, str | frozenset)]


def _name_in(cell: Annotation) -> str:
    return (isinstance(cell, frozenset) and lone_name(cell)) or text_of(cell)


def _parsed(catalogue: Catalogue, notation: Notation) -> Catalogue:
    @cache
    def parse(cell: Annotation) -> Annotation:
        if notation.kind == "tags" and isinstance(cell, frozenset):
            return notation.spelled(cell)
        if isinstance(cell, Numbers):
            return notation.numbers(cell.cells)
        return notation.parse(_name_in(cell))

    def read(entry: Entry) -> Entry:
        if entry.annotation is None:
            return entry
        try:
            return replace(entry, annotation=parse(entry.annotation))
        except UnreadableLabel as error:
            return replace(entry, annotation=None, label_problem=str(error))

    return replace(catalogue, entries=tuple(map(read, catalogue.entries)), notation=notation)


def _with_classes(catalogue: Catalogue, *, keep_lists: bool) -> Catalogue:
    """With `keep_lists`, each combination of labels is a class."""

    def read(entry: Entry) -> Entry:
        cell = entry.annotation
        if not isinstance(cell, frozenset):
            return entry
        if len(cell) == 1 or keep_lists:
            return replace(entry, annotation=_name_in(cell))
        problem = f"has {counted(len(cell), 'label')}, where the other images have one"
        return replace(entry, annotation=None, label_problem=problem)

    return _respelled(replace(catalogue, entries=tuple(map(read, catalogue.entries))))


def _respelled(catalogue: Catalogue) -> Catalogue:
    if catalogue.labels_from not in ("table", "Python"):  # the others have done so
        return catalogue
    entries, notes = merge_spellings(catalogue.entries, typed=True)
    return replace(catalogue, entries=entries, notes=(*catalogue.notes, *notes))


def _with_tags(catalogue: Catalogue, earlier: Notation | None, *, unlabelled: bool) -> Catalogue:
    catalogue = _without_blanks(catalogue, unlabelled=unlabelled)
    typed = {cell for cell in _cells(catalogue.training) if isinstance(cell, str)}
    separator, are_lists = tags.find_separator(typed)
    if earlier:
        own = separator if are_lists else earlier.separator
        return _parsed(catalogue, replace(earlier, separator=own))
    notation = _with_vocabulary(_parsed(catalogue, Notation("tags", separator)))
    catalogue = _respelled(_parsed(catalogue, notation))
    return replace(catalogue, notation=_with_vocabulary(catalogue))


def _with_vocabulary(catalogue: Catalogue) -> Notation:
    names = {name for cell in _cells(catalogue.training) for name in names_in(cell)}
    return replace(catalogue.notation, vocabulary=tuple(sorted(names, key=natural_key)))


def _without_blanks(catalogue: Catalogue, *, unlabelled: bool) -> Catalogue:
    """Settle whether each blank cell means that its image has no tag, or is yet to be labelled."""

    def is_blank(entry: Entry) -> bool:
        if isinstance(entry.annotation, str):
            return tags.is_blank(entry.annotation)
        return entry.label is None and entry.columns.get(catalogue.label_column or "") == ""

    filled = [e for e in catalogue.entries if e.label is not None and not is_blank(e)]
    begun = {entry.part for entry in filled}
    # A table that has its own way to write "no tag" or "unlabelled" means the other by a blank.
    cells = {entry.columns.get(catalogue.label_column or "", "") for entry in filled} - {""}
    says_none = any(tags.listed(c) is not None or not tags.split(c, ";") for c in cells)
    says_undecided = any(map(tags.is_undecided, cells))
    means_none = not (unlabelled or says_none or "labelled_by" in catalogue.columns)
    entries, emptied = [], 0
    for entry in catalogue.entries:
        if is_blank(entry) and means_none and entry.part in begun:
            entries.append(replace(entry, annotation=frozenset()))
            emptied += 1
        elif is_blank(entry) or tags.is_undecided(entry.label or ""):
            entries.append(replace(entry, annotation=None))
        else:
            entries.append(entry)
    if not emptied:
        return replace(catalogue, entries=tuple(entries))
    for part in begun if not says_undecided else ():
        _require_few_blanks([is_blank(e) for e in catalogue.entries if e.part == part], catalogue)
    note = f"Read {counted(emptied, 'empty cell')} as having none of the labels."
    return replace(catalogue, entries=tuple(entries), notes=(*catalogue.notes, note))


def _require_few_blanks(blanks: Sequence[bool], catalogue: Catalogue) -> None:
    """Many blanks, or a run of them that chance would not give, may be work that is left."""
    share = sum(blanks) / len(blanks)
    longest = max((len(list(run)) for is_blank, run in groupby(blanks) if is_blank), default=0)
    is_many = (
        share - math.sqrt(share * (1 - share) / len(blanks)) >= _MANY_BLANKS and sum(blanks) > 3
    )
    if is_many or (longest and len(blanks) * share**longest < 0.001):
        raise InputError(
            f"{sum(blanks):,} of {len(blanks):,} cells in the column '{catalogue.label_column}' "
            f"are empty. If those images have none of the labels, write {NONE} there. If they are "
            "not labelled yet, write ? there or delete their rows."
        )


def _with_numbers(catalogue: Catalogue, told: Kind | Notation | None) -> Catalogue:
    """Each of several columns has a notation of its own."""
    earlier = told.columns if isinstance(told, Notation) else {}
    given = catalogue.label_columns
    if not earlier and told not in (None, "number"):
        raise InputError(
            f"The columns {quoted(given)} give each image several numbers, and one label is "
            "needed here. Name its column with --label-column."
        )
    names = tuple(earlier or given)
    if set(names) == set(given):
        given = names
    elif len(names) != len(given) or set(names) & set(given):  # others stand for them, in order
        raise InputError(
            f"The run learned the columns {quoted(names)}, and DATA gives {quoted(given)}. Give "
            "a number for each, and name their columns with --label-column."
        )

    def annotated_by(read: Callable[[Entry], Annotation]) -> Catalogue:
        entries = (replace(e, annotation=read(e)) if e.label else e for e in catalogue.entries)
        return replace(catalogue, entries=tuple(entries))

    def notation_of(name: str, column: str) -> Notation:
        try:
            return _number_notation(annotated_by(lambda e: e.columns[column]), earlier.get(name))
        except InputError as error:
            raise InputError(f"In the column '{column}': {error}") from error

    columns = dict(zip(names, map(notation_of, names, given), strict=True))
    typed = annotated_by(lambda e: Numbers(names, tuple(e.columns[c] for c in given)))
    return _parsed(typed, Notation("number", columns=columns))


def _number_notation(catalogue: Catalogue, earlier: Notation | None) -> Notation:
    """The training rows decide. The other rows, and then an earlier run, settle what is left."""
    names = [_name_in(cell) for cell in _cells(catalogue.training) if not tags.says_nothing(cell)]
    training = [each for each in map(cache(quantity), names) if each]
    if 2 * len(training) < len(names):
        example = next(name for name in names if quantity(name) is None)
        raise InputError(
            f"Regression needs numbers, and most labels are like {example!r}. Name the column of "
            "numbers with --label-column, or change --task."
        )
    every_name = {_name_in(cell) for cell in _cells(catalogue.entries)}
    whole = [each for each in map(quantity, every_name) if each]
    decimals, thousands = "", ""
    for mark in ".,":
        role = role_of(mark, training) or role_of(mark, whole) or _usual_role(mark, earlier)
        doubtful = min((e for e in whole if e.doubtful_mark == mark), key=str, default=None)
        if role is None and doubtful and not (earlier is None and _are_decimals(mark, whole)):
            raise InputError(
                f"The label '{doubtful.digits}' could be {doubtful.value():g} or "
                f"{doubtful.value(mark):g}, and the other labels do not tell which. Write the "
                "numbers without a mark for thousands, or write one with a fourth decimal."
            )
        if role == "thousands":
            thousands = mark
        elif role or doubtful:
            decimals += mark
    unit = _unit(training, earlier.unit if earlier else "")
    return Notation("number", decimals=decimals, thousands=thousands, unit=unit)


def _usual_role(mark: str, earlier: Notation | None) -> str | None:
    if earlier and mark == earlier.thousands:
        return "thousands"
    return "decimals" if earlier and mark == earlier.decimals else None


def _are_decimals(mark: str, column: Sequence[Quantity]) -> bool:
    """Programs write three decimals after a point, and all such values keep their proportions."""
    return mark == "." and all(each.doubtful_mark == mark or not each.value() for each in column)


def _unit(column: Sequence[Quantity], earlier: str) -> str:
    """A stray unit sets its row aside, but two that are both in use would need converting."""
    spellings = {each.unit.casefold(): each.unit for each in column}
    counts = Counter(each.unit.casefold() for each in column if each.unit)
    common = [spellings[unit] for unit, count in counts.items() if count > len(column) / 10]
    if earlier and earlier.casefold() not in map(str.casefold, common):
        common.append(earlier)
    if len(common) > 1:
        raise InputError(
            f"The labels are numbers in different units ({quoted(sorted(common))}). Write them "
            "all in one. If they are classes, use --task classification."
        )
    return common[0] if common else ""
