"""A classifier's metrics. Balanced accuracy is the mean recall of the classes that are present."""

from collections.abc import Iterator

import numpy as np

from pixelproof.stats.estimates import Difference
from pixelproof.stats.ids import ClassIds, GroupIds
from pixelproof.stats.ranking import yes_or_no
from pixelproof.stats.sampling import Sampling, Statistic, mean_statistics, proportion
from pixelproof.stats.scores import Metric, Score
from pixelproof.tasks.per_class import ClassPart
from pixelproof.tasks.table import Answers, ScoredTable

BALANCED_ACCURACY = Metric(
    key="balanced_accuracy",
    name="balanced accuracy",
    meaning="is the balanced accuracy on {}. That is the share of right answers in each class, "
    "averaged over the classes.",
)
_RANKING = ("auroc", "average_precision")


def likeliest(table: ScoredTable) -> ClassIds:
    return decided(table.answers)


def decided(answers: Answers) -> ClassIds:
    """Another tool may decide by a threshold of its own."""
    if "decided" in answers:
        return answers["decided"]
    return np.asarray(answers["probabilities"].argmax(axis=1))


def score(labels: ClassIds, answers: ClassIds, groups: GroupIds) -> Score:
    right = labels == answers
    metrics = {
        "accuracy": proportion(right, groups),
        BALANCED_ACCURACY.key: proportion(right, groups, labels),
    }
    return Score(len(labels), len(np.unique(groups)), metrics, errors=int((~right).sum()))


def balanced_accuracy(labels: ClassIds, answers: ClassIds) -> float:
    counts = np.bincount(labels)
    found = np.bincount(labels, labels == answers)
    return float(np.mean(found[counts > 0] / counts[counts > 0]))


def paired_difference(
    labels: ClassIds, first: ClassIds, second: ClassIds, groups: GroupIds
) -> Difference:
    """How far the `first` answers are ahead of the `second`, in balanced accuracy."""
    return Sampling(groups, labels).paired_proportions(first == labels, second == labels)


def class_statistics(table: ScoredTable) -> Iterator[dict[str, Statistic]]:
    """Each class against the rest: empty where no image lies on one side of that question."""
    labels, answers = table.truth, likeliest(table)
    for number, chances in enumerate(table.answers["probabilities"].T):
        found = yes_or_no(labels == number, chances, answers == number)
        yield {key: each for key, each in found.items() if table.is_ranked or key not in _RANKING}


def in_full(score: Score, table: ScoredTable, positive: int | None) -> Score:
    """With the other metrics: those of the `positive` class, or else the classes' means."""
    sampling, by_class = Sampling(table.groups, table.truth), class_statistics(table)
    if positive is not None:
        own = class_parts(table)[positive].score
        metrics = dict(own.metrics) if own else {}
    else:
        means = mean_statistics(filter(None, by_class))
        if "auroc" in means and table.answers["probabilities"].shape[1] == 2:
            # The two classes have the same, but for ties from rounding.
            means["auroc"] = list(class_statistics(table))[1]["auroc"]
        metrics = {key: sampling.estimate(each) for key, each in means.items()}
        if means:
            metrics["sensitivity"] = BALANCED_ACCURACY.of(score)
    return Score(score.images, score.groups, {**score.metrics, **metrics}, score.errors)


def class_parts(table: ScoredTable) -> list[ClassPart]:
    answers, sampling = likeliest(table), Sampling(table.groups, table.truth)
    return [
        ClassPart.of(table, table.truth == number, answers == number, statistics, sampling)
        for number, statistics in enumerate(class_statistics(table))
    ]
