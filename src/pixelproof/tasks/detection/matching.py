"""Matching a model's objects to the true ones, as COCO's evaluation does, with no cap on either."""

import json
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pixelproof.data.labels.shapes.annotations import Objects
from pixelproof.stats.estimates import Floats
from pixelproof.stats.ids import ClassIds, Mask

OVERLAPS = np.linspace(0.5, 0.95, 10)  # the IoUs from which a box counts; the first is the usual
MISS, HIT, IN_CROWD = 0, 1, 2
_NEAR = 0.1  # the IoU from which a box is poorly placed rather than false
_AT_ONCE = 256  # objects that are set against all the true ones

MISSED, FALSE, WRONG_CLASS, POORLY_PLACED = ERRORS = (
    "missed",
    "false",
    "wrong class",
    "poorly placed",
)
RIGHT, UNLABELLED = "right", "unlabelled"  # the latter is a false one that touches no true object


@dataclass(frozen=True)
class Matches:
    """One image's predicted objects, the most confident first."""

    classes: ClassIds
    scores: Floats
    outcomes: NDArray[np.int8]  # (objects, overlaps)

    def text(self) -> str:
        """For a cell of `images.csv`."""
        outcomes = ["".join(map(str, row)) for row in self.outcomes.tolist()]
        scores = self.scores.astype(np.float32).astype(str).astype(float).tolist()
        rows = zip(self.classes.tolist(), scores, outcomes, strict=True)
        return json.dumps(list(rows), separators=(",", ":"))

    @classmethod
    def parse(cls, text: str) -> Self:
        rows = json.loads(text)
        outcomes = np.array([list(row[2]) for row in rows], np.int8).reshape(-1, len(OVERLAPS))
        scores = np.array([row[1] for row in rows], np.float32)
        return cls(np.array([row[0] for row in rows], np.intp), scores, outcomes)


def overlaps(answers: Floats, truth: Objects, radius: float | None) -> Floats:
    """(answers, true objects): the IoU, or for a crowd the share of the answer that lies in it.

    For points it falls with the distance, and is a half at `radius`.
    """
    ours, theirs = answers.astype(float)[:, np.newaxis], truth.boxes.astype(float)
    if radius:
        apart = (ours[..., :2] + ours[..., 2:] - theirs[:, :2] - theirs[:, 2:]) / 2
        return np.asarray(1 - np.linalg.norm(apart, axis=-1) / (2 * radius)).clip(min=0)
    sides = np.minimum(ours[..., 2:], theirs[:, 2:]) - np.maximum(ours[..., :2], theirs[:, :2])
    shared, own = sides.clip(min=0).prod(axis=-1), areas(ours)
    whole = np.where(truth.ignored, own, own + areas(theirs) - shared)
    return np.asarray(shared / whole.clip(min=1e-12))


def areas(boxes: Floats) -> Floats:
    return np.asarray((boxes[..., 2:] - boxes[..., :2]).prod(axis=-1))


def match(
    truth: Objects, answer: Objects, kept: Mask, radius: float | None
) -> tuple[NDArray[np.int8], list[str], list[str]]:
    """Gives each answer's outcomes, then the verdicts on the answers and on the true objects.

    The `answer` has its most confident objects first. Only those that are `kept` get a verdict.
    """
    outcomes = np.full((len(answer.labels), len(OVERLAPS)), MISS, np.int8)
    taken = np.zeros((len(OVERLAPS), len(truth.labels)), bool)
    verdicts = np.where(kept, UNLABELLED, "").tolist()
    explained, true_labels = truth.ignored.copy(), np.array(truth.labels, str)
    for start in range(0, len(outcomes) if truth.labels else 0, _AT_ONCE):
        block = overlaps(answer.boxes[start : start + _AT_ONCE], truth, radius)
        for row in start + np.flatnonzero(block.max(axis=1) >= _NEAR):
            near = np.flatnonzero(block[row - start] >= _NEAR)
            ious, is_own = block[row - start, near], true_labels[near] == answer.labels[row]
            enough = is_own & (ious >= OVERLAPS[:, np.newaxis])  # (overlaps, near)
            free = enough & ~taken[:, near] & ~truth.ignored[near]
            # Of equal overlaps, COCO takes the last.
            best = near[::-1][np.where(free, ious, -1)[:, ::-1].argmax(axis=1)]
            is_hit, in_crowd = free.any(axis=1), (enough & truth.ignored[near]).any(axis=1)
            taken[is_hit, best[is_hit]] = True
            outcomes[row] = np.select([is_hit, in_crowd], [HIT, IN_CROWD], MISS)
            if not kept[row] or outcomes[row, 0] == IN_CROWD:
                verdicts[row] = ""
                continue
            closest = ious.argmax()
            if is_hit[0]:
                verdicts[row], explained[best[0]] = RIGHT, True
            elif is_own[closest] and ious[closest] < OVERLAPS[0]:
                verdicts[row], explained[near[closest]] = POORLY_PLACED, True
            elif not is_own[closest] and ious[closest] >= OVERLAPS[0]:
                verdicts[row], explained[near[closest]] = WRONG_CLASS, True
            else:
                verdicts[row] = FALSE
    return outcomes, verdicts, np.where(explained, "", MISSED).tolist()
