"""Classes, and the scoring of their probabilities."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from pixelproof.data import Notation, UnreadableLabel, natural_key
from pixelproof.data.names import some_of
from pixelproof.errors import InputError
from pixelproof.options import Options
from pixelproof.stats.estimates import Difference
from pixelproof.stats.ids import ClassIds, Strata
from pixelproof.stats.scores import Score
from pixelproof.stats.wording import quoted
from pixelproof.tasks.classification import metrics
from pixelproof.tasks.classification.breakdown import ClassBreakdown
from pixelproof.tasks.classification.catching import Threshold
from pixelproof.tasks.classification.given import given_answers
from pixelproof.tasks.given import Given
from pixelproof.tasks.page import TaskPage
from pixelproof.tasks.scoring import MOST_COLUMNS, MOST_LABELS, Task
from pixelproof.tasks.table import UNRANKED, Answers, Disagreement, ScoredTable, unrounded
from pixelproof.tasks.thresholds import with_thresholds

_SUSPECT = 2  # times as likely as the label


@dataclass(frozen=True)
class Classification(Task):
    name = "classification"
    metric = metrics.BALANCED_ACCURACY
    chosen_by_log_loss = True
    kind = "class"
    own_options = ("catch", "positive")

    classes: tuple[str, ...]
    catch: Threshold | None = None
    positive: str | None = None  # the class whose sensitivity is meant

    @classmethod
    def from_labels(cls, labels: Sequence[str], options: Options, notation: Notation) -> Self:
        classes, positive = sorted(set(labels), key=natural_key), options.positive
        if positive is not None and positive not in classes:
            raise InputError(
                f"--positive names {positive!r}. The classes are {quoted(classes, most=8)}."
            )
        if positive is not None and len(classes) > 2:
            classes = [positive, _rest(positive)]
        if len(classes) > MOST_LABELS:
            raise InputError(
                f"There are {len(classes):,} classes ({some_of(classes)}); the limit is "
                f"{MOST_LABELS:,}. If these are not classes, use --class-level or --label-column."
            )
        return cls(tuple(classes), positive=positive)

    @property
    def choices(self) -> Sequence[str]:
        return self.classes

    @property
    def stratum_names(self) -> Sequence[str]:
        return self.classes

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.classes)}

    def _number(self, label: str) -> int | None:
        rest = self._ids.get(_rest(self.positive)) if self.positive else None
        return self._ids.get(label, rest)

    def rejection(self, label: str) -> str | None:
        return f"class '{label}' has no training image" if self._number(label) is None else None

    def encode(self, labels: Sequence[str]) -> ClassIds:
        return np.array([self._number(label) for label in labels], dtype=np.intp)

    def strata(self, truth: ClassIds) -> Strata:
        return truth

    def columns(self, answers: Answers) -> Mapping[str, Sequence[str | float]]:
        probabilities, decided = answers["probabilities"], metrics.decided(answers)
        columns: dict[str, Sequence[str | float]] = {
            "predicted": [self.classes[number] for number in decided],
        }
        if UNRANKED in answers:
            return columns
        columns["probability"] = probabilities[np.arange(len(decided)), decided].tolist()
        if "flagged" in answers:
            columns["flagged"] = [str(each).lower() for each in answers["flagged"].tolist()]
        if len(self.classes) <= MOST_COLUMNS:
            each_class = zip(self.classes, probabilities.T, strict=True)
            columns |= {f"p_{name}": unrounded(chances) for name, chances in each_class}
        return columns

    def from_columns(self, rows: Sequence[Mapping[str, Any]]) -> Answers:
        answers = self.encode([row["predicted"] for row in rows])
        return {"probabilities": np.eye(len(self.classes), dtype=np.float32)[answers]}

    def given(self, table: Given, truth: ClassIds) -> Answers:
        spelling = Notation(vocabulary=self.classes)

        def parse(cell: str) -> int:
            number = self._number(str(spelling.parse(cell))) if cell else None
            if number is None:
                raise UnreadableLabel(f"'{cell}' is none of {quoted(self.classes, most=8)}")
            return number

        return given_answers(table, self.classes, parse, truth)

    def measured(self, table: ScoredTable) -> ScoredTable:
        if not self.catch:
            return table
        chances = table.answers["probabilities"][:, self._ids[self.catch.label]]
        return table.with_columns({"flagged": chances >= self.catch.threshold})

    def score(self, table: ScoredTable, *, in_full: bool = False) -> Score:
        score = metrics.score(table.truth, metrics.likeliest(table), table.groups)
        return (
            metrics.in_full(score, table, self._ids.get(self.positive or "")) if in_full else score
        )

    def compare(self, first: ScoredTable, second: ScoredTable) -> Difference:
        answers = metrics.likeliest(first), metrics.likeliest(second)
        return metrics.paired_difference(first.truth, *answers, first.groups)

    def disagreements(self, table: ScoredTable) -> list[Disagreement]:
        """By how many times likelier the answer is than the label."""
        probabilities, answers = table.answers["probabilities"], metrics.likeliest(table)
        rows = np.arange(len(answers))
        confidence = probabilities[rows, answers]
        ratio = probabilities[rows, table.truth] / np.maximum(confidence, 1e-30)
        wrong = np.flatnonzero(answers != table.truth)
        return [
            Disagreement(
                row=row,
                suggested=self.classes[answers[row]],
                probability=float(confidence[row]) if table.is_ranked else None,
                strength=_times_likelier(ratio[row]) if table.is_ranked else "",
                is_suspect=bool(ratio[row] <= 1 / _SUSPECT),
            )
            for row in wrong[np.argsort(ratio[wrong], kind="stable")].tolist()
        ]

    def page(self, table: ScoredTable, images: str) -> TaskPage:
        return self.completed(self.breakdown(table).page(table, images), table)

    def completed(self, page: TaskPage, table: ScoredTable) -> TaskPage:
        """With the thresholds of the class that was named, or else of the rarer of two."""
        page = replace(page, values={**page.values, "positive": self.positive})
        if len(self.classes) != 2 or not table.is_ranked:
            return page
        rarer = self.classes[np.bincount(table.truth, minlength=2).argmin()]
        name = self.catch.label if self.catch else self.positive or rarer
        wanted, chances = table.truth == self._ids[name], table.answers["probabilities"]
        decisions = wanted, chances[:, self._ids[name]], table.groups
        option = shlex.quote(f"{name}=T")
        return with_thresholds(page, *decisions, subject=f"'{name}'", option=option)

    def breakdown(self, table: ScoredTable) -> ClassBreakdown:
        return ClassBreakdown(
            classes=self.classes,
            per_class=dict(zip(self.classes, metrics.class_parts(table), strict=True)),
            catch=self.catch.tally(table, self.classes) if self.catch else None,
        )


def _rest(positive: str) -> str:
    return f"not {positive}"


def _times_likelier(inverse: float) -> str:
    times = "over 10,000" if inverse < 1e-4 else f"{float(f'{1 / inverse:.2g}'):,g}"
    return f"{times} times as likely as its label"
