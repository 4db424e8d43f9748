"""A regression's part of a run and of an evaluation, and its predictions."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pixelproof.findings import Finding
from pixelproof.stats.wording import amount, percent
from pixelproof.tasks.base import Decoded, Observations, Predicted, Prediction, Task, unrounded
from pixelproof.tasks.page import TaskPage
from pixelproof.tasks.regression import findings, sections
from pixelproof.tasks.regression.decoder import COVERAGE, ValueDecoder
from pixelproof.tasks.regression.records import Errors
from pixelproof.tasks.regression.values import Values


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
class ValueBreakdown:
    values: Values
    residuals: Errors

    def findings(self) -> list[Finding | None]:
        return [findings.intervals(self.residuals, "new images")]

    def table(self) -> tuple[list[str], list[list[str]]]:
        rows = [
            [
                each.name,
                f"{each.images:,}",
                amount(each.error),
                amount(each.bias, each.error),
                percent(each.covered / each.images),
            ]
            for each in self.residuals.ranges
        ]
        return ["true value", "images", "mean error", "bias", "within interval"], rows

    def page(self, predicted: Predicted) -> TaskPage:
        return sections.page(predicted, self.residuals, self.values, "new images")


@dataclass(frozen=True, kw_only=True)
class RegressionResult:
    values: Values
    calibration: ValueDecoder
    validation_residuals: Errors
    test_residuals: Errors | None

    prediction_columns = ("value", "low", "high", "known")
    probability_columns = ()

    @classmethod
    def of(cls, seen: Observations, values: Values, decoder: ValueDecoder) -> Self:
        return cls(
            values=values,
            calibration=decoder,
            validation_residuals=Errors.of(seen.validation, values),
            test_residuals=Errors.of(seen.test, values) if seen.test else None,
        )

    @property
    def task(self) -> Task[Any]:
        from pixelproof.tasks.regression.task import Regression  # which imports this file

        return Regression(self.values)

    @property
    def subject(self) -> str:
        return "A regression model"

    @property
    def methods(self) -> str:
        scale = "values" if self.calibration.scale.shift is None else "logarithm of the values"
        rounded = ", and rounded to whole numbers" * self.calibration.rounds
        return (
            f"It was fitted to the {scale}. Its answers were calibrated by a straight line on "
            f"held-out groups and kept within the training range{rounded}. The {COVERAGE:.0%} "
            "prediction intervals are conformal, from the held-out residuals; the error's interval "
            "is Student's, on its logarithm, with a variance that counts groups."
        )

    def findings(self) -> list[Finding | None]:
        return findings.of_run(self.calibration, self.validation_residuals, self.test_residuals)

    def page(self, validation: Predicted, test: Predicted | None) -> TaskPage:
        errors = self.test_residuals or self.validation_residuals
        images = "test images" if test else "validation images"
        return sections.page(test or validation, errors, self.values, images)

    def prediction(self, answer: Decoded | None, **common: Any) -> ValuePrediction:
        if answer is None:
            return ValuePrediction(**common)
        value, low, high = unrounded(np.array([answer[name] for name in ("value", "low", "high")]))
        return ValuePrediction(**common, value=value, low=low, high=high)

    def evaluate(self, predicted: Predicted) -> ValueBreakdown:
        return ValueBreakdown(values=self.values, residuals=Errors.of(predicted, self.values))
