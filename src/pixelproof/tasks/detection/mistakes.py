"""A detector's errors by kind and by size, and pictures of them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from pixelproof.data.labels.shapes.annotations import Objects
from pixelproof.tasks.dense import drawing
from pixelproof.tasks.dense.breakdown import SECTION, DenseBreakdown, page_values
from pixelproof.tasks.dense.task import DenseTask
from pixelproof.tasks.detection import matching
from pixelproof.tasks.detection.matching import ERRORS, FALSE, RIGHT, UNLABELLED
from pixelproof.tasks.page import Drawing, Section, TaskPage
from pixelproof.tasks.table import ScoredTable

_SIZES = {"small": 0, "medium": 32**2, "large": 96**2}  # from so many pixels, as in COCO
_COLOURS = dict(
    zip(ERRORS, (drawing.MISSED, drawing.FALSE, drawing.CONFUSED, "#009E73"), strict=True)
)
_EXAMPLES = 3  # of each kind
_ERRORS = Section(
    id="errors",
    name="Errors",
    title="What kinds of error does it make?",
    template="detection/templates/errors.html",
)
_NOTES = {
    "boxes": "A box is right if it overlaps a true box of its class by at least 50% (IoU). AP50 is "
    "the average precision under that rule. AP50-95 also asks for closer overlaps, up to 95%.",
    "points": "A point is right if it lies close to a true point of its class. Each true point is "
    "matched only once.",
}
_THRESHOLDS_NOTE = (
    "Recall is the share of true objects that are found, and precision is the share of detections "
    "that are right. Both use the thresholds that were set in validation. The count error is how "
    "far off the count in each image is, as a share of the true count."
)


@dataclass(frozen=True)
class Judged:
    """One image's missed objects and its answers that count, each with its verdict."""

    objects: Objects
    verdicts: list[str]

    @classmethod
    def of(
        cls, truth: Objects, on_truth: Sequence[str], answer: Objects, on_answer: Sequence[str]
    ) -> Self:
        verdicts = [FALSE if each == UNLABELLED else each for each in (*on_truth, *on_answer)]
        both = replace(
            truth,
            labels=truth.labels + answer.labels,
            boxes=np.vstack([truth.boxes, answer.boxes]),
            ignored=np.zeros(len(verdicts), bool),
        )
        return cls(both.take(np.flatnonzero(verdicts)), list(filter(None, verdicts)))

    def draw(self, picture: drawing.Pixels) -> drawing.Pixels:
        own = [_COLOURS.get(each, drawing.RIGHT) for each in self.verdicts]
        return drawing.outlined(drawing.greyed(picture) // 2, self.objects, own)


@dataclass(frozen=True, kw_only=True)
class ObjectBreakdown(DenseBreakdown):
    errors_by_size: dict[str, dict[str, int]]  # objects, by size and by verdict


def by_size(images: Iterable[Judged]) -> dict[str, dict[str, int]]:
    names, counts = list(_SIZES), Counter[tuple[str, str]]()
    for each in images:
        places = np.searchsorted(list(_SIZES.values()), matching.areas(each.objects.boxes), "right")
        sizes = ["points" if each.objects.are_points else names[at - 1] for at in places]
        counts.update(zip(sizes, each.verdicts, strict=True))
    present = [size for size in (*names, "points") if any(size == key[0] for key in counts)]
    return {size: {kind: counts[size, kind] for kind in (RIGHT, *ERRORS)} for size in present}


def page(task: DenseTask, breakdown: ObjectBreakdown, table: ScoredTable, images: str) -> TaskPage:
    judged, drawings, gallery = table.answers["judged"], {}, {}
    for kind in ERRORS:
        counts = np.array([each.verdicts.count(kind) for each in judged])
        rows = np.argsort(-counts, kind="stable")[: min(_EXAMPLES, np.count_nonzero(counts))]
        shots = []
        for number, row in enumerate(rows.tolist(), start=1):
            key = f"Example {number}: {kind}"
            drawings[key] = Drawing(table.paths[row], partial(Judged.draw, judged[row]))
            shots.append((key, f"{counts[row]} {kind}"))
        if shots:
            gallery[kind.capitalize()] = shots
    suspects = (each.row for each in task.disagreements(table) if each.is_suspect)
    drawings |= {table.paths[row]: Drawing(table.paths[row], judged[row].draw) for row in suspects}
    values = page_values(task, breakdown, table, images) | {
        "figures_note": f"{_NOTES[task.source.kind]} {_THRESHOLDS_NOTE}",
        "errors_by_size": breakdown.errors_by_size,
        "gallery": gallery,
        "gallery_note": "The images with the most errors of each kind."
        if gallery
        else "It made no error.",
        "key_colours": {RIGHT: drawing.RIGHT, **_COLOURS},
    }
    return TaskPage(
        sections=[SECTION, _ERRORS],
        values=values,
        drawings=drawings,
        mistakes="dense/templates/gallery.html",
    )
