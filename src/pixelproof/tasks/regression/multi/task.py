"""Several columns of values, scored one by one and as a whole."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pixelproof.data import Notation
from pixelproof.data.labels.annotations import Numbers
from pixelproof.data.labels.numbers import number_text
from pixelproof.options import Options
from pixelproof.stats.estimates import Difference, Floats
from pixelproof.stats.ids import Mask, Strata
from pixelproof.stats.sampling import Sampling, Statistic, mean, mean_statistics, ratio
from pixelproof.stats.scores import Score
from pixelproof.stats.wording import counted
from pixelproof.tasks.given import Given
from pixelproof.tasks.page import TaskPage
from pixelproof.tasks.regression import metrics
from pixelproof.tasks.regression.multi.breakdown import ColumnsBreakdown, joined_page
from pixelproof.tasks.regression.task import Regression
from pixelproof.tasks.scoring import Task
from pixelproof.tasks.table import Answers, Disagreement, ScoredTable, side_by_side

FIELDS = ("value", "low", "high")  # of the answers, each (images, columns)


def answers_at(answers: Answers, column: int) -> Answers:
    return {name: answers[name][..., column] for name in FIELDS if name in answers}


def table_at(table: ScoredTable, column: int) -> ScoredTable:
    return replace(table, truth=table.truth[:, column], answers=answers_at(table.answers, column))


@dataclass(frozen=True)
class MultiRegression(Task):
    name, kind = Regression.name, Regression.kind
    metric = metrics.RELATIVE_ABSOLUTE_ERROR
    subset_noun, mistaken = Regression.subset_noun, Regression.mistaken

    parts: Mapping[str, Regression]  # by column

    @classmethod
    def from_labels(cls, labels: Sequence[Numbers], options: Options, notation: Notation) -> Self:
        columns = zip(notation.columns.items(), _stacked(labels).T, strict=True)
        return cls(
            {n: Regression.from_labels(values, options, own) for (n, own), values in columns}
        )

    @property
    def notation(self) -> Notation:
        return Notation("number", columns={n: part.notation for n, part in self.parts.items()})

    @property
    def choices(self) -> Sequence[str]:
        return list(self.parts)

    @property
    def contents(self) -> str:
        return f"with {counted(len(self.parts), 'number')} each"

    def encode(self, labels: Sequence[Numbers]) -> Floats:
        return _stacked(labels).reshape(-1, len(self.parts))

    def fitted_on(self, truth: Floats) -> Self:
        columns = zip(self.parts.items(), truth.T, strict=True)
        return replace(self, parts={name: part.fitted_on(own) for (name, part), own in columns})

    @property
    def _stratified(self) -> str:
        """The first of the columns that have the most ranges."""
        return max(self.parts, key=lambda name: len(self.parts[name].stratum_names))

    @property
    def stratum_names(self) -> Sequence[str]:
        name = self._stratified
        return [f"{name} {each}" for each in self.parts[name].stratum_names]

    def strata(self, truth: Floats) -> Strata:
        name = self._stratified
        return self.parts[name].strata(truth[:, self.choices.index(name)])

    def subsets(self, truth: Floats) -> Mapping[str, Mask]:
        return {
            f"{name} {subset}": rows
            for (name, part), own in zip(self.parts.items(), truth.T, strict=True)
            for subset, rows in part.subsets(own).items()
        }

    def columns(self, answers: Answers) -> Mapping[str, Sequence[str | float]]:
        columns = {
            f"{key}_{name}": cells
            for at, (name, part) in enumerate(self.parts.items())
            for key, cells in part.columns(answers_at(answers, at)).items()
        }
        rows = zip(*(columns.pop(f"predicted_{name}") for name in self.parts), strict=True)
        labels = [str(Numbers(tuple(self.parts), tuple(map(str, row)))) for row in rows]
        return {"predicted": labels, **columns}

    def from_columns(self, rows: Sequence[Mapping[str, Any]]) -> Answers:
        def cells(row: Mapping[str, Any], name: str) -> dict[str, Any]:
            return {key: row[f"{key}_{name}"] for key in FIELDS if f"{key}_{name}" in row}

        parts = self.parts.items()
        return side_by_side([part.from_columns([cells(r, n) for r in rows]) for n, part in parts])

    def given(self, table: Given, truth: Floats) -> Answers:
        def values(name: str, own: Floats) -> Floats:
            for column in (f"value_{name}", f"predicted_{name}", f"pred_{name}", f"{name}_pred"):
                if column in table.header:
                    return table.numbers(column)
            if name in table.header and not np.array_equal(table.numbers(name), own):
                return table.numbers(name)
            raise table.lacking(f"a column 'value_{name}'")

        answers = {"value": np.column_stack(list(map(values, self.parts, truth.T)))}
        bounds = {key: [f"{key}_{name}" for name in self.parts] for key in ("low", "high")}
        if {*bounds["low"], *bounds["high"]} <= set(table.header):
            for key, columns in bounds.items():
                answers[key] = np.column_stack(list(map(table.numbers, columns)))
        return answers

    def _each(self, table: ScoredTable) -> Iterator[tuple[str, Regression, ScoredTable]]:
        for at, (name, part) in enumerate(self.parts.items()):
            yield name, part, table_at(table, at)

    def _errors(self, table: ScoredTable) -> dict[str, Statistic]:
        """Means over the columns: of their errors, and of each as a share of the median's."""

        def of_column(part: Regression, own: ScoredTable) -> dict[str, Statistic]:
            error = mean(np.abs(metrics.residuals(own)))
            deviations = np.abs(own.truth - np.median(own.truth))
            if not deviations.any():  # these images do not show how much the column varies
                deviations += part.values.spread
            relative = ratio(error, mean(deviations))
            return {self.metric.key: relative, Regression.metric.key: error}

        return mean_statistics(of_column(part, own) for _, part, own in self._each(table))

    def score(self, table: ScoredTable, *, in_full: bool = False) -> Score:
        values = [part.values for part in self.parts.values()]
        spreads = {self.metric.key: 1.0}
        if len({each.unit.casefold() for each in values}) == 1:  # or their mean has no unit
            spreads[Regression.metric.key] = float(np.mean([each.spread for each in values]))
        errors = self._errors(table)
        found = {key: metrics.estimated(errors[key], table, each) for key, each in spreads.items()}
        for name, part, own in self._each(table):
            figures = part.score(own, in_full=in_full).metrics
            found |= {f"{key}_{name}": each for key, each in figures.items()}
        return Score(len(table), table.group_count, found)

    def compare(self, first: ScoredTable, second: ScoredTable) -> Difference:
        ours, theirs = (self._errors(each)[self.metric.key] for each in (first, second))
        return Sampling(first.groups).difference(theirs, ours, (ours.value + theirs.value) / 2)

    def disagreements(self, table: ScoredTable) -> list[Disagreement]:
        """For each image, the value that lies furthest outside its interval."""
        found = []
        for at, (name, part, own) in enumerate(self._each(table)):
            surprise = metrics.surprise(own)
            for each in part.disagreements(own):
                # Taken as a correction, the suggestion must leave the other columns as they are.
                cells = list(map(number_text, table.truth[each.row]))
                cells[at] = each.suggested
                label = str(Numbers(tuple(self.parts), tuple(cells)))
                named = replace(each, suggested=label, strength=f"{name} is {each.strength}")
                found.append((surprise[each.row], named))
        worst: dict[int, Disagreement] = {}
        for _, each in sorted(found, key=lambda pair: -pair[0]):
            worst.setdefault(each.row, each)
        return list(worst.values())

    def breakdown(self, table: ScoredTable) -> ColumnsBreakdown:
        each = list(self._each(table))
        return ColumnsBreakdown(
            columns={name: part.breakdown(own) for name, part, own in each},
            column_scores={name: part.score(own, in_full=True) for name, part, own in each},
        )

    def page(self, table: ScoredTable, images: str) -> TaskPage:
        pages = {name: part.page(own, images) for name, part, own in self._each(table)}
        return joined_page(pages, images)


def _stacked(labels: Sequence[Numbers]) -> Floats:
    return np.array([each.cells for each in labels], dtype=float)
