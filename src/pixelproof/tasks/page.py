"""What a task adds to a report."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixelproof.charts import Chart, Point, share_axis
from pixelproof.stats.estimates import Floats
from pixelproof.stats.ranking import Ranking

_MOST_POINTS = 300  # of one curve


@dataclass(frozen=True, kw_only=True)
class Section:
    id: str
    name: str  # in the list of contents
    title: str
    template: str  # its path within `tasks/`


@dataclass(frozen=True, kw_only=True)
class Figure:
    title: str
    chart: Chart
    finding: str  # the key of the finding that is its caption


@dataclass(frozen=True)
class Drawing:
    path: str  # of the image
    draw: Callable[[NDArray[np.uint8]], NDArray[np.uint8]]  # over a picture of it, of any size


@dataclass(frozen=True, kw_only=True)
class TaskPage:
    sections: Sequence[Section] = ()
    values: Mapping[str, Any] = field(default_factory=dict)  # for the sections' templates
    figures: Sequence[Figure] = ()  # on how far an answer can be trusted
    # Paths and captions, which the page's script shows when the element with that key is chosen.
    galleries: Mapping[str, Sequence[tuple[str, str]]] = field(default_factory=dict)
    pictures: Sequence[str] = ()  # the paths that most deserve a picture come first
    map_note: str = ""  # how to read a heat map that is on a fixed scale
    # By a name that templates give as a path. One under an image's own path replaces its picture.
    drawings: Mapping[str, Drawing] = field(default_factory=dict)
    mistakes: str = ""  # a template that replaces the general list of mistakes


def ranking_charts(rankings: Mapping[str, Ranking]) -> dict[str, Chart]:
    """ROC and precision-recall curves, by title, with one line for each ranking."""
    roc, precision_recall = {}, {}
    for name, ranking in rankings.items():
        false_alarms, recall, precision = ranking.curves()
        roc[name] = curve(np.append(0, false_alarms), np.append(0, recall))
        # In steps, whose area is the average precision.
        precision_recall[name] = curve(np.append(0, recall).repeat(2)[1:-1], precision.repeat(2))
    across, upward = share_axis("False positive rate (1 - specificity)"), share_axis("Sensitivity")
    return {
        "ROC curves": Chart(across, upward, roc, marked=False, diagonal=True),
        "Precision-recall curves": Chart(
            share_axis("Recall"), share_axis("Precision"), precision_recall, marked=False
        ),
    }


def curve(xs: Floats, ys: Floats) -> list[Point]:
    """Thinned by distance along it, so that a long step keeps both of its corners."""
    points = np.stack([xs, ys])
    steps = np.abs(np.diff(points)) / np.ptp(points, axis=1, keepdims=True).clip(min=1e-12)
    along = np.append(0, steps.sum(axis=0).cumsum())
    ends = np.searchsorted(along, np.linspace(0, along[-1], _MOST_POINTS // 2))
    kept = np.union1d(ends[ends > 0] - 1, ends)
    return [Point(float(xs[at]), float(ys[at]), "") for at in kept]
