"""A multi-label model's part of a run and of an evaluation, and its predictions."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any, Self

from pixelproof.data import LABEL_SEPARATOR
from pixelproof.findings import Finding
from pixelproof.stats.wording import chance_text, counted, percent
from pixelproof.tasks.base import NONE, Decoded, Observations, Predicted, Prediction, Task
from pixelproof.tasks.multilabel import findings, sections
from pixelproof.tasks.multilabel.decoder import PlattScaling
from pixelproof.tasks.multilabel.metrics import LabelPart, label_parts
from pixelproof.tasks.multilabel.records import LabelRecord, label_records
from pixelproof.tasks.page import TaskPage


@dataclass(frozen=True, kw_only=True)
class LabelsPrediction(Prediction):
    labels: tuple[str, ...] | None = None  # those whose probability reaches their threshold
    probabilities: dict[str, float] = field(default_factory=dict, repr=False)

    def values(self) -> dict[str, Any]:
        joined = None if self.labels is None else LABEL_SEPARATOR.join(self.labels)
        chances = {f"p_{name}": each for name, each in self.probabilities.items()}
        return super().values() | {"labels": joined} | chances

    def cells(self) -> dict[str, str]:
        given = (f"{name} ({chance_text(self.probabilities[name])})" for name in self.labels or ())
        text = ", ".join(given) or NONE
        return {"labels": text if self.known else f"unknown (nearest: {text})"}


@dataclass(frozen=True, kw_only=True)
class LabelBreakdown:
    per_label: dict[str, LabelPart]
    thresholds: list[float]

    def findings(self) -> list[Finding | None]:
        return [findings.of_evaluation(self.per_label)]

    def table(self) -> tuple[list[str], list[list[str]]]:
        rows = [
            [
                name,
                percent(part.average_precision) if part.score else "-",
                f"{part.found:,} of {part.images:,}",
                f"{part.predicted - part.found:,}",
            ]
            for name, part in self.per_label.items()
        ]
        return ["label", "average precision", "found", "wrongly given"], rows

    def page(self, predicted: Predicted) -> TaskPage:
        return sections.page(self.per_label, self.thresholds, predicted, "new images")


@dataclass(frozen=True, kw_only=True)
class MultilabelResult:
    labels: tuple[str, ...]
    separator: str  # in the cells that it was trained on
    per_label: list[LabelRecord]

    @classmethod
    def of(cls, seen: Observations, decoder: PlattScaling, separator: str) -> Self:
        records = label_records(seen, decoder)
        return cls(labels=decoder.labels, separator=separator, per_label=records)

    @property
    def task(self) -> Task[Any]:
        from pixelproof.tasks.multilabel.task import Multilabel  # which imports this file

        return Multilabel(self.labels, self.separator)

    @property
    def subject(self) -> str:
        return f"A multi-label classifier of {counted(len(self.labels), 'label')}"

    @property
    def methods(self) -> str:
        scored = sum(bool((each.test or each.validation).score) for each in self.per_label)
        return (
            "Each label's probability was calibrated by Platt scaling, and its threshold set for "
            f"the best F1, on held-out groups. The score is the mean over the "
            f"{counted(scored, 'label')} that could be scored; its interval is Wilson's, with a "
            "variance that counts groups."
        )

    @property
    def prediction_columns(self) -> Sequence[str]:
        return ["labels", "known", *self.probability_columns]

    @property
    def probability_columns(self) -> Sequence[str]:
        return [f"p_{name}" for name in self.labels]

    @property
    def _thresholds(self) -> list[float]:
        return [each.threshold for each in self.per_label]

    def findings(self) -> list[Finding | None]:
        return findings.of_run(self.per_label)

    def page(self, validation: Predicted, test: Predicted | None) -> TaskPage:
        parts = {each.name: each.test or each.validation for each in self.per_label}
        images = "test images" if test else "validation images"
        return sections.page(parts, self._thresholds, test or validation, images)

    def prediction(self, answer: Decoded | None, **common: Any) -> LabelsPrediction:
        if answer is None:
            return LabelsPrediction(**common)
        return LabelsPrediction(
            **common,
            labels=tuple(compress(self.labels, answer["present"])),
            probabilities=dict(zip(self.labels, answer["probabilities"].tolist(), strict=True)),
        )

    def evaluate(self, predicted: Predicted) -> LabelBreakdown:
        parts = dict(zip(self.labels, label_parts(predicted), strict=True))
        return LabelBreakdown(per_label=parts, thresholds=self._thresholds)
