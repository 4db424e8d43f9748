"""All that a run measured, as typed objects. Their fields are the keys of `evidence.json`.

The fields of `Evidence.result`, which depend on the task, stand at the top level of the file.
"""

import shlex
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from pixelproof.checks.learning_curve import CurvePoint
from pixelproof.checks.shortcuts import Clue
from pixelproof.checks.stress import Stress
from pixelproof.checks.suspects import Suspect
from pixelproof.grouping.records import DescriptorRecord, GroupSource
from pixelproof.models.description import Description
from pixelproof.options import Options, as_arguments
from pixelproof.run.folder import CORRECTIONS
from pixelproof.stats.estimates import Difference
from pixelproof.stats.scores import Metric, Score
from pixelproof.stats.wording import counted
from pixelproof.tasks.result import TaskResult
from pixelproof.tasks.scoring import Task

FORMAT = 3

SplitKind = Literal["by group", "supplied", "anew"]  # anew: the supplied one leaked too much


@dataclass(frozen=True, kw_only=True)
class DataRecord:
    location: str | None  # absolute; None for images in memory
    description: str
    notes: list[str]
    images: int
    videos: int = 0  # of those
    unreadable: dict[str, int] = field(default_factory=dict)  # images, by reason

    @property
    def noun(self) -> str:
        return "clip" if self.videos == self.images else "image"


@dataclass(frozen=True, kw_only=True)
class SplitRecord:
    kind: SplitKind
    groups_from: GroupSource
    train_images: int
    train_groups: int
    test_images: int
    test_groups: int
    folds: int
    set_aside: dict[str, int]  # images, by reason
    swallowed: list[str]  # strata that lay mostly in one group, which had to be divided
    groups_option: str | None = None  # the value of --groups that gives the main names
    joined_options: list[str] = field(default_factory=list)  # of each column of group_names.npy
    look_alike_groups: int | None = None  # those that only likeness holds together, if known
    adopted: str | None = None  # says what named them, where nobody asked for it
    names_kept_apart: bool = True  # false if a supplied split was let to divide adopted names
    descriptor: DescriptorRecord | None = None  # None if appearance played no part

    @property
    def set_aside_sentences(self) -> list[str]:
        reasons = self.set_aside.items()
        return [f"Set aside {counted(count, 'file')}: {reason}." for reason, count in reasons]


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """How far the chosen model is ahead of this one, on all the images that both answered."""

    validation: Difference
    test: Difference | None
    nested: Difference | None = None

    @property
    def final(self) -> Difference:
        return self.nested or self.test or self.validation


@dataclass(frozen=True, kw_only=True)
class ModelRecord(Description):
    parameters: int
    seconds: float  # choosing its settings and fitting; shared features are timed in `seconds`
    validation: Score
    common_validation: Score  # on the images that every model held out
    test: Score | None
    nested: Score | None = None
    chosen_ahead_by: Comparison | None

    @property
    def final(self) -> Score:
        return self.test or self.validation

    @property
    def headline(self) -> Score:
        return self.nested or self.final


@dataclass(frozen=True, kw_only=True)
class Unknown:
    threshold: float
    prototypes: int
    test_known: float | None


@dataclass(frozen=True, kw_only=True)
class CorrectionCounts:
    relabelled: int
    dropped: int
    test_relabelled: int
    test_dropped: int


@dataclass(frozen=True, kw_only=True)
class Usage:
    """How often most of these test images have been scored, this run included."""

    times: int
    settings: int


@dataclass(frozen=True, kw_only=True)
class FactorScore:
    """Validation with whole values of a coarse factor, such as the site, held out."""

    factor: str
    values: int
    score: Score
    example: str | None = None  # one of its values


@dataclass(frozen=True, kw_only=True)
class Checks:
    """What was found in the training part, before the test."""

    random_split: Score | None
    subfolder_split: Score | None  # with whole subfolders held out, where they are too few to group
    clues: list[Clue]
    suspects: list[Suspect]
    conflicts: list[list[str]]
    learning_curve: list[CurvePoint]
    stress: list[Stress]
    factors: list[FactorScore] = field(default_factory=list)  # other than the subfolder
    # Where the chosen model is fine-tuned, the one whose curve and other splits these are.
    stand_in: str | None = None
    failed_checks: dict[str, str] = field(default_factory=dict)  # the error, by check


@dataclass(frozen=True, kw_only=True)
class Evidence(Checks):
    format: int
    created: str
    chosen: str
    models: dict[str, ModelRecord]
    nested: Score | None = None  # by nested cross-validation, where the test part says little
    result: TaskResult
    nested_result: TaskResult | None = None  # the same figures, from the answers of `nested`
    data: DataRecord
    split: SplitRecord
    unknown: Unknown
    leaks: list[list[str]]  # across a supplied split: a training image, then a related test image
    corrections: CorrectionCounts
    looks: Usage | None
    seconds: dict[str, float]
    settings: Options
    versions: dict[str, str]
    files: dict[str, str]  # the digest of each file that belongs to the run

    @cached_property
    def task(self) -> Task:
        return self.result.task

    @property
    def metric(self) -> Metric:
        return self.task.metric

    @property
    def model(self) -> ModelRecord:
        return self.models[self.chosen]

    @property
    def repeated_model(self) -> ModelRecord:
        """The one that was trained again, for the learning curve and the other splits."""
        return self.models[self.stand_in or self.chosen]

    @property
    def headline(self) -> Score:
        """The score to quote."""
        return self.nested or self.model.final

    @property
    def headline_result(self) -> TaskResult:
        """The task's figures on the images of the headline."""
        return self.nested_result or self.result

    @property
    def headline_part(self) -> str:
        if self.nested:
            return "cross-validated"
        return "test" if self.model.test else "validation"

    @property
    def command(self) -> str:
        """It repeats the run, with no folder of this computer: DATA by name, the run as RUN."""
        values, location = self.settings.repeated(), self.data.location
        if "corrections" in values:
            values["corrections"] = f"RUN/{CORRECTIONS}"
        for name in {"weights", "split_like"} & values.keys():
            values[name] = Path(values[name]).name
        data = shlex.quote(Path(location).name) if location else "DATA"
        return f"pixelproof train {data} {as_arguments(values)}".strip()

    @property
    def shortcuts(self) -> list[Clue]:
        return [each for each in self.clues if each.is_shortcut(self.metric)]
