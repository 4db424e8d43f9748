"""A segmentation's part of a run, and its predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pixelproof.data.labels.shapes.annotations import MaskRef
from pixelproof.options import length_and_unit
from pixelproof.stats.ids import Mask
from pixelproof.stats.wording import amount, counted
from pixelproof.tasks.dense.result import INTERVALS, DenseResult
from pixelproof.tasks.result import Prediction
from pixelproof.tasks.segmentation.task import Segmentation
from pixelproof.tasks.table import Answer, Answers

_SAME = 0.99  # of the pixels
_MOST_SHOWN = 4  # classes in a table for people


@dataclass(frozen=True, kw_only=True)
class MaskPrediction(Prediction):
    areas: dict[str, int] = field(default_factory=dict)  # in pixels, by class
    counts: dict[str, int] = field(default_factory=dict)  # of connected regions
    real_areas: dict[str, float] = field(default_factory=dict, repr=False)  # in `unit`
    unit: str | None = field(default=None, repr=False)  # such as um2, if the pixel size is known
    annotation: MaskRef | None = field(default=None, repr=False)
    background: str | None = field(default=None, repr=False)

    @property
    def mask(self) -> Any:
        """(H, W) uint8: each pixel's position in the run's `classes`."""
        return self.annotation and self.annotation.load(list(self.areas))

    def values(self) -> dict[str, Any]:
        own: dict[str, float] = {f"area_{name}": each for name, each in self.areas.items()}
        own |= {f"count_{name}": each for name, each in self.counts.items()}
        own |= {f"area_{name}_{self.unit}": each for name, each in self.real_areas.items()}
        return {
            "path": self.path,
            "seconds": self.seconds,
            **own,
            "known": self.known,
            "error": self.error,
        }

    def cells(self) -> dict[str, str]:
        names = [name for name, area in self.areas.items() if area and name != self.background]
        parts = []
        for name in sorted(names, key=lambda name: -self.areas[name])[:_MOST_SHOWN]:
            area = (
                f"{amount(self.real_areas[name])} {self.unit}"
                if self.unit
                else f"{self.areas[name]:,} px"
            )
            parts.append(f"{name}: {area} in {counted(self.counts[name], 'region')}")
        if len(names) > _MOST_SHOWN:
            parts.append(f"and {len(names) - _MOST_SHOWN} more")
        text = "; ".join(parts) or "nothing"
        return {"areas": text if self.known else f"unknown (perhaps {text})"}


@dataclass(frozen=True, kw_only=True)
class SegmentationResult(DenseResult):
    prediction_type = MaskPrediction

    pixel_size: str | None = None

    @property
    def task(self) -> Segmentation:
        return Segmentation(self.legend, self.classes)

    @property
    def subject(self) -> str:
        return f"A segmentation model of {counted(len(self.classes), 'class')}"

    @property
    def methods(self) -> str:
        background = ", the background included" if self.legend.has_background else ""
        return (
            "Each class's IoU pools the pixels of all images, at their own size. Mean IoU is the "
            f"mean over the classes{background}. {INTERVALS}"
        )

    @property
    def prediction_columns(self) -> Sequence[str]:
        columns = [f"{kind}_{name}" for kind in ("area", "count") for name in self.classes]
        if self.pixel_size:
            unit = length_and_unit(self.pixel_size)[1]
            columns += [f"area_{name}_{unit}2" for name in self.classes]
        return [*columns, "known"]

    def prediction_fields(self, answer: Answer) -> dict[str, Any]:
        mask: MaskRef = answer["mask"]
        areas = {name: mask.areas.get(name, 0) for name in self.classes}
        fields = {
            "areas": areas,
            "counts": _region_counts(mask, areas),
            "annotation": mask,
            "background": self.classes[0] if self.legend.has_background else None,
        }
        if not self.pixel_size:
            return fields
        length, unit = length_and_unit(self.pixel_size)
        real = {name: area * length**2 for name, area in areas.items()}
        return fields | {"real_areas": real, "unit": f"{unit}2"}

    def agree(self, first: Answers, second: Answers) -> Mask:
        pairs = zip(first["mask"], second["mask"], strict=True)
        shares = [np.mean(a.load(self.classes) == b.load(self.classes)) for a, b in pairs]
        return np.array(shares) >= _SAME


def _region_counts(mask: MaskRef, areas: Mapping[str, int]) -> dict[str, int]:
    """Pixels that touch at a corner are in one region."""
    import cv2

    values, counts = mask.load(list(areas)), dict.fromkeys(areas, 0)
    for number, (name, area) in enumerate(areas.items()):
        if area:
            counts[name] = cv2.connectedComponents((values == number).view(np.uint8))[0] - 1
    return counts
