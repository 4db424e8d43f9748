"""The confusion matrix, and the images that each of its cells lists."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

_AT_A_GLANCE = 20  # classes; a larger matrix scrolls, so it starts with the most confused
_MOST_CLASSES = 120
_MOST_WRONG, _MOST_RIGHT = 12, 6  # images in one cell
_MOST_LISTED = 3000  # in all cells together
_SHADES = 8


@dataclass(frozen=True, slots=True)
class ClassAnswer:
    path: str
    label: str
    predicted: str
    probability: float


@dataclass(frozen=True)
class Cell:
    label: str
    predicted: str
    count: int
    share: float  # of the label's images
    listed: list[ClassAnswer] = field(default_factory=list)

    @property
    def right(self) -> bool:
        return self.label == self.predicted

    @property
    def shade(self) -> int:
        """From 1. By the root of the share, so that a few mistakes still show."""
        return math.ceil(_SHADES * math.sqrt(self.share))


@dataclass(frozen=True)
class Matrix:
    classes: Sequence[str]  # those drawn, in order
    left_out: int  # classes
    cells: dict[tuple[str, str], Cell]  # the filled ones, by label and answer
    listed: Sequence[ClassAnswer]  # those that most deserve a picture first

    @property
    def large(self) -> bool:
        return len(self.classes) > _AT_A_GLANCE

    @property
    def confusions(self) -> list[Cell]:
        """The commonest first."""
        return [cell for cell in self.cells.values() if not cell.right]

    def key(self, cell: Cell) -> str:
        """Its row and column, as the page's script knows it."""
        return f"{self.classes.index(cell.label)} {self.classes.index(cell.predicted)}"


def confusion_matrix(answers: Sequence[ClassAnswer], classes: Sequence[str]) -> Matrix:
    found: dict[tuple[str, str], list[ClassAnswer]] = defaultdict(list)
    for answer in sorted(answers, key=_interest):
        found[answer.label, answer.predicted].append(answer)
    pairs = sorted(found, key=lambda pair: (pair[0] == pair[1], -len(found[pair])))
    if len(classes) > _AT_A_GLANCE:
        classes = list(dict.fromkeys([*(name for pair in pairs for name in pair), *classes]))
    drawn, totals = set(classes[:_MOST_CLASSES]), Counter(answer.label for answer in answers)
    cells = {
        pair: Cell(*pair, len(found[pair]), len(found[pair]) / totals[pair[0]])
        for pair in pairs
        if drawn.issuperset(pair)
    }
    # In turns, so that every cell has one image before any has two.
    turns = (
        found[pair][turn]
        for turn in range(_MOST_WRONG)
        for pair, cell in cells.items()
        if turn < min(cell.count, _MOST_RIGHT if cell.right else _MOST_WRONG)
    )
    listed = list(islice(turns, _MOST_LISTED))
    for answer in listed:
        cells[answer.label, answer.predicted].listed.append(answer)
    return Matrix(classes[:_MOST_CLASSES], len(classes) - len(drawn), cells, listed)


def _interest(answer: ClassAnswer) -> float:
    """The most confident mistakes and the least confident right answers say the most."""
    return answer.probability if answer.label == answer.predicted else -answer.probability
