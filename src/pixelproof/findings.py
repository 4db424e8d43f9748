"""A verdict on the evidence, in words. The terminal, the report and the explorer only draw it."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from itertools import islice

BRIEF_LINES = 5
NEXT_STEPS = 3


class Level(IntEnum):
    """What a finding is about. Readers see the levels in this order."""

    FAULT = -1  # in the data, which makes the score meaningless until it is fixed
    VERDICT = 0  # the score itself
    DOUBT = 1  # what makes the score doubtful
    GAIN = 2  # what would raise it
    CONTEXT = 3  # how to read it, and how to use the model


@dataclass(frozen=True)
class Advice:
    action: str
    reason: str  # what is between backticks is to be typed


@dataclass(frozen=True, kw_only=True)
class Finding:
    key: str
    level: Level
    section: str  # of the report, where the evidence is
    statement: str = ""  # one short sentence; empty for a finding that is only advice
    explanation: str = ""
    advice: Advice | None = None
    in_conclusion: bool = True  # false for one that is only shown beside its evidence

    @property
    def is_heading(self) -> bool:
        return self.key == "score" or self.level is Level.FAULT

    @property
    def text(self) -> str:
        return f"{self.statement} {self.explanation}".strip()


def withdrawn(key: str) -> Finding:
    """It replaces a general finding that does not apply, and says nothing."""
    return Finding(key=key, level=Level.CONTEXT, section="summary")


def ranked(findings: Iterable[Finding | None]) -> list[Finding]:
    """By level. Of several with one key, the last stands, so a task can replace a general one."""
    by_key = {each.key: each for each in findings if each}
    return sorted(
        (each for each in by_key.values() if each.statement or each.advice),
        key=lambda each: each.level,
    )


def concluding(findings: Iterable[Finding]) -> list[Finding]:
    return [each for each in findings if each.statement and each.in_conclusion]


def conclusion(findings: Iterable[Finding]) -> str:
    return " ".join(each.text for each in concluding(findings))


def next_steps(findings: Iterable[Finding]) -> list[Finding]:
    return list(islice((each for each in findings if each.advice), NEXT_STEPS))
