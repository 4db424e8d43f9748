"""Accuracy, and balanced accuracy: the mean recall of the classes that are present."""

import numpy as np

from pixelproof.stats.estimates import Difference, paired_proportions, proportion
from pixelproof.stats.ids import ClassIds, GroupIds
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
