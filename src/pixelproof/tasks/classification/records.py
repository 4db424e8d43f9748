"""What a run and an evaluation record of each class, and of the probabilities."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pixelproof.stats.estimates import Difference, Floats, proportion
from pixelproof.stats.ids import Mask
from pixelproof.stats.ranking import Sampling, Statistic
from pixelproof.stats.scores import Score
from pixelproof.tasks.base import Observations, Predicted
from pixelproof.tasks.classification.calibration import (
    Bin,
    Coverage,
    calibration_error,
    coverage,
    reliability,
)
from pixelproof.tasks.classification.metrics import class_statistics, likeliest, paired_difference


@dataclass(frozen=True, kw_only=True)
class ClassPart:
    images: int
    groups: int
    found: int  # of `images`, predicted rightly
    predicted: int  # images of any class that were given this label
    recall_interval: tuple[float, float] | None
    score: Score | None = None  # of this class against the rest

    @property
    def recall(self) -> float:
        return self.found / self.images if self.images else 1


@dataclass(frozen=True, kw_only=True)
class ClassRecord:
    name: str
    train_images: int
    train_groups: int
    test_images: int
    validation: ClassPart
    test: ClassPart | None
    doubling_gain: Difference | None = None  # in recall, from half of the training groups to all
    taken_for: dict[str, int] | None = None  # its validation mistakes, the commonest answers first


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


def _confidence_and_right(predicted: Predicted) -> tuple[Floats, Mask]:
    return predicted.decoded["probabilities"].max(axis=1), likeliest(predicted) == predicted.targets


def class_parts(predicted: Predicted) -> list[ClassPart]:
    answers, sampling = likeliest(predicted), Sampling(predicted.groups, predicted.targets)

    def part(number: int, statistics: Mapping[str, Statistic]) -> ClassPart:
        rows = predicted.targets == number
        right, groups = answers[rows] == number, predicted.groups[rows]
        recall, score = proportion(right, groups) if len(right) else None, None
        if recall and statistics:
            metrics = {
                key: sampling.estimate(each)
                for key, each in statistics.items()
                if key != "sensitivity"
            }
            score = Score(len(right), len(np.unique(groups)), metrics | {"sensitivity": recall})
        return ClassPart(
            images=len(right),
            groups=len(np.unique(groups)),
            found=int(right.sum()),
            predicted=int((answers == number).sum()),
            recall_interval=recall.interval if recall else None,
            score=score,
        )

    return [part(*each) for each in enumerate(class_statistics(predicted))]


def class_records(seen: Observations, classes: tuple[str, ...]) -> list[ClassRecord]:
    targets, groups = seen.validation.targets, seen.validation.groups
    validation, test = class_parts(seen.validation), seen.test and class_parts(seen.test)
    answers = likeliest(seen.validation)
    with_half = likeliest(seen.with_half) if seen.with_half else None

    def record(number: int) -> ClassRecord:
        rows, learned, gain = targets == number, seen.training_targets == number, None
        if with_half is not None and rows.any():
            gain = paired_difference(targets[rows], answers[rows], with_half[rows], groups[rows])
        others, counts = np.unique(answers[rows & (answers != number)], return_counts=True)
        return ClassRecord(
            name=classes[number],
            train_images=int(learned.sum()),
            train_groups=len(np.unique(seen.training_groups[learned])),
            test_images=int((seen.test_targets == number).sum()),
            validation=validation[number],
            test=test[number] if test else None,
            doubling_gain=gain,
            taken_for={classes[others[at]]: int(counts[at]) for at in np.argsort(-counts)[:3]},
        )

    return [record(number) for number in range(len(classes))]
