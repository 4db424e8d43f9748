"""A regression's part of a run, and its predictions."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from pixelproof.findings import Finding, Level
from pixelproof.stats.estimates import Floats
from pixelproof.stats.ids import Mask
from pixelproof.stats.scores import Score
from pixelproof.stats.wording import amount
from pixelproof.tasks.regression import findings
from pixelproof.tasks.regression.decoder import ValueDecoder
from pixelproof.tasks.regression.metrics import COVERAGE
from pixelproof.tasks.regression.records import Errors
from pixelproof.tasks.regression.task import Regression
from pixelproof.tasks.regression.values import Values
from pixelproof.tasks.result import Prediction, TaskResult, relative
from pixelproof.tasks.table import Answer, Answers

_SAME = 0.1  # of an interval's width
_DIGITS = 6  # that a prediction has of the values' spread; the rest is the rounding of float32


@dataclass(frozen=True, kw_only=True)
class ValuePrediction(Prediction):
    value: float | None = None
    low: float | None = None  # with `high`, a 90% prediction interval
    high: float | None = None

    def cells(self) -> dict[str, str]:
        numbers = [each or 0.0 for each in (self.value, self.low, self.high)]
        value, low, high = (amount(each, numbers[2] - numbers[1]) for each in numbers)
        return {
            "value": value if self.known else f"unknown (about {value})",
            f"{COVERAGE:.0%} interval": f"{low} to {high}",
        }


@dataclass(frozen=True, kw_only=True)
class RegressionResult(TaskResult):
    subject = "A regression model"
    prediction_type = ValuePrediction
    prediction_columns = ("value", "low", "high", "known")
    calibrating = (
        "Its answers were calibrated by a straight line on held-out groups and kept within the "
        f"training range. The {COVERAGE:.0%} prediction intervals are conformal, from the held-out "
        "residuals; the error's interval is Student's, on its logarithm, with a variance that "
        "counts groups."
    )

    values: Values
    calibration: ValueDecoder
    validation_residuals: Errors
    test_residuals: Errors | None

    @property
    def task(self) -> Regression:
        return Regression(self.values)

    @property
    def fitting(self) -> str:
        scale = "values" if self.calibration.scale.shift is None else "logarithm of the values"
        rounded = " and gives whole numbers" if self.calibration.rounds else ""
        return f"was fitted to the {scale}{rounded}"

    @property
    def methods(self) -> str:
        return f"It {self.fitting}. {self.calibrating}"

    def findings(self, tested: str, headline: Score) -> list[Finding | None]:
        return [
            *findings.of_run(self.validation_residuals, self.test_residuals, tested),
            self._scale(),
        ]

    def _scale(self) -> Finding:
        decoder = self.calibration
        width = decoder.bounds[1] - decoder.bounds[0]
        low, high = (amount(each, min(abs(each), width) / 10) for each in decoder.bounds)
        logarithm = "The values are skewed, so the model learned their logarithm."
        return Finding(
            key="scale",
            level=Level.CONTEXT,
            section="errors",
            statement=f"The model only gives {'whole numbers' if decoder.rounds else 'values'} "
            f"from {low} to {high}, which is the range that it was trained on.",
            explanation="" if decoder.scale.shift is None else logarithm,
        )

    def prediction_fields(self, answer: Answer) -> dict[str, Any]:
        def rounded(value: float) -> float:
            scale = min(abs(value), self.values.spread) or 1
            return round(value, _DIGITS - math.floor(math.log10(scale)))

        return {name: rounded(float(answer[name])) for name in ("value", "low", "high")}

    def heat_maps(self, regions: Floats, answer: Answer) -> Mapping[str, Floats]:
        """What pushes the answer away from the median, on the side where it lies."""
        side = 1 if answer["value"] >= self.values.scales[0].centre else -1
        return {"": relative(side * regions.mean(axis=-1))}

    def agree(self, first: Answers, second: Answers) -> Mask:
        gaps = np.abs(first["value"] - second["value"])
        return np.asarray(gaps <= _SAME * (first["high"] - first["low"]))
