"""A detector's metrics. The targets are the labels as text, so that new kinds can be scored."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pixelproof.data import natural_key
from pixelproof.stats.estimates import Difference, Estimate, paired_proportions, proportion
from pixelproof.stats.ids import Mask
from pixelproof.stats.ranking import Ranking, Sampling, mean
from pixelproof.stats.scores import Metric, Score
from pixelproof.tasks.base import Predicted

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
    meaning="is the chance that among {} a defective one scores above a good one (AUROC).",
    substitute=_SPECIFICITY,
)


def ranking(predicted: Predicted, defective: Mask) -> Ranking | None:
    both = defective.any() and not defective.all()
    return Ranking(defective, predicted.decoded["score"]) if both else None


def score(predicted: Predicted, good: str) -> Score:
    defective, groups = predicted.targets != good, predicted.groups
    right, metrics = predicted.decoded["anomaly"] == defective, {}
    if ranked := ranking(predicted, defective):
        sampling = Sampling(groups, defective.astype(np.intp))
        metrics[AUROC.key] = sampling.estimate(ranked.auroc())
    for metric, rows in ((_SENSITIVITY, defective), (_SPECIFICITY, ~defective)):
        if rows.any():
            metrics[metric.key] = proportion(right[rows], groups[rows])
    return Score(len(right), len(np.unique(groups)), metrics, errors=int((~right).sum()))


def paired_difference(first: Predicted, second: Predicted, good: str) -> Difference:
    """In AUROC or, where the images cannot give that, in the metric that stands in for it."""
    defective = first.targets != good
    ours, theirs = ranking(first, defective), ranking(second, defective)
    if not ours or not theirs:
        right = (each.decoded["anomaly"] == defective for each in (first, second))
        return paired_proportions(next(right), next(right), first.groups, defective.astype(np.intp))
    sampling = Sampling(first.groups, defective.astype(np.intp))
    return sampling.difference(ours.auroc(), theirs.auroc(), unit=0.15)


@dataclass(frozen=True, kw_only=True)
class Alarms:
    """Among the images with one label."""

    images: int
    groups: int
    flagged: int
    rate: Estimate
    auroc: Estimate | None  # against the good images


@dataclass(frozen=True, kw_only=True)
class Detection:
    """How a detector did on one set of images."""

    good: Alarms | None
    kinds: dict[str, Alarms]  # of defect
    localisation: Score | None  # on the defective images that came with a mask

    @classmethod
    def of(cls, predicted: Predicted, good: str) -> Self:
        labels = sorted(set(predicted.targets.tolist()), key=natural_key)
        kinds = {label: _alarms(predicted, label, good) for label in labels}
        return cls(good=kinds.pop(good, None), kinds=kinds, localisation=_localisation(predicted))


def _alarms(predicted: Predicted, label: str, good: str) -> Alarms:
    rows, auroc = predicted.targets == label, None
    flagged, groups = predicted.decoded["anomaly"][rows], predicted.groups[rows]
    if not rows[pair := rows | (predicted.targets == good)].all():
        statistic = Ranking(rows[pair], predicted.decoded["score"][pair]).auroc()
        auroc = Sampling(predicted.groups[pair], rows[pair].astype(np.intp)).estimate(statistic)
    return Alarms(
        images=len(flagged),
        groups=len(np.unique(groups)),
        flagged=int(flagged.sum()),
        rate=proportion(flagged, groups),
        auroc=auroc,
    )


def _localisation(predicted: Predicted) -> Score | None:
    """Each image counts once, however large its defect is."""
    found = {
        each.row: (
            Ranking(each.mask.ravel(), each.heat.ravel()).auroc().value,
            each.mask.ravel()[each.heat.argmax()],
        )
        for each in predicted.outlined()
        if each.mask.any() and not each.mask.all()
    }
    if not found:
        return None
    groups, (aurocs, hits) = predicted.groups[list(found)], np.array(list(found.values())).T
    metrics = {
        "pixel_auroc": Sampling(groups).estimate(mean(aurocs)),
        "peak_in_mask": proportion(hits > 0, groups),
    }
    return Score(len(found), len(np.unique(groups)), metrics)
