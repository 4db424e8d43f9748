"""A classifier's part of a run and of an evaluation, and its predictions."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from pixelproof.findings import Finding
from pixelproof.stats.wording import chance_text, counted, percent, span
from pixelproof.tasks.base import Decoded, Observations, Predicted, Prediction, Task
from pixelproof.tasks.classification import findings, sections
from pixelproof.tasks.classification.catching import Catch, Tally, Threshold
from pixelproof.tasks.classification.decoder import TemperatureScaling
from pixelproof.tasks.classification.records import (
    Calibration,
    ClassPart,
    ClassRecord,
    class_parts,
    class_records,
)
from pixelproof.tasks.page import TaskPage


@dataclass(frozen=True, kw_only=True)
class ClassPrediction(Prediction):
    label: str | None = None  # the likeliest class, known or not
    probability: float | None = None
    flagged: bool | None = None  # for a run that was trained with a class to catch
    decision: str | None = None  # then the class to act on: that class if flagged, else the other
    probabilities: dict[str, float] = field(default_factory=dict, repr=False)

    def values(self) -> dict[str, Any]:
        return super().values() | {f"p_{name}": each for name, each in self.probabilities.items()}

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
class ClassBreakdown:
    classes: tuple[str, ...]
    per_class: dict[str, ClassPart]
    catch: Tally | None

    def findings(self) -> list[Finding | None]:
        return findings.of_evaluation(self.per_class, self.catch)

    def table(self) -> tuple[list[str], list[list[str]]]:
        rows = [
            [name, f"{part.found:,} of {part.images:,}", percent(part.recall), span(interval)]
            for name, part in self.per_class.items()
            if (interval := part.recall_interval)
        ]
        return ["class", "found", "recall", "95% interval"], rows

    def page(self, predicted: Predicted) -> TaskPage:
        return sections.of_evaluation(self.per_class, self.catch, predicted)


@dataclass(frozen=True, kw_only=True)
class ClassificationResult:
    classes: tuple[str, ...]
    per_class: list[ClassRecord]
    calibration: Calibration
    catch: Catch | None

    @classmethod
    def of(cls, seen: Observations, decoder: TemperatureScaling) -> "ClassificationResult":
        classes, catch = decoder.classes, None
        if flag := decoder.catch:
            test = _tally(seen.test, classes, flag) if seen.test else None
            validation = _tally(seen.validation, classes, flag)
            catch = Catch(**asdict(flag), validation=validation, test=test)
        return cls(
            classes=classes,
            per_class=class_records(seen, classes),
            calibration=Calibration.of(seen, decoder.temperature),
            catch=catch,
        )

    @property
    def task(self) -> Task[Any]:
        from pixelproof.tasks.classification.task import Classification  # which imports this file

        return Classification(self.classes)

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
            "independent groups."
        )

    @property
    def prediction_columns(self) -> Sequence[str]:
        return ["label", "probability", "known", *(["flagged", "decision"] if self.catch else [])]

    @property
    def probability_columns(self) -> Sequence[str]:
        return [f"p_{name}" for name in self.classes]

    def findings(self) -> list[Finding | None]:
        return findings.of_run(self.per_class, self.calibration, self.catch)

    def page(self, validation: Predicted, test: Predicted | None) -> TaskPage:
        return sections.of_run(self.per_class, self.calibration, self.catch, validation, test)

    def prediction(self, answer: Decoded | None, **common: Any) -> ClassPrediction:
        if answer is None:
            return ClassPrediction(**common)
        chances = dict(zip(self.classes, answer["probabilities"].tolist(), strict=True))
        label = max(chances, key=chances.__getitem__)
        flagged = decision = None
        if catch := self.catch:
            flagged = chances[catch.label] >= catch.threshold
            decision = next(name for name in self.classes if (name == catch.label) == flagged)
        return ClassPrediction(
            **common,
            label=label,
            probability=chances[label],
            flagged=flagged,
            decision=decision,
            probabilities=chances,
        )

    def evaluate(self, predicted: Predicted) -> ClassBreakdown:
        return ClassBreakdown(
            classes=self.classes,
            per_class=dict(zip(self.classes, class_parts(predicted), strict=True)),
            catch=_tally(predicted, self.classes, self.catch) if self.catch else None,
        )


def _tally(predicted: Predicted, classes: tuple[str, ...], flag: Threshold) -> Tally:
    wanted = classes.index(flag.label)
    flagged = predicted.decoded["probabilities"][:, wanted] >= flag.threshold
    return Tally.of(predicted.targets == wanted, flagged)
