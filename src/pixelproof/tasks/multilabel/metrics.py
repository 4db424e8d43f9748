"""Metrics over several labels. Each is the mean over the labels that the images can score."""

import numpy as np

from pixelproof.stats.estimates import Difference, Floats
from pixelproof.stats.ids import Mask
from pixelproof.stats.ranking import Ranking, rate, yes_or_no
from pixelproof.stats.sampling import Sampling, Statistic, mean_statistics
from pixelproof.stats.scores import Metric, Score
from pixelproof.tasks.per_class import ClassPart
from pixelproof.tasks.table import ScoredTable

MEAN_AVERAGE_PRECISION = Metric(
    key="mean_average_precision",
    name="mean average precision",
    wrong="at least partly wrong",
    meaning="is the mean average precision on {}. It is 100% if the images that have a label "
    "always score higher than those that lack it.",
)


def scorable(targets: Mask) -> list[int]:
    return list(np.flatnonzero(targets.any(axis=0) & ~targets.all(axis=0)).tolist())


def mean_average_precision(targets: Mask, scores: Floats) -> Statistic | None:
    rankings = (Ranking(targets[:, at], scores[:, at]) for at in scorable(targets))
    return mean_statistics({"": each.average_precision()} for each in rankings).get("")


def _statistics(table: ScoredTable, at: int) -> dict[str, Statistic]:
    chances, given = (table.answers[name][:, at] for name in ("probabilities", "present"))
    return yes_or_no(table.truth[:, at], chances, given)


def score(table: ScoredTable, *, in_full: bool) -> Score:
    targets, sampling, statistics = table.truth, Sampling(table.groups), {}
    if headline := mean_average_precision(targets, table.answers["probabilities"]):
        statistics[MEAN_AVERAGE_PRECISION.key] = headline
    if headline and in_full:
        means = mean_statistics(_statistics(table, at) for at in scorable(targets))
        statistics |= {key: means[key] for key in ("auroc", "f1")}
    return Score(
        len(targets),
        table.group_count,
        {key: sampling.estimate(each) for key, each in statistics.items()},
        errors=int((table.answers["present"] != targets).any(axis=1).sum()),
    )


def paired_difference(first: ScoredTable, second: ScoredTable) -> Difference:
    targets, sampling = first.truth, Sampling(first.groups)
    scores = [each.answers["probabilities"] for each in (first, second)]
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


def label_parts(table: ScoredTable) -> list[ClassPart]:
    sampling = Sampling(table.groups)

    def part(at: int) -> ClassPart:
        present, given = table.truth[:, at], table.answers["present"][:, at]
        statistics = _statistics(table, at)
        if statistics and given.any():
            statistics["precision"] = rate(present, given)
        return ClassPart.of(table, present, given, statistics, sampling)

    return [part(at) for at in range(table.truth.shape[1])]
