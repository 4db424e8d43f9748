"""The task itself: its targets, its loss, its calibration and its score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from pixelproof.data import LABEL_SEPARATOR, Kind, Notation, Tags, natural_key, text_of
from pixelproof.errors import InputError
from pixelproof.models.base import Outputs
from pixelproof.models.baselines import DUMMY, dummy
from pixelproof.models.registry import DEFAULTS, HEADS, NETWORKS, ModelRegistry
from pixelproof.options import Options
from pixelproof.stats.estimates import Difference, Floats
from pixelproof.stats.ids import GroupIds, Mask, Strata
from pixelproof.stats.scores import Metric, Score
from pixelproof.stats.wording import counted
from pixelproof.tasks.base import (
    MOST_LABELS,
    NONE,
    Decoded,
    Disagreement,
    Observations,
    Predicted,
    Task,
    TaskResult,
    column_of,
    parsed,
    unrounded,
)
from pixelproof.tasks.logistic import logistic_loss
from pixelproof.tasks.multilabel import metrics
from pixelproof.tasks.multilabel.decoder import PlattScaling, platt
from pixelproof.tasks.multilabel.result import MultilabelResult

_COMMON = 1 / 3  # of the images: such a label reaches both sides of any split
_OTHERS = "the commoner labels"


@dataclass(frozen=True)
class Multilabel(Task[PlattScaling]):
    name: ClassVar[str] = "multilabel"
    kind: ClassVar[Kind] = "tags"
    metric: ClassVar[Metric] = metrics.MEAN_AVERAGE_PRECISION
    models: ClassVar[ModelRegistry] = ModelRegistry(
        baselines={DUMMY: dummy("share of each label")},
        builders=HEADS | NETWORKS,
        defaults=DEFAULTS,
    )
    result_type: ClassVar[type[TaskResult]] = MultilabelResult
    subset_noun: ClassVar[str] = "label"
    has_free_labels: ClassVar[bool] = True
    linear_model = "one logistic regression for each label"
    penalty = 1.0

    labels: tuple[str, ...]
    separator: str = LABEL_SEPARATOR
    rare: tuple[str, ...] = ()  # the labels that are strata, the rarest first
    has_others: bool = True  # whether the remaining images are enough for a stratum

    @classmethod
    def from_labels(
        cls, labels: Sequence[Tags], options: Options, notation: Notation | None = None
    ) -> Self:
        notation = notation or Notation("tags")
        labels = parsed(labels, notation)
        names = sorted(frozenset().union(*labels), key=natural_key)
        if len(names) > MOST_LABELS:
            raise InputError(
                f"There are {len(names):,} labels; the limit is {MOST_LABELS:,}. If these are "
                "not the labels, name their column with --label-column."
            )
        task = cls(tuple(names), notation.separator)
        return task._stratified(task.encode(labels))

    def _stratified(self, targets: Mask) -> Self:
        """A label that mostly comes with rarer ones is spread by them, and needs no stratum."""
        counts, left, rare = targets.sum(axis=0), np.ones(len(targets), bool), []
        for at in np.argsort(counts, kind="stable"):
            if counts[at] < _COMMON * len(targets) and 2 * targets[left, at].sum() >= counts[at]:
                rare.append(self.labels[at])
                left &= ~targets[:, at]
        return replace(self, rare=tuple(rare), has_others=bool(left.mean() >= 0.2 or not rare))

    @property
    def choices(self) -> Sequence[str]:
        return self.labels

    @property
    def contents(self) -> str:
        return f"with {counted(len(self.labels), 'label')} among them"

    @property
    def stratum_names(self) -> Sequence[str]:
        return [*self.rare, *[_OTHERS] * self.has_others]

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.labels)}

    @cached_property
    def notation(self) -> Notation:
        return Notation("tags", self.separator, self.labels)

    def require_learnable(self, options: Options) -> None:
        if not self.labels:
            raise InputError("No image has a label. Name their column with --label-column.")

    def rejection(self, label: Tags) -> str | None:
        strange = sorted(label - self._ids.keys())
        return f"label '{strange[0]}' has no training image" if strange else None

    def encode(self, labels: Sequence[Tags]) -> Mask:
        targets = np.zeros((len(labels), self.width), bool)
        for row, names in enumerate(parsed(labels, self.notation)):
            targets[row, [self._ids[name] for name in names]] = True
        return targets

    def strata(self, targets: Mask) -> Strata:
        """Each image's rarest label."""
        rare = targets[:, [self._ids[name] for name in self.rare]]
        first = np.column_stack([rare, np.ones(len(targets), bool)]).argmax(axis=1)
        return np.asarray(np.minimum(first, len(self.stratum_names) - 1))

    def subsets(self, targets: Mask) -> Mapping[str, Mask]:
        columns = np.column_stack([targets, ~targets.any(axis=1)]).T
        return {
            n: rows for n, rows in zip([*self.labels, NONE], columns, strict=True) if rows.any()
        }

    @property
    def width(self) -> int:
        return len(self.labels)

    def sample_weights(self, targets: Mask) -> Floats:
        return np.ones(len(targets))

    def offset(self, targets: Mask) -> Outputs:
        return self.constant(targets)

    def constant(self, targets: Mask) -> Outputs:
        odds = (targets.sum(axis=0) + 0.5) / ((~targets).sum(axis=0) + 0.5)
        return np.asarray(np.log(odds), dtype=np.float32)

    def loss(self, outputs: Outputs, targets: Mask) -> tuple[Floats, Outputs]:
        return logistic_loss(outputs, targets)

    def selection_score(
        self, outputs: Outputs, targets: Mask, groups: GroupIds
    ) -> tuple[float, ...]:
        """Calibrated log loss, which varies less by chance than average precision does."""
        slopes, intercepts = platt(outputs, targets, groups)
        return (float(logistic_loss(outputs * slopes + intercepts, targets)[0].mean()),)

    def calibrate(
        self, outputs: Outputs, targets: Mask, groups: GroupIds, options: Options
    ) -> PlattScaling:
        return PlattScaling.fit(self.labels, outputs, targets, groups)

    def vote(self, voters: NDArray[Any], targets: Mask) -> Decoded:
        shares = voters @ targets.astype(float) / voters.sum(axis=1, keepdims=True)
        return {"probabilities": shares, "present": shares > 0.5}

    def _as_label(self, present: Mask) -> str:
        return text_of(frozenset(compress(self.labels, present)))

    def columns(self, decoded: Decoded) -> Mapping[str, Sequence[str | float]]:
        chances = zip(self.labels, decoded["probabilities"].T, strict=True)
        return {
            "predicted": [self._as_label(each) for each in decoded["present"]],
            **{f"p_{name}": unrounded(each) for name, each in chances},
        }

    def from_columns(self, rows: Sequence[Mapping[str, Any]]) -> Decoded:
        chances = np.column_stack([column_of(rows, f"p_{name}") for name in self.labels])
        answers: list[Any] = [self.notation.parse(row["predicted"]) for row in rows]
        return {"probabilities": chances, "present": self.encode(answers)}

    def agree(self, first: Decoded, second: Decoded) -> Mask:
        return np.asarray((first["present"] == second["present"]).all(axis=1))

    def heat_map(self, regions: Floats, answer: Decoded) -> Floats:
        return np.asarray(np.max(list(self.heat_maps(regions, answer).values()), axis=0))

    def heat_maps(self, regions: Floats, answer: Decoded) -> Mapping[str, Floats]:
        """For each label that is given, or else for the likeliest."""
        given = np.flatnonzero(answer["present"]).tolist() or [
            int(answer["probabilities"].argmax())
        ]
        return {self.labels[at]: regions[..., at] for at in given}

    def score(self, predicted: Predicted, *, in_full: bool = False) -> Score:
        return metrics.score(predicted, in_full=in_full)

    def compare(self, first: Predicted, second: Predicted) -> Difference:
        return metrics.paired_difference(first, second)

    def disagreements(self, predicted: Predicted) -> list[Disagreement]:
        """By how confident the model is about the label that it most disputes."""
        chances, given = (predicted.decoded[name] for name in ("probabilities", "present"))
        disputed = np.where(given != predicted.targets, np.abs(chances - predicted.targets), -1)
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

    def analyse(self, seen: Observations, decoder: PlattScaling) -> MultilabelResult:
        return MultilabelResult.of(seen, decoder, self.separator)
