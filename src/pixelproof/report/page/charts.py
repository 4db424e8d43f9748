"""The report's line charts as numbers. A template draws them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pixelproof.run.evidence import Calibration, CurvePoint
from pixelproof.stats.scores import wilson
from pixelproof.stats.wording import counted, percent, span


@dataclass(frozen=True)
class Axis:
    title: str
    ticks: Sequence[float]  # the first and last are its ends
    style: str  # a format for the ticks

    def share(self, value: float) -> float:
        """How far along the axis `value` lies, from 0 to 1."""
        return (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    text: str
    interval: Sequence[float] | None = None


@dataclass(frozen=True)
class Chart:
    x: Axis
    y: Axis
    lines: Mapping[str, Sequence[Point]]  # one or two, by name
    joined: bool = True
    diagonal: bool = False


def round_ticks(low: float, high: float, least_step: float) -> list[float]:
    """About five round numbers that take in `low` and `high`.

    >>> round_ticks(0, 160, least_step=1)
    [0, 50, 100, 150, 200]
    """
    rough = max((high - low) / 5, least_step)
    unit = 10 ** math.floor(math.log10(rough))
    step = next(unit * times for times in (1, 2, 5, 10) if unit * times >= rough - 1e-12)
    last = math.ceil(high / step - 1e-9)
    return [step * n for n in range(min(math.floor(low / step + 1e-9), last - 1), last + 1)]


def _shares(title: str, low: float = 0) -> Axis:
    return Axis(title, round_ticks(min(low, 0.95), 1, 0.01), "{:.0%}")


def _counts(title: str, most: int) -> Axis:
    return Axis(title, round_ticks(0, most, 1), "{:,.0f}")


def learning_chart(curve: Sequence[CurvePoint]) -> Chart:
    points = [
        Point(
            each["groups"],
            each["score"]["balanced_accuracy"],
            f"{counted(each['groups'], 'group')}, {counted(each['images'], 'image')}: "
            f"{percent(each['score']['balanced_accuracy'])} "
            f"({span(each['score']['balanced_accuracy_interval'])})",
            each["score"]["balanced_accuracy_interval"],
        )
        for each in curve
    ]
    lowest = min(each["score"]["balanced_accuracy_interval"][0] for each in curve)
    across = _counts("Groups learned from", max(each["groups"] for each in curve))
    return Chart(across, _shares("Balanced accuracy", lowest), {"": points})


def reliability_chart(calibration: Calibration) -> Chart:
    points = [
        Point(
            each["confidence"],
            each["accuracy"],
            f"{counted(each['images'], 'image')} at about {percent(each['confidence'])}: "
            f"{percent(each['accuracy'])} right",
            wilson(each["accuracy"], each["images"]),
        )
        for each in calibration["bins"]
    ]
    axes = _shares("Probability given"), _shares("Answers that were right")
    return Chart(*axes, {"": points}, joined=False, diagonal=True)


def coverage_chart(calibration: Calibration) -> Chart:
    points = [
        Point(
            each["answered"],
            each["accuracy"],
            f"From a probability of {percent(each['confidence'])}: {percent(each['answered'])} "
            f"answered, {percent(each['accuracy'])} right",
        )
        for each in calibration["coverage"]
    ]
    upward = _shares("Answers that were right", min(point.y for point in points))
    return Chart(_shares("Images answered, surest first"), upward, {"": points})


def loss_chart(epochs: Sequence[Mapping[str, Any]]) -> Chart:
    lines = {
        name: [
            Point(number, epoch[key], f"Epoch {number}, {name}: {epoch[key]:.3f}")
            for number, epoch in enumerate(epochs, start=1)
        ]
        for name, key in (("training", "training_loss"), ("held back", "validation_loss"))
        if epochs[0][key] is not None
    }
    highest = max(0.01, *(point.y for line in lines.values() for point in line))
    upward = Axis("Loss (cross-entropy)", round_ticks(0, highest, 0.001), "{:g}")
    return Chart(_counts("Epoch", len(epochs)), upward, lines)
