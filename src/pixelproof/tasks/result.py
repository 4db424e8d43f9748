"""What a task gives to a saved run: its part of the evidence, and its kind of prediction."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from pixelproof.data.labels.shapes.annotations import MaskRef, Objects
from pixelproof.errors import InputError
from pixelproof.findings import Finding
from pixelproof.stats.estimates import Floats
from pixelproof.stats.ids import GroupIds, Mask
from pixelproof.stats.scores import Score
from pixelproof.stats.wording import quoted
from pixelproof.tasks.page import TaskPage
from pixelproof.tasks.scoring import Task
from pixelproof.tasks.table import Answer, Answers, Column, ScoredTable


@dataclass(frozen=True, kw_only=True)
class Observations:
    """All that a run saw of the chosen model."""

    training_truth: Column
    training_groups: GroupIds
    test_truth: Column
    validation: ScoredTable
    with_half: ScoredTable | None  # the same images, from models that learned half of the groups
    test: ScoredTable | None


@dataclass(frozen=True, kw_only=True)
class Prediction:
    """The answer for one image, to which each task adds its own fields.

    An image that cannot be read has only its `path` and an `error`.
    """

    path: str
    seconds: float | None = None  # into the video, for one of its frames
    known: bool | None = None  # False where the image resembles no training image
    error: str | None = None
    annotation: MaskRef | Objects | None = field(default=None, repr=False)  # where it says where

    def values(self) -> dict[str, Any]:
        """Everything that `predict` can print of it, by column."""
        chances = vars(self).get("probabilities", {})
        return vars(self) | {f"p_{name}": each for name, each in chances.items()}

    def cells(self) -> dict[str, str]:
        """The answer for people to read, by column."""
        return {}


class Answering(ABC):
    """From a saved model's answer to what `predict` gives."""

    prediction_type: ClassVar[type[Prediction]]
    json_columns: ClassVar[tuple[str, ...]] = ()  # those that fit no cell of a table

    @property
    @abstractmethod
    def prediction_columns(self) -> Sequence[str]:
        """The fields of a prediction that `predict` prints after its path."""

    @property
    def probability_columns(self) -> Sequence[str]:
        """Those that `--probabilities` adds."""
        return ()

    @abstractmethod
    def prediction_fields(self, answer: Answer) -> dict[str, Any]:
        """Those that the task adds to a `Prediction`."""

    def with_threshold(self, threshold: float, name: str | None) -> "Answering":
        """The same, with another threshold for the class `name`, or else for every class."""
        raise InputError("This run's answers have no threshold to move. Leave out --threshold.")

    @property
    def thresholds_metadata(self) -> Mapping[str, Any]:
        """The entries of the saved model's metadata that hold its thresholds."""
        return {}

    def heat_maps(self, regions: Floats, answer: Answer) -> Mapping[str, Floats]:
        """(h, w) from 0 to 1: the evidence for each part of the answer, by the part's name.

        `regions` is (h, w, width). An answer in one part has the name "". An answer that says
        where by itself has no map.
        """
        return {}

    @abstractmethod
    def agree(self, first: Answers, second: Answers) -> Mask:
        """For which images two versions of the model give the same answer, in effect."""


class TaskResult(Answering):
    """A task's own part of a run: a dataclass, whose fields become keys of `evidence.json`."""

    @property
    @abstractmethod
    def task(self) -> Task: ...

    @property
    @abstractmethod
    def subject(self) -> str:
        """What was built, such as "A classifier of 5 classes"."""

    @property
    @abstractmethod
    def methods(self) -> str:
        """Sentences for a paper, on calibration and on what the score averages."""

    @abstractmethod
    def findings(self, tested: str, headline: Score) -> list[Finding | None]:
        """One with the key of a general finding replaces it. `tested` names its test images."""

    def rows(self, headline: Score) -> tuple[list[str], list[list[str]]] | None:
        """A header and rows for the terminal, where the headline alone would say too little."""
        return None

    def page(
        self, validation: ScoredTable, test: ScoredTable | None, part: str = "validation"
    ) -> TaskPage:
        """`part` names the images of `validation`."""
        table, images = (test, "test images") if test else (validation, f"{part} images")
        return self.task.page(table, images)


def relative(evidence: Floats, at_least: float = 1e-30) -> Floats:
    """From 0 to 1, where 1 is the strongest evidence or `at_least`."""
    return np.asarray(evidence.clip(min=0) / max(float(evidence.max()), at_least))


def moved(
    thresholds: Sequence[float], classes: Sequence[str], threshold: float, name: str | None
) -> tuple[float, ...]:
    """Each class's threshold, after that of `name`, or else of all, is moved."""
    if name not in (None, *classes):
        raise InputError(f"--threshold names {name!r}. The classes are {quoted(classes, most=8)}.")
    if threshold > 1:
        raise InputError(f"--threshold is {threshold:g}. Give a number above 0 and up to 1.")
    pairs = zip(classes, thresholds, strict=True)
    return tuple(threshold if name in (None, own) else old for own, old in pairs)
