"""Sets of labels, and the scoring of each label's probability."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, Self

import numpy as np

from pixelproof.data import (
    LABEL_SEPARATOR,
    NONE,
    Notation,
    Tags,
    UnreadableLabel,
    natural_key,
    text_of,
)
from pixelproof.errors import InputError
from pixelproof.options import Options
from pixelproof.stats.estimates import Difference
from pixelproof.stats.ids import Mask, Strata
from pixelproof.stats.scores import Score
from pixelproof.stats.wording import counted, quoted
from pixelproof.tasks.given import PREDICTED, Given
from pixelproof.tasks.multilabel import metrics
from pixelproof.tasks.multilabel.breakdown import LabelBreakdown
from pixelproof.tasks.page import TaskPage
from pixelproof.tasks.scoring import MOST_LABELS, Task
from pixelproof.tasks.table import Answers, Disagreement, ScoredTable, column_of, unrounded

_COMMON = 1 / 3  # of the images: such a label reaches both sides of any split
_OTHERS = "the commoner labels"


@dataclass(frozen=True)
class Multilabel(Task):
    name = "multilabel"
    kind = "tags"
    metric = metrics.MEAN_AVERAGE_PRECISION
    chosen_by_log_loss = True
    subset_noun = "label"

    labels: tuple[str, ...]
    separator: str = LABEL_SEPARATOR
    thresholds: tuple[float, ...] = ()  # those that gave the answers
    rare: tuple[str, ...] = ()  # the labels that are strata, the rarest first
    has_others: bool = True  # whether the remaining images are enough for a stratum

    @classmethod
    def from_labels(cls, labels: Sequence[Tags], options: Options, notation: Notation) -> Self:
        names = sorted(frozenset().union(*labels), key=natural_key)
        if len(names) > MOST_LABELS:
            raise InputError(
                f"There are {len(names):,} labels; the limit is {MOST_LABELS:,}. If these are "
                "not the labels, name their column with --label-column."
            )
        task = cls(tuple(names), notation.separator)
        return task._stratified(task.encode(labels))

    def _stratified(self, truth: Mask) -> Self:
        """A label that mostly comes with rarer ones is spread by them, and needs no stratum."""
        counts, left, rare = truth.sum(axis=0), np.ones(len(truth), bool), []
        for at in np.argsort(counts, kind="stable"):
            if counts[at] < _COMMON * len(truth) and 2 * truth[left, at].sum() >= counts[at]:
                rare.append(self.labels[at])
                left &= ~truth[:, at]
        return replace(self, rare=tuple(rare), has_others=bool(left.mean() >= 0.2 or not rare))

    @property
    def choices(self) -> Sequence[str]:
        return self.labels

    @property
    def contents(self) -> str:
        return f"with {counted(len(self.labels), 'label')} among them"

    @property
    def stratum_names(self) -> Sequence[str]:
        return [*self.rare, _OTHERS] if self.has_others else self.rare

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.labels)}

    @cached_property
    def notation(self) -> Notation:
        return Notation("tags", self.separator, self.labels)

    def rejection(self, label: Tags) -> str | None:
        strange = sorted(label - self._ids.keys())
        return f"label '{strange[0]}' has no training image" if strange else None

    def encode(self, labels: Sequence[Tags]) -> Mask:
        truth = np.zeros((len(labels), len(self.labels)), bool)
        for row, names in enumerate(labels):
            truth[row, [self._ids[name] for name in names]] = True
        return truth

    def strata(self, truth: Mask) -> Strata:
        """Each image's rarest label."""
        rare = truth[:, [self._ids[name] for name in self.rare]]
        first = np.column_stack([rare, np.ones(len(truth), bool)]).argmax(axis=1)
        return np.asarray(np.minimum(first, len(self.stratum_names) - 1))

    def subsets(self, truth: Mask) -> Mapping[str, Mask]:
        subsets, bare = dict(zip(self.labels, truth.T, strict=True)), ~truth.any(axis=1)
        return subsets | {NONE: np.asarray(bare)} if bare.any() else subsets

    def _as_label(self, present: Mask) -> str:
        return text_of(frozenset(compress(self.labels, present)))

    def columns(self, answers: Answers) -> Mapping[str, Sequence[str | float]]:
        chances = zip(self.labels, answers["probabilities"].T, strict=True)
        return {
            "predicted": [self._as_label(each) for each in answers["present"]],
            **{f"p_{name}": unrounded(each) for name, each in chances},
        }

    def from_columns(self, rows: Sequence[Mapping[str, Any]]) -> Answers:
        chances = np.column_stack([column_of(rows, f"p_{name}") for name in self.labels])
        answers: list[Any] = [self.notation.parse(row["predicted"]) for row in rows]
        return {"probabilities": chances, "present": self.encode(answers)}

    def given(self, table: Given, truth: Mask) -> Answers:
        def parse(cell: str) -> Any:
            names: Any = self.notation.parse(cell)
            if strange := sorted(names - self._ids.keys()):
                raise UnreadableLabel(f"'{strange[0]}' is none of {quoted(self.labels, most=8)}")
            return self.encode([names])[0]

        present = table.answers([PREDICTED, "labels?|tags"], parse, truth)
        chances = table.probabilities(self.labels)
        if len(chances) < len(self.labels) and (chances or present is None):
            missing = next(name for name in self.labels if name not in chances)
            raise table.lacking(f"a probability for each label, like p_{missing}")
        if not chances:
            table.notes.append("With no probabilities to rank by, average precision comes out low.")
            return {"probabilities": present.astype(float), "present": present}
        probabilities = np.column_stack([chances[name] for name in self.labels])
        if present is None:
            table.notes.append("A label counts as given from a probability of 0.5.")
            present = probabilities >= 0.5
        return {"probabilities": probabilities, "present": present}

    def score(self, table: ScoredTable, *, in_full: bool = False) -> Score:
        return metrics.score(table, in_full=in_full)

    def compare(self, first: ScoredTable, second: ScoredTable) -> Difference:
        return metrics.paired_difference(first, second)

    def disagreements(self, table: ScoredTable) -> list[Disagreement]:
        """By how confident the model is about the label that it most disputes."""
        chances, given = (table.answers[name] for name in ("probabilities", "present"))
        disputed = np.where(given != table.truth, np.abs(chances - table.truth), -1)
        most, confidence = disputed.argmax(axis=1), disputed.max(axis=1)
        return [
            Disagreement(
                row=row,
                suggested=self._as_label(given[row]),
                probability=float(confidence[row]),
                strength=("with " if given[row, most[row]] else "without ")
                + self.labels[most[row]],
                is_suspect=bool(confidence[row] > 0.5),
            )
            for row in np.argsort(-confidence, kind="stable")[: (confidence >= 0).sum()].tolist()
        ]

    def page(self, table: ScoredTable, images: str) -> TaskPage:
        return self.breakdown(table).page(table, images)

    def breakdown(self, table: ScoredTable) -> LabelBreakdown:
        parts = dict(zip(self.labels, metrics.label_parts(table), strict=True))
        return LabelBreakdown(per_label=parts, thresholds=self.thresholds)
