"""A classifier's metrics. Balanced accuracy is the mean recall of the classes that are present."""

from collections.abc import Iterator

import numpy as np

from pixelproof.stats.estimates import Difference, paired_proportions, proportion
from pixelproof.stats.ids import ClassIds, GroupIds
from pixelproof.stats.ranking import Sampling, Statistic, mean_statistics, yes_or_no
from pixelproof.stats.scores import Metric, Score
from pixelproof.tasks.base import Predicted

BALANCED_ACCURACY = Metric(
    key="balanced_accuracy",
    name="balanced accuracy",
    meaning="of {} were named correctly, counting every class equally (balanced accuracy).",
)


def likeliest(predicted: Predicted) -> ClassIds:
    return np.asarray(predicted.decoded["probabilities"].argmax(axis=1))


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
    return paired_proportions(first == labels, second == labels, groups, labels)


def class_statistics(predicted: Predicted) -> Iterator[dict[str, Statistic]]:
    """Each class against the rest: empty where no image lies on one side of that question."""
    labels, answers = predicted.targets, likeliest(predicted)
    for number, chances in enumerate(predicted.decoded["probabilities"].T):
        yield yes_or_no(labels == number, chances, answers == number)


def with_class_means(score: Score, predicted: Predicted) -> Score:
    """The score with the mean over the classes of each of their metrics."""
    if not (means := mean_statistics(filter(None, class_statistics(predicted)))):
        return score
    if predicted.decoded["probabilities"].shape[1] == 2:  # the same, but for ties from rounding
        means["auroc"] = list(class_statistics(predicted))[1]["auroc"]
    sampling = Sampling(predicted.groups, predicted.targets)
    metrics = {key: sampling.estimate(each) for key, each in means.items()}
    metrics["sensitivity"] = BALANCED_ACCURACY.of(score)
    return Score(score.images, score.groups, {**score.metrics, **metrics}, score.errors)
