"""A detector's part of a run, and its predictions."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pixelproof.errors import InputError
from pixelproof.findings import Finding
from pixelproof.stats.estimates import Floats
from pixelproof.stats.ids import Mask
from pixelproof.stats.scores import Score
from pixelproof.stats.wording import percent
from pixelproof.tasks.anomaly import findings
from pixelproof.tasks.anomaly.heat import shown_heat
from pixelproof.tasks.anomaly.metrics import AlarmTable
from pixelproof.tasks.anomaly.task import ANOMALY, GOOD, Anomaly
from pixelproof.tasks.result import Prediction, TaskResult
from pixelproof.tasks.table import Answer, Answers


@dataclass(frozen=True, kw_only=True)
class AnomalyPrediction(Prediction):
    label: str | None = None  # "good" or "anomaly"
    score: float | None = None  # higher is stranger, and above 1 is an anomaly

    def cells(self) -> dict[str, str]:
        return {"label": self.label or "", "score": f"{self.score or 0:.2f}"}


@dataclass(frozen=True, kw_only=True)
class AnomalyResult(TaskResult):
    subject = "An anomaly detector"
    prediction_type = AnomalyPrediction
    prediction_columns = ("label", "score")

    good: str
    false_alarms: float  # the rate that was asked for
    validation_detection: AlarmTable
    test_detection: AlarmTable | None
    threshold: float = 1  # the score above which an image is flagged

    @property
    def task(self) -> Anomaly:
        return Anomaly(self.good, self.false_alarms)

    @property
    def methods(self) -> str:
        return (
            f"It learned from the images labelled '{self.good}' alone. Its threshold is the "
            "conformal quantile of the held-out good groups' scores, for a false-alarm rate of "
            f"{percent(self.false_alarms)}. Intervals are Wilson's, with a variance that counts "
            "groups."
        )

    def findings(self, tested: str, headline: Score) -> list[Finding | None]:
        return findings.of_run(
            self.validation_detection, self.test_detection, self.false_alarms, tested
        )

    def with_threshold(self, threshold: float, name: str | None) -> Self:
        if name:
            raise InputError("An anomaly run has one threshold. Give a number, as in 1.2.")
        return replace(self, threshold=threshold)

    @property
    def thresholds_metadata(self) -> Mapping[str, Any]:
        return {"threshold": self.threshold}

    def prediction_fields(self, answer: Answer) -> dict[str, Any]:
        is_flagged = answer["score"] > self.threshold
        return {"label": ANOMALY if is_flagged else GOOD, "score": float(answer["score"])}

    def heat_maps(self, regions: Floats, answer: Answer) -> Mapping[str, Floats]:
        return {"": shown_heat(regions, answer["score"])}

    def agree(self, first: Answers, second: Answers) -> Mask:
        return np.asarray((first["score"] > self.threshold) == (second["score"] > self.threshold))
