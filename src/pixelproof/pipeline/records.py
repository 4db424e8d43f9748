"""Predictions in, the small records of `evidence.json` out. `train` and `evaluate` share them."""

import numpy as np
from numpy.typing import NDArray

from pixelproof.run.evidence import ClassPart, Coverage, Tally
from pixelproof.stats.calibration import Floats
from pixelproof.stats.scores import Labels, score


def class_part(number: int, labels: Labels, predicted: Labels, groups: Labels) -> ClassPart:
    rows = labels == number
    recall = score(labels[rows], predicted[rows], groups[rows]) if rows.any() else None
    return ClassPart(
        images=int(rows.sum()),
        groups=len(np.unique(groups[rows])),
        found=int((predicted[rows] == number).sum()),
        predicted=int((predicted == number).sum()),
        recall_interval=recall["accuracy_interval"] if recall else None,
    )


def tally(wanted: NDArray[np.bool_], flagged: NDArray[np.bool_]) -> Tally:
    return Tally(
        caught=int((wanted & flagged).sum()),
        missed=int((wanted & ~flagged).sum()),
        false_alarms=int((~wanted & flagged).sum()),
        passed=int((~wanted & ~flagged).sum()),
    )


def coverage(confidence: Floats, right: NDArray[np.bool_]) -> list[Coverage]:
    """Accuracy when only the most confident 5%, 10%, ... of the images are answered."""
    order = np.argsort(-confidence, kind="stable")
    counts = np.unique(np.ceil(np.linspace(0.05, 1, 20) * len(order) - 1e-9).astype(int))
    return [
        Coverage(
            answered=float(count / len(order)),
            accuracy=float(right[order[:count]].mean()),
            confidence=float(confidence[order[count - 1]]),
        )
        for count in counts
    ]
