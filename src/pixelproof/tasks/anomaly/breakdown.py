"""A detector's alarms by kind of defect, for the terminal and a report."""

from dataclasses import dataclass

import numpy as np

from pixelproof.charts import MOST_LINES, Chart, share_axis, value_axis
from pixelproof.findings import Finding
from pixelproof.stats.ranking import Ranking
from pixelproof.stats.wording import percent, span
from pixelproof.tasks.anomaly import findings
from pixelproof.tasks.anomaly.metrics import AlarmTable, threshold_of
from pixelproof.tasks.page import Section, TaskPage, curve, ranking_charts
from pixelproof.tasks.table import ScoredTable
from pixelproof.tasks.thresholds import PROBABILITIES, with_thresholds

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
_THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.1, 1.25, 1.5, 2)
_FURTHEST = 3  # the highest score that is drawn


@dataclass(frozen=True, kw_only=True)
class AnomalyBreakdown:
    good: str
    false_alarms: float  # the rate that was asked for
    detection: AlarmTable

    def findings(self) -> list[Finding | None]:
        return findings.of_images(self.detection, self.false_alarms, "new")

    def rows(self) -> tuple[list[str], list[list[str]]]:
        rows = [
            [
                name,
                f"{each.flagged:,} of {each.images:,}",
                percent(each.rate.value),
                span(each.rate.interval),
            ]
            for name, each in ({self.good: self.detection.good} | self.detection.kinds).items()
            if each
        ]
        return ["class", "flagged", "share", "95% interval"], rows

    def page(self, table: ScoredTable, images: str) -> TaskPage:
        kinds = sorted(self.detection.kinds.items(), key=lambda pair: pair[1].rate.value)
        drawn = [name for name, _ in kinds[: MOST_LINES - 1]]
        lines = [*drawn, self.good] if self.detection.good else drawn
        charts = {"Moving the threshold": _flagged(table, lines)}
        if self.detection.good and kinds:
            labels, scores = table.truth, table.answers["score"]
            pairs = {name: np.isin(labels, (name, self.good)) for name in drawn}
            rankings = {n: Ranking(labels[rows] == n, scores[rows]) for n, rows in pairs.items()}
            charts["ROC curves"] = ranking_charts(rankings)["ROC curves"]
        values = {"detection": self.detection, "kinds": kinds, "answered": images, "curves": charts}
        page = TaskPage(sections=[_DETECTION], values=values, map_note=_MAP_NOTE)
        decisions = table.truth != self.good, table.answers["score"], table.groups
        tried = (
            _THRESHOLDS if threshold_of(table) == 1 else np.quantile(decisions[1], PROBABILITIES)
        )
        return with_thresholds(page, *decisions, subject="defects", thresholds=list(tried))


def _flagged(table: ScoredTable, labels: list[str]) -> Chart:
    """The share of each label's images that each threshold would flag."""
    scores, threshold = table.answers["score"], threshold_of(table)
    ends = (
        (0, np.clip(scores.max(), 1.1, _FURTHEST))
        if threshold == 1
        else (scores.min(), scores.max())
    )
    across = value_axis(f"Threshold (the model's is {threshold:.3g})", *ends)
    thresholds, lines = np.linspace(across.ticks[0], across.ticks[-1], 200), {}
    for label in labels:
        own = np.sort(scores[table.truth == label])
        lines[label] = curve(thresholds, 1 - np.searchsorted(own, thresholds, "right") / len(own))
    return Chart(across, share_axis("Images flagged"), lines, marked=False)
