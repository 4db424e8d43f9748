"""A detector's part of a run, and its predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from pixelproof.data.labels.shapes.annotations import Objects
from pixelproof.stats.ids import Mask
from pixelproof.stats.wording import counted
from pixelproof.tasks.dense.result import INTERVALS, DenseResult
from pixelproof.tasks.detection.task import Detection, PointDetection
from pixelproof.tasks.result import Prediction, moved
from pixelproof.tasks.table import Answer, Answers

_SAME = 0.02  # of a count


@dataclass(frozen=True, kw_only=True)
class ObjectPrediction(Prediction):
    count: int | None = None
    counts: dict[str, int] = field(default_factory=dict)  # by class
    annotation: Objects | None = field(default=None, repr=False)
    candidates: Objects | None = field(default=None, repr=False)  # with those below the threshold

    @property
    def objects(self) -> list[dict[str, Any]]:
        """Each has `label`, `score`, and `box` or `point` in pixels of the upright image."""
        found = self.annotation
        if found is None or found.scores is None:
            return []
        key, numbers = ("point", 2) if found.are_points else ("box", 4)
        places = found.boxes[:, :numbers].astype(float).round(2).tolist()
        rows = zip(found.labels, found.scores.tolist(), places, strict=True)
        return [
            {"label": label, "score": round(score, 4), key: place} for label, score, place in rows
        ]

    def values(self) -> dict[str, Any]:
        own = {"count": self.count} | {f"count_{name}": each for name, each in self.counts.items()}
        last = {"known": self.known, "objects": self.objects, "error": self.error}
        return {"path": self.path, "seconds": self.seconds, **own, **last}

    def cells(self) -> dict[str, str]:
        text = str(self.annotation)
        return {
            "objects": text if self.known else f"unknown (perhaps {text})",
            "count": f"{self.count:,}",
        }


@dataclass(frozen=True, kw_only=True)
class DetectionResult(DenseResult):
    prediction_type = ObjectPrediction
    json_columns = ("objects",)

    thresholds: tuple[float, ...]
    radius: float | None

    @property
    def task(self) -> Detection:
        kind = PointDetection if self.radius else Detection
        return kind(self.legend, self.classes, thresholds=self.thresholds, radius=self.radius)

    @property
    def subject(self) -> str:
        return f"A detector of {counted(len(self.classes), 'class')}"

    @property
    def methods(self) -> str:
        scoring = "mAP follows COCO's definition, with no cap on the objects in an image."
        if self.radius:
            scoring = f"A point was right within {self.radius:.1f} pixels of a true one."
        return (
            "Each class's threshold was set so that as many objects were found in validation as "
            f"there were. {scoring} {INTERVALS}"
        )

    @property
    def prediction_columns(self) -> Sequence[str]:
        return ["count", *(f"count_{name}" for name in self.classes), "known"]

    def with_threshold(self, threshold: float, name: str | None) -> Self:
        return replace(self, thresholds=moved(self.thresholds, self.classes, threshold, name))

    @property
    def thresholds_metadata(self) -> Mapping[str, Any]:
        return {"thresholds": self.thresholds}

    def prediction_fields(self, answer: Answer) -> dict[str, Any]:
        candidates, kept = self.task.ranked(answer["objects"])
        objects = candidates.take(kept)
        counts = objects.counts
        return {
            "count": len(objects.labels),
            "counts": {name: counts[name] for name in self.classes},
            "annotation": objects,
            "candidates": candidates,
        }

    def agree(self, first: Answers, second: Answers) -> Mask:
        ours, theirs = (
            np.array([self.task.ranked(objects)[1].sum() for objects in each["objects"]])
            for each in (first, second)
        )
        return np.asarray(np.abs(ours - theirs) <= _SAME * ours)
