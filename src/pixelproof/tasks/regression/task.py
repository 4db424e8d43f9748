"""Values, and the scoring of answers with prediction intervals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pixelproof.data import Notation
from pixelproof.data.labels.numbers import unmistakable
from pixelproof.options import Options
from pixelproof.stats.estimates import Difference, Floats
from pixelproof.stats.ids import Strata
from pixelproof.stats.scores import Score
from pixelproof.stats.wording import listed
from pixelproof.tasks.given import PREDICTED, Given, number_in
from pixelproof.tasks.page import TaskPage
from pixelproof.tasks.regression import metrics
from pixelproof.tasks.regression.breakdown import ValueBreakdown
from pixelproof.tasks.regression.records import Errors
from pixelproof.tasks.regression.values import Values
from pixelproof.tasks.scoring import Task
from pixelproof.tasks.table import Answers, Disagreement, ScoredTable, column_of, unrounded

_ANSWERS = ("value", "low", "high")  # another tool may give only the first


@dataclass(frozen=True)
class Regression(Task):
    name = "regression"
    kind = "number"
    metric = metrics.MEAN_ABSOLUTE_ERROR
    subset_noun = "range"
    mistaken = "lay outside the prediction interval"

    values: Values

    @classmethod
    def from_labels(cls, labels: Sequence[float], options: Options, notation: Notation) -> Self:
        return cls(Values.of(np.array(labels, float), notation))

    @property
    def notation(self) -> Notation:
        own = self.values
        return Notation("number", decimals=own.decimals, thousands=own.thousands, unit=own.unit)

    @property
    def contents(self) -> str:
        low, high = (f"{self.values.edges[at]:.15g}" for at in (0, -1))
        return f"with values from {low} to {high}"

    @property
    def stratum_names(self) -> Sequence[str]:
        return self.values.range_names

    def encode(self, labels: Sequence[float]) -> Floats:
        return np.array(labels, dtype=float)

    def strata(self, truth: Floats) -> Strata:
        return self.values.ranges(truth)

    def images_of(self, strata: Sequence[str]) -> str:
        return f"images with values of {listed(strata)}"

    def fitted_on(self, truth: Floats) -> Self:
        scales = Values.of(truth, self.notation).scales
        return replace(self, values=replace(self.values, scales=scales))

    def columns(self, answers: Answers) -> Mapping[str, Sequence[str | float]]:
        return {
            "predicted": [self._as_label(each) for each in answers["value"].tolist()],
            **{name: unrounded(answers[name]) for name in _ANSWERS if name in answers},
        }

    def _as_label(self, value: float) -> str:
        return unmistakable(self.values.text(value).replace(",", ""))

    def from_columns(self, rows: Sequence[Mapping[str, Any]]) -> Answers:
        return {name: column_of(rows, name) for name in _ANSWERS if name in rows[0]}

    def given(self, table: Given, truth: Floats) -> Answers:
        exact = ["value"] if table.column("low") else []  # `images.csv` also has it rounded
        values = table.answers([*exact, PREDICTED, "value", "label"], number_in, truth)
        if values is None:
            raise table.lacking("a column 'value' or 'predicted'")
        low, high = table.column("low(er)?"), table.column("high|upper")
        bounds = {"low": table.numbers(low), "high": table.numbers(high)} if low and high else {}
        return {"value": values, **bounds}

    def score(self, table: ScoredTable, *, in_full: bool = False) -> Score:
        return metrics.score(table, self.values.spread, in_full=in_full)

    def compare(self, first: ScoredTable, second: ScoredTable) -> Difference:
        return metrics.paired_difference(first, second)

    def disagreements(self, table: ScoredTable) -> list[Disagreement]:
        """The values that lie outside their intervals, by how far."""
        measure = "its interval allows" if metrics.has_intervals(table) else "90% of answers are"
        surprise, suspect = metrics.surprise(table), metrics.suspect(table)
        outside = np.flatnonzero(~metrics.covered(table))
        return [
            Disagreement(
                row=row,
                suggested=self._as_label(float(table.answers["value"][row])),
                probability=None,
                strength=f"{surprise[row]:,.1f} times as far off as {measure}",
                is_suspect=bool(suspect[row]),
            )
            for row in outside[np.argsort(-surprise[outside], kind="stable")].tolist()
        ]

    def page(self, table: ScoredTable, images: str) -> TaskPage:
        return self.breakdown(table).page(table, images)

    def breakdown(self, table: ScoredTable) -> ValueBreakdown:
        return ValueBreakdown(values=self.values, residuals=Errors.of(table, self.values))
