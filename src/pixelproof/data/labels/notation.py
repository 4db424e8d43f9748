"""How one data set writes its labels. All text becomes an annotation here."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from pixelproof.data.labels import tags
from pixelproof.data.labels.annotations import SHAPE_KINDS, Annotation, Kind, Numbers
from pixelproof.data.labels.numbers import number_text, quantity
from pixelproof.data.labels.shapes.annotations import Legend
from pixelproof.data.labels.tags import LABEL_SEPARATOR, Tags
from pixelproof.data.names import CODE_LENGTH, plain, spelling_key
from pixelproof.errors import InputError


class UnreadableLabel(InputError):
    """Some text is no annotation of the data set's kind. The message is a clause that says why."""


def _key(name: str) -> str:
    return plain(name) if len(plain(name)) <= CODE_LENGTH else spelling_key(name)


@dataclass(frozen=True)
class Notation:
    kind: Kind = "class"
    separator: str = LABEL_SEPARATOR  # between tags
    vocabulary: tuple[str, ...] = ()  # the classes or tags of the training rows
    decimals: str = ""  # the marks that are known to come before decimals
    thousands: str = ""  # the mark that is known to group digits
    unit: str = ""
    legend: Legend | None = None  # of boxes, points or masks
    columns: Mapping[str, "Notation"] = field(
        default_factory=dict, hash=False
    )  # of several numbers

    def parse(self, text: str) -> Annotation:
        """From a cell of this data set, a correction to it, or canonical text.

        >>> Notation("number", thousands=".", unit="g").parse("1.040 g")
        1040.0
        """
        if self.kind == "tags":
            return self._tags(text)
        if self.columns:
            return self.numbers(self._cells(text))
        if self.kind == "number":
            return self._number(text)
        if self.kind in SHAPE_KINDS:
            raise UnreadableLabel(f"{self.kind} cannot be typed; correct them in a labelling tool")
        return self._spelled(text)

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {_key(name): name for name in self.vocabulary} | {n: n for n in self.vocabulary}

    def _spelled(self, name: str) -> str:
        return self._spellings.get(name) or self._spellings.get(_key(name), name)

    def spelled(self, names: Tags) -> Tags:
        """With the vocabulary's spelling of each tag that it has."""
        return frozenset(map(self._spelled, names))

    def _tags(self, text: str) -> Tags:
        """A correction or a later table may use another separator, so known tags decide."""
        for separator in (LABEL_SEPARATOR, self.separator, *tags.SEPARATORS[1:]):
            reading = self.spelled(tags.split(text, separator))
            if reading <= self._spellings.keys():
                return reading
        return self.spelled(tags.split(text, self.separator))

    def _cells(self, text: str) -> Sequence[str]:
        """From "a=1; b=2", or from "1; 2"."""
        pattern = ";".join(rf"\s*(?:{re.escape(name)}\s*=)?([^;]*)" for name in self.columns)
        if not (found := re.fullmatch(pattern, text)):
            example = "; ".join(f"{name}=1" for name in self.columns)
            raise UnreadableLabel(f"'{text}' is not a number for each column, as in '{example}'")
        return found.groups()

    def numbers(self, cells: Sequence[str]) -> Numbers:
        """From one cell for each of its `columns`."""
        parsed = []
        for (name, own), cell in zip(self.columns.items(), cells, strict=True):
            try:
                parsed.append(number_text(own._number(cell.strip())))
            except UnreadableLabel as error:
                problem = str(error) if cell.strip() else "the cell is empty"
                raise UnreadableLabel(f"in the column '{name}', {problem}") from error
        return Numbers(tuple(self.columns), tuple(parsed))

    def _number(self, text: str) -> float:
        found = quantity(text)
        if found is None or found.unit.casefold() not in ("", self.unit.casefold()):
            of_unit = f" of {self.unit}" if self.unit else ""
            raise UnreadableLabel(f"'{text}' is not a number{of_unit}")
        if (mark := found.doubtful_mark) not in self.decimals + self.thousands:
            raise UnreadableLabel(f"'{text}' could be {found.value():g} or {found.value(mark):g}")
        return found.value(self.thousands)
