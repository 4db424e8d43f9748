"""What a run records of each class or label, and the verdicts that tasks share on them.

Advice rests on validation alone, so that following it does not tune a model to its test.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pixelproof.findings import Advice, Finding, Level
from pixelproof.stats.ids import Mask
from pixelproof.stats.sampling import Sampling, Statistic, proportion
from pixelproof.stats.scores import Score
from pixelproof.stats.wording import counted, quoted
from pixelproof.tasks.result import Observations
from pixelproof.tasks.table import ScoredTable

FEW_TRAINING_GROUPS = 30
GOOD = 0.9  # a class's own figure, from which it needs no help
_WEAKER = 0.1  # than the mean of the classes


@dataclass(frozen=True, kw_only=True)
class ClassPart:
    """One class, on one set of images."""

    images: int  # that have it
    groups: int
    found: int  # of `images`
    predicted: int  # images that were given it, rightly or not
    recall_interval: tuple[float, float] | None = None
    score: Score | None = None  # against the rest; None where all of the images have it, or none

    @property
    def recall(self) -> float:
        return self.found / self.images if self.images else 1

    def figure(self, key: str) -> float:
        return self.score.metrics[key].value if self.score else 1

    @classmethod
    def of(
        cls,
        table: ScoredTable,
        present: Mask,
        given: Mask,
        statistics: Mapping[str, Statistic],
        sampling: Sampling,
    ) -> "ClassPart":
        images, groups = int(present.sum()), table.groups[present]
        recall = proportion(given[present], groups) if images else None
        metrics = {key: sampling.estimate(each) for key, each in statistics.items()}
        if recall and "sensitivity" in metrics:  # one figure must not have two intervals
            metrics["sensitivity"] = recall
        return cls(
            images=images,
            groups=len(np.unique(groups)),
            found=int((present & given).sum()),
            predicted=int(given.sum()),
            recall_interval=recall.interval if recall else None,
            score=Score(images, len(np.unique(groups)), metrics) if metrics else None,
        )


@dataclass(frozen=True, kw_only=True)
class ClassRecord:
    name: str
    train_images: int
    train_groups: int
    test_images: int
    validation: ClassPart
    test: ClassPart | None


def class_records(
    seen: Observations,
    names: Sequence[str],
    subsets: Callable[[Any], Mapping[str, Mask]],
    parts: Callable[[ScoredTable], Sequence[ClassPart]],
) -> list[ClassRecord]:
    """`subsets` tells from the truth which images have each class."""
    learned, tested = subsets(seen.training_truth), subsets(seen.test_truth)
    validation = parts(seen.validation)
    test = parts(seen.test) if seen.test else None
    return [
        ClassRecord(
            name=name,
            train_images=int(learned[name].sum()),
            train_groups=len(np.unique(seen.training_groups[learned[name]])),
            test_images=int(tested[name].sum()),
            validation=validation[at],
            test=test[at] if test else None,
        )
        for at, name in enumerate(names)
    ]


def absent(parts: Mapping[str, ClassPart], section: str) -> Finding | None:
    """Among the images of an evaluation."""
    if not (names := [name for name, part in parts.items() if not part.images]):
        return None
    text = f"None of these images has {quoted(names)}, so the score leaves that out."
    return Finding(key="absent classes", level=Level.DOUBT, section=section, statement=text)


def untested(records: Sequence[ClassRecord], section: str) -> Finding | None:
    if not (names := [each.name for each in records if not each.test_images]):
        return None
    verb = "is" if len(names) == 1 else "are"
    return Finding(
        key="untested classes",
        level=Level.DOUBT,
        section=section,
        statement=f"{quoted(names)} {verb} untested, because the test set has no such image.",
        advice=Advice(
            f"Collect independent examples of {quoted(names, most=2)}",
            "Photograph at least five different subjects. If you supply your own test set, put "
            "some of them there.",
        ),
    )


def scarce(records: Sequence[ClassRecord], key: str, section: str) -> Finding | None:
    """Classes that have few examples and a poor figure for the metric `key`."""
    found = [
        each
        for each in sorted(records, key=lambda each: each.train_groups)
        if each.train_groups < FEW_TRAINING_GROUPS and each.validation.figure(key) < GOOD
    ]
    if not found:
        return None
    names = quoted([each.name for each in found], most=2)
    reason = f"'{found[0].name}' has only {counted(found[0].train_groups, 'independent example')}."
    return Finding(
        key="scarce classes",
        level=Level.GAIN,
        section=section,
        statement=f"More images with {names} would probably help.",
        advice=Advice(f"Collect more images with {names}", reason),
    )


def weakest(
    records: Sequence[ClassRecord],
    figure: Callable[[ClassPart], float],
    in_words: Callable[[ClassPart], str],
    *,
    noun: str,
    section: str,
) -> Finding | None:
    parts = {each.name: each.validation for each in records if each.validation.images}
    figures = {name: figure(part) for name, part in parts.items()}
    if len(figures) < 2 or min(figures.values()) == 1:
        return None
    name = min(figures, key=figures.__getitem__)
    part, usual = parts[name], sum(figures.values()) / len(figures)
    advice = Advice(
        f"Look at the mistakes on '{name}'",
        f"In validation, the model found it in {part.found:,} of its "
        f"{counted(part.images, 'image')}. It also reported it in "
        f"{counted(part.predicted - part.found, 'other image')}. Check those labels, and add clear "
        "examples.",
    )
    return Finding(
        key="weakest class",
        level=Level.GAIN,
        section=section,
        statement=f"The weakest {noun} is '{name}', with {in_words(part)} in validation.",
        advice=advice if figures[name] <= usual - _WEAKER else None,
    )
