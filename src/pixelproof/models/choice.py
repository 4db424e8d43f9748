"""The one criterion by which settings and models are chosen."""

import numpy as np
from numpy.typing import NDArray

from pixelproof.models.base import Examples, Logits
from pixelproof.stats.calibration import fit_temperature, log_loss
from pixelproof.stats.scores import balanced_accuracy


class Merit:
    """Higher is better: balanced accuracy first, then calibrated log loss."""

    def __init__(self, logits: Logits, examples: Examples, rows: NDArray[np.bool_]) -> None:
        self._logits, self._examples, self._rows = logits, examples, rows
        self._accuracy = round(balanced_accuracy(examples.labels[rows], logits[rows].argmax(1)), 9)

    def __lt__(self, other: "Merit") -> bool:
        if self._accuracy != other._accuracy:
            return self._accuracy < other._accuracy
        return self._loss() > other._loss()

    def _loss(self) -> float:
        scaled = self._logits[self._rows] / temperature(self._logits, self._examples, self._rows)
        return log_loss(scaled, self._examples.labels[self._rows])


def temperature(logits: Logits, examples: Examples, rows: NDArray[np.bool_]) -> float:
    independent = len(np.unique(examples.groups[rows]))
    return fit_temperature(logits[rows], examples.labels[rows], independent)
