"""A multi-label model's part of a run, and its predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any, Self

import numpy as np

from pixelproof.data import LABEL_SEPARATOR, NONE
from pixelproof.findings import Finding
from pixelproof.stats.estimates import Floats
from pixelproof.stats.ids import Mask
from pixelproof.stats.scores import Score
from pixelproof.stats.wording import chance_text, counted, percent
from pixelproof.tasks import per_class
from pixelproof.tasks.multilabel.breakdown import KEY, SECTION
from pixelproof.tasks.multilabel.task import Multilabel
from pixelproof.tasks.result import Prediction, TaskResult, moved, relative
from pixelproof.tasks.table import Answer, Answers


@dataclass(frozen=True, kw_only=True)
class LabelsPrediction(Prediction):
    labels: tuple[str, ...] | None = None  # those whose probability reaches their threshold
    probabilities: dict[str, float] = field(default_factory=dict, repr=False)

    def values(self) -> dict[str, Any]:
        joined = None if self.labels is None else LABEL_SEPARATOR.join(self.labels)
        return super().values() | {"labels": joined}

    def cells(self) -> dict[str, str]:
        given = (f"{name} ({chance_text(self.probabilities[name])})" for name in self.labels or ())
        text = ", ".join(given) or NONE
        return {"labels": text if self.known else f"unknown (nearest: {text})"}


@dataclass(frozen=True, kw_only=True)
class LabelRecord(per_class.ClassRecord):
    slope: float  # with `intercept`, from its logit to the calibrated one
    intercept: float
    threshold: float


@dataclass(frozen=True, kw_only=True)
class MultilabelResult(TaskResult):
    prediction_type = LabelsPrediction

    labels: tuple[str, ...]
    separator: str  # in the cells that it was trained on
    per_label: list[LabelRecord]

    @property
    def task(self) -> Multilabel:
        return Multilabel(self.labels, self.separator, self._thresholds)

    @cached_property
    def _thresholds(self) -> tuple[float, ...]:
        return tuple(each.threshold for each in self.per_label)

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

    def findings(self, tested: str, headline: Score) -> list[Finding | None]:
        return [
            per_class.untested(self.per_label, SECTION.id),
            per_class.scarce(self.per_label, KEY, SECTION.id),
            per_class.weakest(
                self.per_label,
                lambda part: part.figure(KEY),
                lambda part: f"an average precision of {percent(part.figure(KEY))}",
                noun="label",
                section=SECTION.id,
            ),
        ]

    def with_threshold(self, threshold: float, name: str | None) -> Self:
        new = zip(
            self.per_label, moved(self._thresholds, self.labels, threshold, name), strict=True
        )
        return replace(self, per_label=[replace(each, threshold=own) for each, own in new])

    @property
    def thresholds_metadata(self) -> Mapping[str, Any]:
        return {"thresholds": self._thresholds}

    def _present(self, answer: Answer) -> Mask:
        return np.asarray(answer["probabilities"] >= np.array(self._thresholds, np.float32))

    def prediction_fields(self, answer: Answer) -> dict[str, Any]:
        return {
            "labels": tuple(compress(self.labels, self._present(answer))),
            "probabilities": dict(zip(self.labels, answer["probabilities"].tolist(), strict=True)),
        }

    def heat_maps(self, regions: Floats, answer: Answer) -> Mapping[str, Floats]:
        """For each label that is given, or else for the likeliest."""
        given = np.flatnonzero(self._present(answer)).tolist() or [answer["probabilities"].argmax()]
        return {self.labels[at]: relative(regions[..., at]) for at in given}

    def agree(self, first: Answers, second: Answers) -> Mask:
        return np.asarray((self._present(first) == self._present(second)).all(axis=1))
