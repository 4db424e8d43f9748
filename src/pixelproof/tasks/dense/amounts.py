"""Metrics from how much of each class an image has, was given, and was rightly given.

An amount is pixels in segmentation, and objects in detection. Each metric pools all the images.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pixelproof.stats.estimates import Estimate, Floats
from pixelproof.stats.sampling import Sampling, Statistic, mean, ratio
from pixelproof.tasks.table import ScoredTable


@dataclass(frozen=True)
class Amounts:
    """Each is (images,), for one class or for several together."""

    true: Floats
    given: Floats
    hit: Floats

    @classmethod
    def of(cls, table: ScoredTable, classes: int | slice) -> Self:
        columns = (table.answers[name][:, classes] for name in ("true", "given", "hit"))
        return cls(*(each.reshape(len(table), -1).sum(axis=1, dtype=float) for each in columns))

    @property
    def union(self) -> Floats:
        return self.true + self.given - self.hit

    def statistics(self) -> dict[str, Statistic]:
        """Those that these images can give. `error` is that of the amount, as a share of it."""
        fractions = {
            "iou": (self.hit, self.union),
            "f1": (2 * self.hit, self.true + self.given),
            "precision": (self.hit, self.given),
            "recall": (self.hit, self.true),
            "error": (np.abs(self.given - self.true), self.true),
        }
        return {key: pooled(*pair) for key, pair in fractions.items() if pair[1].any()}


def pooled(top: Floats, bottom: Floats) -> Statistic:
    found = ratio(mean(top), mean(bottom))
    return Statistic(found.value, found.influence, bottom > 0)


def estimate(key: str, statistic: Statistic, sampling: Sampling) -> Estimate:
    """An image holds many pixels or objects, so a share of them varies far less than a coin."""
    if key.endswith("error"):
        return sampling.magnitude(statistic)
    if statistic.value in (0, 1):  # with no variance to go by, each group counts as one trial
        return sampling.estimate(statistic)
    return sampling.log_odds(statistic)
