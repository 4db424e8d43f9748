"""Metrics over several labels. Each is the mean over the labels that the images can score."""

from dataclasses import dataclass

import numpy as np

from pixelproof.stats.estimates import Difference, Floats
from pixelproof.stats.ids import Mask
from pixelproof.stats.ranking import Ranking, Sampling, Statistic, mean_statistics, rate, yes_or_no
from pixelproof.stats.scores import Metric, Score
from pixelproof.tasks.base import Predicted

MEAN_AVERAGE_PRECISION = Metric(
    key="mean_average_precision",
    name="mean average precision",
    meaning="is how well {} were ranked by each label (mean average precision).",
)


@dataclass(frozen=True, kw_only=True)
class LabelPart:
    """One label, on one set of images."""

    images: int  # that have it
    groups: int
    found: int  # of `images`
    predicted: int  # images that were given it, rightly or not
    score: Score | None  # None where all of the images have it, or none

    @property
    def average_precision(self) -> float:
        return self.score.metrics["average_precision"].value if self.score else 1


def scorable(targets: Mask) -> list[int]:
    return list(np.flatnonzero(targets.any(axis=0) & ~targets.all(axis=0)).tolist())


def mean_average_precision(targets: Mask, scores: Floats) -> Statistic | None:
    rankings = (Ranking(targets[:, at], scores[:, at]) for at in scorable(targets))
    return mean_statistics({"": each.average_precision()} for each in rankings).get("")


def _statistics(predicted: Predicted, at: int) -> dict[str, Statistic]:
    chances, given = (predicted.decoded[name][:, at] for name in ("probabilities", "present"))
    return yes_or_no(predicted.targets[:, at], chances, given)


def score(predicted: Predicted, *, in_full: bool) -> Score:
    targets, sampling, statistics = predicted.targets, Sampling(predicted.groups), {}
    if headline := mean_average_precision(targets, predicted.decoded["probabilities"]):
        statistics[MEAN_AVERAGE_PRECISION.key] = headline
    if headline and in_full:
        means = mean_statistics(_statistics(predicted, at) for at in scorable(targets))
        statistics |= {key: means[key] for key in ("auroc", "f1")}
    return Score(
        len(targets),
        len(np.unique(predicted.groups)),
        {key: sampling.estimate(each) for key, each in statistics.items()},
        errors=int((predicted.decoded["present"] != targets).any(axis=1).sum()),
    )


def paired_difference(first: Predicted, second: Predicted) -> Difference:
    targets, sampling = first.targets, Sampling(first.groups)
    scores = [each.decoded["probabilities"] for each in (first, second)]
    ours, theirs = (mean_average_precision(targets, each) for each in scores)
    if not ours or not theirs:
        return Difference(0.0, (-1.0, 1.0))
    found = sampling.difference(ours, theirs, unit=1 / np.sqrt(len(scorable(targets))))
    # One answer for all scores each label's share, and a ranking at random scores more than that.
    groups = max(round(sampling.whole_groups(np.ones(len(targets), bool))), 2)
    luck = (1 / np.arange(2, groups + 1)).sum() / (groups - 1)
    above, below = (
        0 if np.ptp(each, axis=0).any() else luck * (1 - own.value)
        for each, own in zip(scores, (ours, theirs), strict=True)
    )
    low, high = found.interval
    return Difference(found.difference, (float(max(low - below, -1)), float(min(high + above, 1))))


def label_parts(predicted: Predicted) -> list[LabelPart]:
    sampling = Sampling(predicted.groups)

    def part(at: int) -> LabelPart:
        rows, given = predicted.targets[:, at], predicted.decoded["present"][:, at]
        images, groups = int(rows.sum()), len(np.unique(predicted.groups[rows]))
        if (statistics := _statistics(predicted, at)) and given.any():
            statistics["precision"] = rate(rows, given)
        metrics = {key: sampling.estimate(each) for key, each in statistics.items()}
        return LabelPart(
            images=images,
            groups=groups,
            found=int((rows & given).sum()),
            predicted=int(given.sum()),
            score=Score(images, groups, metrics) if metrics else None,
        )

    return [part(at) for at in range(predicted.targets.shape[1])]
