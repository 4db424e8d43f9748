"""A detector's part of a report: its alarms by kind, and its curves."""

import numpy as np

from pixelproof.charts import MOST_LINES, Chart, share_axis, value_axis
from pixelproof.stats.ranking import Ranking
from pixelproof.tasks.anomaly.metrics import Detection
from pixelproof.tasks.base import Predicted
from pixelproof.tasks.page import Section, TaskPage, curve, ranking_charts

_DETECTION = Section(
    id="detection",
    name="Detection",
    title="What does it flag?",
    template="anomaly/templates/detection.html",
)
_MAP_NOTE = (
    "The heat map is orange where a patch is least like any patch of a good image. It stays "
    "faint where no patch reaches the threshold."
)
_FURTHEST = 3  # the highest score that is drawn


def page(detection: Detection, predicted: Predicted, good: str, images: str) -> TaskPage:
    kinds = sorted(detection.kinds.items(), key=lambda pair: pair[1].rate.value)
    drawn = [name for name, _ in kinds[: MOST_LINES - 1]]
    labels, scores = predicted.targets, predicted.decoded["score"]
    charts = {"Moving the threshold": _flagged(predicted, [*drawn, *[good] * bool(detection.good)])}
    if detection.good and kinds:
        pairs = {name: np.isin(labels, (name, good)) for name in drawn}
        rankings = {n: Ranking(labels[rows] == n, scores[rows]) for n, rows in pairs.items()}
        charts["ROC curves"] = ranking_charts(rankings)["ROC curves"]
    return TaskPage(
        sections=[_DETECTION],
        values={"detection": detection, "kinds": kinds, "answered": images, "curves": charts},
        map_note=_MAP_NOTE,
    )


def _flagged(predicted: Predicted, labels: list[str]) -> Chart:
    """The share of each label's images that each threshold would flag."""
    scores = predicted.decoded["score"]
    across = value_axis("Threshold (the model's is 1)", 0, np.clip(scores.max(), 1.1, _FURTHEST))
    thresholds, lines = np.linspace(0, across.ticks[-1], 200), {}
    for label in labels:
        own = np.sort(scores[predicted.targets == label])
        lines[label] = curve(thresholds, 1 - np.searchsorted(own, thresholds, "right") / len(own))
    return Chart(across, share_axis("Images flagged"), lines, marked=False)
