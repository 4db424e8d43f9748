"""The scored table: truth, answers and groups. Every metric, finding and figure follows from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pixelproof.stats.estimates import Floats
from pixelproof.stats.ids import GroupIds

# One entry for each image. Where entries vary in size, as boxes do, it is a 1-D array of objects.
Column = NDArray[Any]
Answers = Mapping[str, Column]  # under their names in `model.onnx`, with any per-image statistics
Answer = Mapping[str, Any]  # one image's entry of each column
UNRANKED = "unranked"  # the name of a column that only marks the answers


@dataclass(frozen=True, kw_only=True)
class ScoredTable:
    """Answers for images that their model did not learn from, beside the truth."""

    truth: Column  # as the task encodes it
    answers: Answers
    groups: GroupIds
    paths: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.truth)

    @property
    def group_count(self) -> int:
        return len(np.unique(self.groups))

    @property
    def is_ranked(self) -> bool:
        """False where another tool gave only decisions, which then stand in for probabilities."""
        return UNRANKED not in self.answers

    def answer(self, row: int) -> Answer:
        return {name: entries[row] for name, entries in self.answers.items()}

    def take(self, rows: NDArray[Any]) -> Self:
        return replace(
            self,
            truth=self.truth[rows],
            answers={name: entries[rows] for name, entries in self.answers.items()},
            groups=self.groups[rows],
            paths=np.array(self.paths, object)[rows].tolist() if self.paths else (),
        )

    def with_columns(self, more: Answers) -> Self:
        return replace(self, answers={**self.answers, **more})

    @classmethod
    def joined(cls, tables: Sequence[Self]) -> Self:
        """With the columns of the first."""
        return cls(
            truth=np.concatenate([each.truth for each in tables]),
            answers=concatenated([each.answers for each in tables]),
            groups=np.concatenate([each.groups for each in tables]),
            paths=[path for each in tables for path in each.paths],
        )


@dataclass(frozen=True, kw_only=True)
class Disagreement:
    """An answer that differs from the image's label."""

    row: int
    suggested: str  # the answer, as a label
    probability: float | None  # of that answer, for a task that gives one
    strength: str  # in words, the figure that orders the disagreements
    is_suspect: bool = True  # false for a miss of the size that is to be expected


def column(entries: Sequence[Any]) -> Column:
    """Arrays and numbers are stacked. Anything else, which may vary in size, is kept as it is.

    >>> column([np.ones(2), np.ones(2)]).shape, column([["box"], ["box", "box"]]).shape
    ((2, 2), (2,))
    """
    if all(isinstance(each, np.ndarray | np.generic) for each in entries):
        return np.array(entries)
    return np.fromiter(entries, object, len(entries))


def stacked(answers: Sequence[Answer]) -> Answers:
    return {name: column([each[name] for each in answers]) for name in answers[0]}


def concatenated(parts: Sequence[Answers]) -> Answers:
    return {name: np.concatenate([each[name] for each in parts]) for name in parts[0]}


def side_by_side(parts: Sequence[Answers]) -> Answers:
    return {name: np.stack([each[name] for each in parts], axis=1) for name in parts[0]}


def unrounded(values: Floats) -> list[float]:
    """For `images.csv`. Rounding would make ties, and the metrics could not be rebuilt."""
    return list(values.astype(str).astype(float).tolist())


def column_of(rows: Sequence[Mapping[str, Any]], name: str) -> Floats:
    return np.array([float(row[name]) for row in rows])
