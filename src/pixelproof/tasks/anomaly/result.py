"""A detector's part of a run and of an evaluation, and its predictions."""

from dataclasses import dataclass
from typing import Any, Self

from pixelproof.findings import Finding
from pixelproof.stats.wording import percent, span
from pixelproof.tasks.anomaly import findings, sections
from pixelproof.tasks.anomaly.decoder import ANOMALY, GOOD
from pixelproof.tasks.anomaly.metrics import Detection
from pixelproof.tasks.base import Decoded, Observations, Predicted, Prediction, Task
from pixelproof.tasks.page import TaskPage


@dataclass(frozen=True, kw_only=True)
class AnomalyPrediction(Prediction):
    label: str | None = None  # "good" or "anomaly"
    score: float | None = None  # higher is stranger, and above 1 is an anomaly

    def cells(self) -> dict[str, str]:
        return {"label": self.label or "", "score": f"{self.score or 0:.2f}"}


@dataclass(frozen=True, kw_only=True)
class AnomalyBreakdown:
    good: str
    false_alarms: float  # the rate that was asked for
    detection: Detection

    def findings(self) -> list[Finding | None]:
        return findings.of_images(self.detection, self.false_alarms, "new")

    def table(self) -> tuple[list[str], list[list[str]]]:
        rows = [
            [
                name,
                f"{each.flagged:,} of {each.images:,}",
                percent(each.rate.value),
                span(each.rate.interval),
            ]
            for name, each in ({self.good: self.detection.good} | self.detection.kinds).items()
            if each
        ]
        return ["class", "flagged", "share", "95% interval"], rows

    def page(self, predicted: Predicted) -> TaskPage:
        return sections.page(self.detection, predicted, self.good, "new images")


@dataclass(frozen=True, kw_only=True)
class AnomalyResult:
    good: str
    false_alarms: float  # the rate that was asked for
    validation_detection: Detection
    test_detection: Detection | None

    prediction_columns = ("label", "score")
    probability_columns = ()

    @classmethod
    def of(cls, seen: Observations, good: str, false_alarms: float) -> Self:
        return cls(
            good=good,
            false_alarms=false_alarms,
            validation_detection=Detection.of(seen.validation, good),
            test_detection=Detection.of(seen.test, good) if seen.test else None,
        )

    @property
    def task(self) -> Task[Any]:
        from pixelproof.tasks.anomaly.task import Anomaly  # which imports this file

        return Anomaly(self.good, self.false_alarms)

    @property
    def subject(self) -> str:
        return "An anomaly detector"

    @property
    def methods(self) -> str:
        return (
            f"It learned from the images labelled '{self.good}' alone. Its threshold is the "
            "conformal quantile of the held-out good groups' scores, for a false-alarm rate of "
            f"{percent(self.false_alarms)}. Intervals are Wilson's, with a variance that counts "
            "groups."
        )

    def findings(self) -> list[Finding | None]:
        return findings.of_run(self.validation_detection, self.test_detection, self.false_alarms)

    def page(self, validation: Predicted, test: Predicted | None) -> TaskPage:
        detection = self.test_detection or self.validation_detection
        images = "test images" if test else "validation images"
        return sections.page(detection, test or validation, self.good, images)

    def prediction(self, answer: Decoded | None, **common: Any) -> AnomalyPrediction:
        if answer is None:
            return AnomalyPrediction(**common)
        # The answer stands for a strange image too, as that is the question.
        label = ANOMALY if answer["anomaly"] else GOOD
        return AnomalyPrediction(**common, label=label, score=float(answer["score"]))

    def evaluate(self, predicted: Predicted) -> AnomalyBreakdown:
        detection = Detection.of(predicted, self.good)
        return AnomalyBreakdown(good=self.good, false_alarms=self.false_alarms, detection=detection)
