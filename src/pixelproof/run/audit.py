"""What `audit` finds. Paths are relative to DATA."""

from dataclasses import dataclass

from pixelproof.checks.shortcuts import Clue
from pixelproof.checks.suspects import Suspect
from pixelproof.data import Flaw, Legend
from pixelproof.grouping.records import GroupSource


@dataclass(frozen=True)
class LeftOut:
    path: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class StratumCount:
    name: str
    images: int
    groups: int
    test_images: int  # in the part that `train` would test on


@dataclass(frozen=True, kw_only=True)
class Leak:
    test: str
    train: str
    kind: str  # copy, repeat, overlap or group


@dataclass(frozen=True, kw_only=True)
class Audit:
    task: str
    description: str
    notes: list[str]
    images: int
    usable_images: int
    classes: list[StratumCount]
    unreadable: list[LeftOut]
    legend: Legend | None  # how boxes, points or masks were read
    flaws: list[Flaw]  # the faults among those
    duplicates: list[list[str]]
    groups: list[list[str]]  # of two or more images, the largest first
    look_alikes: list[list[str]]  # those of the groups that only likeness holds together
    groups_from: GroupSource
    swallowed: list[str]  # as in a run's evidence
    conflicts: list[list[str]]
    leaks: list[Leak]  # across a supplied split
    suspect_labels: list[Suspect]  # the most suspect first
    clues: list[Clue]
    shortcuts: list[Clue]  # those that give the label away
