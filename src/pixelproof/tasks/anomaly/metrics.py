"""A detector's metrics."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pixelproof.data import natural_key
from pixelproof.stats.estimates import Difference, Estimate
from pixelproof.stats.ids import Mask
from pixelproof.stats.ranking import Ranking
from pixelproof.stats.sampling import Sampling, mean, proportion
from pixelproof.stats.scores import Metric, Score
from pixelproof.tasks.table import ScoredTable

_SENSITIVITY = Metric(
    key="sensitivity", name="sensitivity", meaning="of {} were flagged. None of them is good."
)
_SPECIFICITY = Metric(
    key="specificity",
    name="specificity",
    meaning="of {} were rightly passed as good. With no defects among them, detection is untested.",
    substitute=_SENSITIVITY,
)
AUROC = Metric(
    key="auroc",
    name="AUROC",
    meaning="is the AUROC on {}. That is the chance that a defective image scores higher than a "
    "good one.",
    substitute=_SPECIFICITY,
)


def threshold_of(table: ScoredTable) -> float:
    """Ours is 1. Another tool's scores have a scale of their own."""
    scores, flagged = table.answers["score"], table.answers["anomaly"]
    if scores.min() >= 0 and np.array_equal(flagged, scores > 1):
        return 1.0
    return float(scores[flagged].min(initial=scores.max()))


def ranking(table: ScoredTable, defective: Mask) -> Ranking | None:
    both = defective.any() and not defective.all()
    return Ranking(defective, table.answers["score"]) if both else None


def score(table: ScoredTable, good: str) -> Score:
    defective, groups = table.truth != good, table.groups
    right, metrics = table.answers["anomaly"] == defective, {}
    if ranked := ranking(table, defective):
        sampling = Sampling(groups, defective.astype(np.intp))
        metrics[AUROC.key] = sampling.estimate(ranked.auroc())
    for metric, rows in ((_SENSITIVITY, defective), (_SPECIFICITY, ~defective)):
        if rows.any():
            metrics[metric.key] = proportion(right[rows], groups[rows])
    return Score(len(right), len(np.unique(groups)), metrics, errors=int((~right).sum()))


def paired_difference(first: ScoredTable, second: ScoredTable, good: str) -> Difference:
    """In AUROC or, where the images cannot give that, in the metric that stands in for it."""
    defective = first.truth != good
    ours, theirs = ranking(first, defective), ranking(second, defective)
    sampling = Sampling(first.groups, defective.astype(np.intp))
    if ours and theirs:
        return sampling.difference(ours.auroc(), theirs.auroc(), unit=0.15)
    return sampling.paired_proportions(
        first.answers["anomaly"] == defective, second.answers["anomaly"] == defective
    )


@dataclass(frozen=True, kw_only=True)
class Alarms:
    """Among the images with one label."""

    images: int
    groups: int
    flagged: int
    rate: Estimate
    auroc: Estimate | None  # against the good images


@dataclass(frozen=True, kw_only=True)
class AlarmTable:
    """How a detector did on one set of images."""

    good: Alarms | None
    kinds: dict[str, Alarms]  # of defect
    localisation: Score | None  # on the defective images that came with a mask

    @classmethod
    def of(cls, table: ScoredTable, good: str) -> Self:
        labels = sorted(set(table.truth.tolist()), key=natural_key)
        kinds = {label: _alarms(table, label, good) for label in labels}
        return cls(good=kinds.pop(good, None), kinds=kinds, localisation=_localisation(table))


def _alarms(table: ScoredTable, label: str, good: str) -> Alarms:
    rows, auroc = table.truth == label, None
    flagged, groups = table.answers["anomaly"][rows], table.groups[rows]
    pair = rows | (table.truth == good)
    if not rows[pair].all():
        statistic = Ranking(rows[pair], table.answers["score"][pair]).auroc()
        auroc = Sampling(table.groups[pair], rows[pair].astype(np.intp)).estimate(statistic)
    return Alarms(
        images=len(flagged),
        groups=len(np.unique(groups)),
        flagged=int(flagged.sum()),
        rate=proportion(flagged, groups),
        auroc=auroc,
    )


def _localisation(table: ScoredTable) -> Score | None:
    """Each image counts once, however large its defect is."""
    aurocs = table.answers.get("pixel_auroc", np.full(len(table), np.nan))
    rows = ~np.isnan(aurocs)
    if not rows.any():
        return None
    groups = table.groups[rows]
    metrics = {
        "pixel_auroc": Sampling(groups).estimate(mean(aurocs[rows])),
        "peak_in_mask": proportion(table.answers["peak_in_mask"][rows], groups),
    }
    return Score(len(groups), len(np.unique(groups)), metrics)
