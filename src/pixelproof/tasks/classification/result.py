"""A classifier's part of a run, and its predictions."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pixelproof.errors import InputError
from pixelproof.findings import Finding
from pixelproof.stats.estimates import Floats
from pixelproof.stats.ids import Mask
from pixelproof.stats.scores import Score
from pixelproof.stats.wording import chance_text, counted, percent
from pixelproof.tasks.classification import findings
from pixelproof.tasks.classification.breakdown import run_page
from pixelproof.tasks.classification.catching import Catch, Threshold
from pixelproof.tasks.classification.records import Calibration, ConfusionRecord
from pixelproof.tasks.classification.task import Classification
from pixelproof.tasks.page import TaskPage
from pixelproof.tasks.result import Prediction, TaskResult, moved, relative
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
    positive: str | None = None

    @property
    def task(self) -> Classification:
        return Classification(self.classes, self.catch, self.positive)

    def _flag(self) -> Threshold | None:
        return self.catch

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
        sentences = [f"Its probabilities were calibrated with {temperature}."]
        if catch := self.catch:
            sentences.append(
                f"A threshold of {catch.threshold:.3g} for '{catch.label}' was set in validation, "
                f"to catch {percent(catch.share)} of it. At that threshold, the model "
                f"{catch.test or catch.validation}."
            )
        whose = f"those of '{self.positive}'" if self.positive else "means over the classes"
        sentences += [
            f"Balanced accuracy is the mean recall of {classes}.",
            f"Sensitivity and specificity are {whose}, for the likeliest class.",
            "Intervals are Wilson intervals at the effective number of groups.",
        ]
        return " ".join(sentences)

    @property
    def prediction_columns(self) -> Sequence[str]:
        return ["label", "probability", "known", *(["flagged", "decision"] if self._flag() else [])]

    @property
    def probability_columns(self) -> Sequence[str]:
        return [f"p_{name}" for name in self.classes]

    def findings(self, tested: str, headline: Score) -> list[Finding | None]:
        named = findings.of_positive(self.positive, headline) if self.positive else None
        return [named, *findings.of_run(self.per_class, self.calibration, self.catch, tested)]

    def page(
        self, validation: ScoredTable, test: ScoredTable | None, part: str = "validation"
    ) -> TaskPage:
        page = run_page(self.per_class, self.calibration, self.catch, validation, test, part)
        return self.task.completed(page, validation)

    def with_threshold(self, threshold: float, name: str | None) -> "ClassificationResult":
        name = name or (self.catch.label if self.catch else self.positive)
        if len(self.classes) != 2:
            raise InputError(
                f"--threshold needs two classes, and this run has {len(self.classes)}. Train with "
                "--positive CLASS to set one against the rest."
            )
        if name is None:
            first, second = (shlex.quote(f"{each}={threshold:g}") for each in self.classes)
            raise InputError(f"Say which class to flag: --threshold {first}, or {second}.")
        moved((0.5, 0.5), self.classes, threshold, name)  # refuses what does not fit
        return _Moved(**vars(self), flag=Threshold(label=name, share=0, threshold=threshold))

    @property
    def thresholds_metadata(self) -> Mapping[str, Any]:
        flag = self._flag()
        return {"catch": flag and (flag.label, flag.threshold)}

    def prediction_fields(self, answer: Answer) -> dict[str, Any]:
        chances = dict(zip(self.classes, answer["probabilities"].tolist(), strict=True))
        label = max(chances, key=chances.__getitem__)
        fields = {"label": label, "probability": chances[label], "probabilities": chances}
        flag = self._flag()
        if not flag:
            return fields
        (other,) = set(self.classes) - {flag.label}
        flagged = chances[flag.label] >= flag.threshold
        return fields | {"flagged": flagged, "decision": flag.label if flagged else other}

    def heat_maps(self, regions: Floats, answer: Answer) -> Mapping[str, Floats]:
        return {
            "": relative(regions[..., answer["probabilities"].argmax()] - regions.mean(axis=-1))
        }

    def agree(self, first: Answers, second: Answers) -> Mask:
        answers = (each["probabilities"].argmax(axis=1) for each in (first, second))
        return np.asarray(np.equal(*answers))


@dataclass(frozen=True, kw_only=True)
class _Moved(ClassificationResult):
    flag: Threshold

    def _flag(self) -> Threshold:
        return self.flag
