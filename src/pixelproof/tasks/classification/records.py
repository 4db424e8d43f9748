"""What a classifier's run records of each class, and of the probabilities."""

from dataclasses import dataclass

import numpy as np

from pixelproof.stats.estimates import Difference, Floats
from pixelproof.stats.ids import Mask
from pixelproof.tasks.classification.calibration import (
    Bin,
    Coverage,
    calibration_error,
    coverage,
    reliability,
)
from pixelproof.tasks.classification.metrics import likeliest, paired_difference
from pixelproof.tasks.per_class import ClassRecord
from pixelproof.tasks.result import Observations
from pixelproof.tasks.table import ScoredTable


@dataclass(frozen=True, kw_only=True)
class ConfusionRecord(ClassRecord):
    doubling_gain: Difference | None = None  # in recall, from half of the training groups to all
    taken_for: dict[str, int] | None = None  # its validation mistakes, the commonest answers first


def with_confusions(records: list[ClassRecord], seen: Observations) -> list[ConfusionRecord]:
    truth, groups = seen.validation.truth, seen.validation.groups
    answers = likeliest(seen.validation)
    with_half = likeliest(seen.with_half) if seen.with_half else None

    def extended(number: int, record: ClassRecord) -> ConfusionRecord:
        rows, gain = truth == number, None
        if with_half is not None and rows.any():
            gain = paired_difference(truth[rows], answers[rows], with_half[rows], groups[rows])
        others, counts = np.unique(answers[rows & (answers != number)], return_counts=True)
        taken_for = {records[others[at]].name: int(counts[at]) for at in np.argsort(-counts)[:3]}
        return ConfusionRecord(**vars(record), doubling_gain=gain, taken_for=taken_for)

    return [extended(number, record) for number, record in enumerate(records)]


@dataclass(frozen=True, kw_only=True)
class Calibration:
    temperature: float
    bins: list[Bin]  # on validation
    coverage: list[Coverage]  # on validation
    validation_error: float
    test_error: float | None

    @classmethod
    def of(cls, seen: Observations, temperature: float) -> "Calibration":
        validation = _confidence_and_right(seen.validation)
        return cls(
            temperature=temperature,
            bins=reliability(*validation),
            coverage=coverage(*validation),
            validation_error=calibration_error(*validation),
            test_error=calibration_error(*_confidence_and_right(seen.test)) if seen.test else None,
        )


def _confidence_and_right(table: ScoredTable) -> tuple[Floats, Mask]:
    return table.answers["probabilities"].max(axis=1), likeliest(table) == table.truth
