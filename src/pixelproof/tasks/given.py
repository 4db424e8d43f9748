"""Another tool's answers as a table, from which each task takes its columns."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np

from pixelproof.data import Notation, UnreadableLabel
from pixelproof.data.labels.headers import key_of, matching
from pixelproof.errors import InputError
from pixelproof.stats.estimates import Floats
from pixelproof.stats.wording import quoted

# Headers are compared without case, spaces or punctuation.
PREDICTED = r"y?pred(icted|ictions?)?(label|class|value|tag)?s?|answers?"
_CHANCE_PREFIXES = ("p_", "prob_", "proba_", "probability_", "score_", "")


@dataclass(frozen=True, kw_only=True)
class Given:
    name: str
    header: Sequence[str]  # without the column of paths
    rows: Sequence[tuple[int, Mapping[str, str]]]  # for each scored image, with its number
    notes: list[str] = field(default_factory=list)  # on what had to be filled in

    def column(self, pattern: str) -> str | None:
        return next(iter(matching(re.compile(pattern), self.header)), None)

    def parsed(self, column: str, parse: Callable[[str], Any]) -> list[Any]:
        values = []
        for number, row in self.rows:
            try:
                values.append(parse(row[column]))
            except UnreadableLabel as problem:
                raise InputError(
                    f"Row {number} of {self.name} has no usable answer in the column '{column}': "
                    f"{problem}. Correct that cell."
                ) from problem
        return values

    def numbers(self, column: str) -> Floats:
        return np.array(self.parsed(column, number_in))

    def chances(self, column: str) -> Floats:
        chances = self.numbers(column)
        if not (chances.min() >= 0 and chances.max() <= 1 + 1e-4):
            raise InputError(
                f"The column '{column}' of {self.name} runs from {chances.min():g} to "
                f"{chances.max():g}. Give probabilities, from 0 to 1."
            )
        return chances

    def probabilities(self, names: Sequence[str]) -> dict[str, Floats]:
        """Of those of the `names` that have a column, such as p_cat."""
        by_key = {key_of(column): column for column in self.header}
        for prefix in _CHANCE_PREFIXES:
            spelled = {name: prefix + name for name in names}
            columns = {name: text for name, text in spelled.items() if text in self.header}
            if not columns and len(set(map(key_of, spelled.values()))) == len(names):
                keys = {name: key_of(text) for name, text in spelled.items()}
                columns = {name: by_key[key] for name, key in keys.items() if key in by_key}
            if columns:
                return {name: self.chances(column) for name, column in columns.items()}
        return {}

    def answers(self, patterns: Sequence[str], parse: Callable[[str], Any], truth: Any) -> Any:
        """From the first column that a pattern names, or None.

        Answers are often added to a table that holds the true labels, which must not be scored.
        """
        named = [column for pattern in patterns if (column := self.column(pattern))]
        others = [column for column in self.header if key_of(column) != "probability"]
        for column in named:
            values = np.array(self.parsed(column, parse))
            is_an_answer = column == self.column(PREDICTED) or self.column("known|low")
            if is_an_answer or others == [column] or not np.array_equal(values, truth):
                return values
        return None

    def lacking(self, wanted: str) -> InputError:
        return InputError(
            f"{self.name} has no column of answers besides any copy of the true labels. Its "
            f"columns are {quoted(self.header, most=12)}. Give {wanted}."
        )


def number_in(cell: str) -> float:
    """
    >>> number_in("1e-05"), number_in("0,875")
    (1e-05, 0.875)
    """
    try:
        number = float(cell)
    except ValueError:  # perhaps a decimal comma; 1,234 is refused, since it has two readings
        number = cast("float", Notation("number", decimals=".").parse(cell))
    if not np.isfinite(number):
        raise UnreadableLabel(f"'{cell}' is not a number")
    return number
