"""A classifier's part of a run, and its predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pixelproof.findings import Finding
from pixelproof.stats.estimates import Floats
from pixelproof.stats.ids import Mask
from pixelproof.stats.wording import chance_text, counted
from pixelproof.tasks.classification import findings
from pixelproof.tasks.classification.breakdown import run_page
from pixelproof.tasks.classification.catching import Catch
from pixelproof.tasks.classification.records import Calibration, ConfusionRecord
from pixelproof.tasks.classification.task import Classification
from pixelproof.tasks.page import TaskPage
from pixelproof.tasks.result import Prediction, TaskResult, relative
from pixelproof.tasks.table import Answer, Answers, ScoredTable


@dataclass(frozen=True, kw_only=True)
class ClassPrediction(Prediction):
    label: str | None = None  # the likeliest class, known or not
    probability: float | None = None
    flagged: bool | None = None  # for a run that was trained with a class to catch
    decision: str | None = None  # then the class to act on: that class if flagged, else the other
    probabilities: dict[str, float] = field(default_factory=dict, repr=False)

    def cells(self) -> dict[str, str]:
        """A table says "unknown" first, and with a class to catch gives only the decision."""
        label = self.decision or self.label or ""
        shown = label if self.known else f"unknown (nearest: {label})"
        probability = chance_text(self.probabilities.get(label, self.probability or 0))
        if self.decision is None:
            return {"label": shown, "probability": probability}
        return {
            "decision": shown,
            "probability": probability,
            "flagged": "yes" if self.flagged else "no",
        }


@dataclass(frozen=True, kw_only=True)
class ClassificationResult(TaskResult):
    prediction_type = ClassPrediction

    classes: tuple[str, ...]
    per_class: list[ConfusionRecord]
    calibration: Calibration
    catch: Catch | None

    @property
    def task(self) -> Classification:
        return Classification(self.classes, self.catch)

    @property
    def subject(self) -> str:
        return f"A classifier of {counted(len(self.classes), 'class')}"

    @property
    def methods(self) -> str:
        temperature = f"one temperature ({self.calibration.temperature:.2f})"
        scored = sum(bool((each.test or each.validation).images) for each in self.per_class)
        if scored < len(self.classes):
            classes = f"the {scored} of the {len(self.classes)} classes that had images to score"
        else:
            classes = f"all {scored} classes"
        return (
            f"Its probabilities were calibrated with {temperature}. Balanced accuracy is the mean "
            f"recall of {classes}; intervals are Wilson intervals at the effective number of "
            "groups."
        )

    @property
    def prediction_columns(self) -> Sequence[str]:
        return ["label", "probability", "known", *(["flagged", "decision"] if self.catch else [])]

    @property
    def probability_columns(self) -> Sequence[str]:
        return [f"p_{name}" for name in self.classes]

    def findings(self) -> list[Finding | None]:
        return findings.of_run(self.per_class, self.calibration, self.catch)

    def page(self, validation: ScoredTable, test: ScoredTable | None) -> TaskPage:
        return run_page(self.per_class, self.calibration, self.catch, validation, test)

    def prediction_fields(self, answer: Answer) -> dict[str, Any]:
        chances = dict(zip(self.classes, answer["probabilities"].tolist(), strict=True))
        label = max(chances, key=chances.__getitem__)
        fields = {"label": label, "probability": chances[label], "probabilities": chances}
        if not self.catch:
            return fields
        (other,) = set(self.classes) - {self.catch.label}
        flagged = chances[self.catch.label] >= self.catch.threshold
        return fields | {"flagged": flagged, "decision": self.catch.label if flagged else other}

    def heat_maps(self, regions: Floats, answer: Answer) -> Mapping[str, Floats]:
        return {
            "": relative(regions[..., answer["probabilities"].argmax()] - regions.mean(axis=-1))
        }

    def agree(self, first: Answers, second: Answers) -> Mask:
        answers = (each["probabilities"].argmax(axis=1) for each in (first, second))
        return np.asarray(np.equal(*answers))
