"""The shapes of what `audit` and `evaluate` find. Paths are relative to DATA."""

from typing import TypedDict

from pixelproof.run.evidence import ClassPart, GroupSource, Shortcut, Suspect, Tally
from pixelproof.stats.scores import Score


class Unreadable(TypedDict):
    path: str
    reason: str


class ClassCount(TypedDict):
    name: str
    images: int
    groups: int
    test_images: int  # in the part that `train` would test on


class Leak(TypedDict):
    test: str
    train: str
    kind: str  # copy, repeat or group


class Findings(TypedDict):
    description: str
    notes: list[str]
    images: int
    classes: list[ClassCount]
    unreadable: list[Unreadable]
    duplicates: list[list[str]]
    groups: list[list[str]]  # of two or more images, the largest first
    groups_from: GroupSource
    swallowed: list[str]
    conflicts: list[list[str]]
    leaks: list[Leak]  # across a supplied split
    suspect_labels: list[Suspect]  # the most suspect first
    shortcuts: list[Shortcut]


class Outcome(TypedDict):
    path: str
    label: str
    predicted: str
    probability: float
    known: bool


class Evaluation(Score):
    """A saved run's score on new images."""

    conclusion: str
    model: str
    classes: list[str]
    earlier: Score  # the run's test score, or its validation score where it has none
    interval_held: bool  # this score is inside the earlier interval
    known: float
    per_class: dict[str, ClassPart]
    catch: Tally | None
    left_out: list[Unreadable]  # unreadable, trained on, or of a class that the run lacks
    predictions: list[Outcome]
