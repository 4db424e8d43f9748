"""The task itself: its targets, its loss, its calibration and its score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from pixelproof.data import Kind, Notation
from pixelproof.data.labels.numbers import unmistakable
from pixelproof.errors import InputError
from pixelproof.models.base import Outputs
from pixelproof.models.baselines import DUMMY, dummy
from pixelproof.models.presets import BALANCED, GRID
from pixelproof.models.registry import DEFAULTS, FROM_SCRATCH, HEADS, ModelRegistry
from pixelproof.options import Options
from pixelproof.stats.estimates import Difference, Floats
from pixelproof.stats.ids import GroupIds, Mask, Strata
from pixelproof.stats.scores import Metric, Score
from pixelproof.tasks.base import (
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
from pixelproof.tasks.regression import metrics
from pixelproof.tasks.regression.decoder import ValueDecoder
from pixelproof.tasks.regression.result import RegressionResult
from pixelproof.tasks.regression.values import Values

_HUBER = 1.0  # in spreads: a larger miss counts in proportion, so one slip cannot bend the fit
_SAME = 0.1  # of an interval's width


@dataclass(frozen=True)
class Regression(Task[ValueDecoder]):
    name: ClassVar[str] = "regression"
    kind: ClassVar[Kind] = "number"
    metric: ClassVar[Metric] = metrics.MEAN_ABSOLUTE_ERROR
    models: ClassVar[ModelRegistry] = ModelRegistry(
        baselines={DUMMY: dummy("median")},
        builders=HEADS | FROM_SCRATCH,  # in finetune, batch norm shifts every value
        defaults=DEFAULTS,
        balanced=(*BALANCED, GRID),
    )
    result_type: ClassVar[type[TaskResult]] = RegressionResult
    subset_noun: ClassVar[str] = "range"
    has_free_labels: ClassVar[bool] = True
    linear_model = "ridge regression with the Huber loss"
    penalty = 3.0

    values: Values

    @classmethod
    def from_labels(
        cls, labels: Sequence[float], options: Options, notation: Notation | None = None
    ) -> Self:
        notation = notation or Notation("number", decimals=".,")
        return cls(Values.of(np.array(parsed(labels, notation), float), notation))

    @property
    def notation(self) -> Notation:
        own = self.values
        return Notation("number", decimals=own.decimals, thousands=own.thousands, unit=own.unit)

    @property
    def choices(self) -> Sequence[str]:
        return ()

    @property
    def contents(self) -> str:
        low, high = (f"{self.values.edges[at]:.7g}" for at in (0, -1))
        return f"with values from {low} to {high}"

    @property
    def stratum_names(self) -> Sequence[str]:
        return self.values.range_names

    def require_learnable(self, options: Options) -> None:
        if self.values.edges[0] == self.values.edges[-1]:
            raise InputError(
                f"Every image has the value {self.values.edges[0]:g}, so there is nothing to "
                "learn. Add images with other values, or name their column with --label-column."
            )

    def rejection(self, label: float) -> str | None:
        return None

    def encode(self, labels: Sequence[float]) -> Floats:
        return np.array(parsed(labels, self.notation), dtype=float)

    def strata(self, targets: Floats) -> Strata:
        return self.values.ranges(targets)

    @property
    def width(self) -> int:
        return len(self.values.scales)

    def _standardised(self, targets: Floats) -> Outputs:
        columns = [scale.standardise(targets) for scale in self.values.scales]
        return np.stack(columns, axis=1, dtype=np.float32)

    def sample_weights(self, targets: Floats) -> Floats:
        return np.ones(len(targets))

    def offset(self, targets: Floats) -> Outputs:
        return self.constant(targets)

    def constant(self, targets: Floats) -> Outputs:
        return np.asarray(self._standardised(np.median(targets, keepdims=True))[0])

    def loss(self, outputs: Outputs, targets: Floats) -> tuple[Floats, Outputs]:
        misses = outputs - self._standardised(targets)
        gradient = misses.clip(-_HUBER, _HUBER)
        return (gradient * (misses - gradient / 2)).sum(axis=1), gradient

    def selection_score(
        self, outputs: Outputs, targets: Floats, groups: GroupIds
    ) -> tuple[float, ...]:
        return (ValueDecoder.fit(outputs, targets, self.values).error(outputs, targets),)

    def calibrate(
        self, outputs: Outputs, targets: Floats, groups: GroupIds, options: Options
    ) -> ValueDecoder:
        decoder = ValueDecoder.fit(outputs, targets, self.values)
        return decoder.with_interval(outputs, targets, groups)

    def vote(self, voters: NDArray[Any], targets: Floats) -> Decoded:
        return {"value": np.array([np.median(targets[row]) for row in voters])}

    def columns(self, decoded: Decoded) -> Mapping[str, Sequence[str | float]]:
        return {
            "predicted": [self._as_label(each) for each in decoded["value"].tolist()],
            **{name: unrounded(decoded[name]) for name in ("value", "low", "high")},
        }

    def _as_label(self, value: float) -> str:
        return unmistakable(self.values.text(value).replace(",", ""))

    def from_columns(self, rows: Sequence[Mapping[str, Any]]) -> Decoded:
        return {name: column_of(rows, name) for name in ("value", "low", "high")}

    def agree(self, first: Decoded, second: Decoded) -> Mask:
        gaps = np.abs(first["value"] - second["value"])
        return np.asarray(gaps <= _SAME * (first["high"] - first["low"]))

    def heat_map(self, regions: Floats, answer: Decoded) -> Floats:
        """What pushes the answer away from the median, on the side where it lies."""
        side = 1 if answer["value"] >= self.values.scales[0].centre else -1
        return np.asarray(side * regions.mean(axis=-1))

    def score(self, predicted: Predicted, *, in_full: bool = False) -> Score:
        return metrics.score(predicted, self.values.spread, in_full=in_full)

    def compare(self, first: Predicted, second: Predicted) -> Difference:
        return metrics.paired_difference(first, second)

    def disagreements(self, predicted: Predicted) -> list[Disagreement]:
        """The values that lie outside their intervals, by how far."""
        surprise, suspect = metrics.surprise(predicted), metrics.suspect(predicted)
        outside = np.flatnonzero(~metrics.covered(predicted))
        return [
            Disagreement(
                row=row,
                suggested=self._as_label(float(predicted.decoded["value"][row])),
                probability=None,
                strength=f"{surprise[row]:,.1f} times as far off as its interval reaches",
                is_suspect=bool(suspect[row]),
            )
            for row in outside[np.argsort(-surprise[outside], kind="stable")].tolist()
        ]

    def analyse(self, seen: Observations, decoder: ValueDecoder) -> RegressionResult:
        return RegressionResult.of(seen, self.values, decoder)
