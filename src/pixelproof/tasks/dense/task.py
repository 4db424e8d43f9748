"""The labels and the scoring that masks and objects share."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from pixelproof.data import Notation
from pixelproof.data.labels.shapes.annotations import Legend, MaskRef, Objects
from pixelproof.options import Options
from pixelproof.stats.estimates import Difference
from pixelproof.stats.ids import Mask, Strata
from pixelproof.stats.sampling import Sampling, Statistic
from pixelproof.stats.scores import Score
from pixelproof.tasks.dense import drawing
from pixelproof.tasks.dense.amounts import Amounts, estimate
from pixelproof.tasks.multilabel.task import Multilabel
from pixelproof.tasks.per_class import ClassPart
from pixelproof.tasks.scoring import Task
from pixelproof.tasks.table import Answers, Column, ScoredTable, column, column_of


def classes_in(annotation: MaskRef | Objects | None) -> frozenset[str]:
    if annotation is None:
        return frozenset()
    return frozenset(annotation.areas if isinstance(annotation, MaskRef) else annotation.counts)


@dataclass(frozen=True)
class DenseTask(Task):
    """Its scores need only the per-image statistics `true`, `given` and `hit`, by class."""

    amount: ClassVar[str]  # "area" or "count"
    figures: ClassVar[Mapping[str, str]]  # the name of each class's metrics; the first leads

    source: Legend  # as the reader found it, with any class that no training image has
    classes: tuple[str, ...]
    presence: Multilabel | None = None  # spreads the rare classes over the parts

    @classmethod
    def from_labels(cls, labels: Sequence[Any], options: Options, notation: Notation) -> Self:
        source, present = notation.legend, [classes_in(each) for each in labels]
        assert source
        learned = frozenset(source.classes[: source.has_background]).union(*present)
        classes = tuple(name for name in source.classes if name in learned)
        return cls(source, classes, Multilabel.from_labels(present, options, Notation("tags")))

    @property
    def legend(self) -> Legend:
        return replace(self.source, classes=self.classes)

    @property
    def notation(self) -> Notation:
        return Notation(self.kind, legend=self.source)

    @property
    def choices(self) -> Sequence[str]:
        return self.classes

    @property
    def foreground(self) -> slice:
        return slice(int(self.source.has_background), None)

    def rejection(self, label: MaskRef | Objects) -> str | None:
        strange = sorted(classes_in(label).difference(self.classes))
        return f"class '{strange[0]}' has no training image" if strange else None

    def encode(self, labels: Sequence[MaskRef | Objects]) -> Column:
        return np.fromiter(labels, object, len(labels))

    def stored_truth(self, labels: Sequence[str]) -> Column:
        """A run stores the statistics, and neither masks nor boxes."""
        return np.full(len(labels), None)

    @property
    def stratum_names(self) -> Sequence[str]:
        return self.presence.stratum_names if self.presence else ["all images"]

    def strata(self, truth: Column) -> Strata:
        if not self.presence:
            return np.zeros(len(truth), np.intp)
        known = frozenset(self.presence.labels)
        return self.presence.strata(self.presence.encode([classes_in(e) & known for e in truth]))

    def subsets(self, truth: Column) -> Mapping[str, Mask]:
        present = [classes_in(each) for each in truth]
        return {name: np.array([name in each for each in present], bool) for name in self.classes}

    def draw(self, picture: drawing.Pixels, annotation: Any) -> drawing.Pixels:
        return drawing.draw(picture, annotation, self.legend)

    @abstractmethod
    def measure(self, truth: Any, answer: Mapping[str, Any]) -> dict[str, Any]:
        """One image's statistics, and its answer as `text`."""

    @abstractmethod
    def class_statistics(self, table: ScoredTable, number: int) -> dict[str, Statistic]:
        """Those of `figures` that these images can give."""

    @abstractmethod
    def statistics(self, table: ScoredTable) -> dict[str, Statistic]:
        """Those of the whole score."""

    def measured(self, table: ScoredTable) -> ScoredTable:
        rows = [self.measure(table.truth[row], table.answer(row)) for row in range(len(table))]
        return table.with_columns({key: column([row[key] for row in rows]) for key in rows[0]})

    def score(self, table: ScoredTable, *, in_full: bool = False) -> Score:
        return _score(self.statistics(table), table, np.ones(len(table), bool))

    def compare(self, first: ScoredTable, second: ScoredTable) -> Difference:
        ours, theirs = (self.statistics(each).get(self.metric.key) for each in (first, second))
        if not ours or not theirs:
            return Difference(0.0, (-1.0, 1.0))
        found = Sampling(first.groups).difference(ours, theirs, unit=0.1)
        low, high = found.interval
        return Difference(found.difference, (max(low, -1.0), min(high, 1.0)))

    def class_parts(self, table: ScoredTable) -> list[ClassPart]:
        def part(number: int) -> ClassPart:
            amounts, statistics = Amounts.of(table, number), self.class_statistics(table, number)
            present = amounts.true > 0
            found = present & (amounts.hit > 0)
            is_scored = next(iter(self.figures)) in statistics
            return ClassPart(
                images=int(present.sum()),
                groups=len(np.unique(table.groups[present])),
                found=int(found.sum()),
                predicted=int((found | (~present & (amounts.given > 0))).sum()),
                score=_score(statistics, table, present) if is_scored else None,
            )

        return [part(number) for number in range(len(self.classes))]

    @property
    def _prefixes(self) -> dict[str, str]:
        return {"given": self.amount, "true": "true", "hit": "hit"}

    def columns(self, answers: Answers) -> Mapping[str, Sequence[str | float]]:
        columns = {"predicted": answers["text"].tolist()}
        for key, prefix in self._prefixes.items():
            each_class = zip(self.classes, answers[key].T, strict=True)
            columns |= {f"{prefix}_{name}": amounts.tolist() for name, amounts in each_class}
        return columns

    def from_columns(self, rows: Sequence[Mapping[str, Any]]) -> Answers:
        amounts = {
            key: np.column_stack([column_of(rows, f"{prefix}_{name}") for name in self.classes])
            for key, prefix in self._prefixes.items()
        }
        return {"text": column([row["predicted"] for row in rows]), **amounts}


def _score(statistics: Mapping[str, Statistic], table: ScoredTable, rows: Mask) -> Score:
    sampling = Sampling(table.groups)
    metrics = {key: estimate(key, each, sampling) for key, each in statistics.items()}
    return Score(int(rows.sum()), len(np.unique(table.groups[rows])), metrics)
