"""A figure with its 95% interval, and the difference between two."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from pixelproof.stats.ids import Strata

Floats = NDArray[np.floating[Any]]

Z_95 = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Estimate:
    value: float
    interval: tuple[float, float]

    @property
    def low(self) -> float:
        return self.interval[0]

    @property
    def high(self) -> float:
        return self.interval[1]

    @property
    def width(self) -> float:
        return self.high - self.low


@dataclass(frozen=True)
class Difference:
    """How much better one model did than another on the same images; negative if it did worse."""

    difference: float
    interval: tuple[float, float]

    @property
    def reversed(self) -> "Difference":
        """The same, as the other model sees it."""
        return Difference(-self.difference, (-self.interval[1], -self.interval[0]))

    @property
    def verdict(self) -> Literal["better", "worse", "unclear"]:
        low, high = self.interval
        return "better" if low > 0 else "worse" if high < 0 else "unclear"


def balanced_weights(strata: Strata) -> NDArray[np.float64]:
    """One weight an image. They sum to 1, and to the same within each stratum."""
    counts = np.bincount(strata)
    return 1.0 / (counts[strata] * np.count_nonzero(counts))


def wilson(share: float, count: float) -> tuple[float, float]:
    """Wilson's 95% interval for a share of `count` independent trials.

    >>> [round(end, 3) for end in wilson(1.0, 3)]
    [0.439, 1.0]
    """
    spread = Z_95**2 / count
    centre = (share + spread / 2) / (1 + spread)
    margin = np.sqrt(spread * share * (1 - share) + spread**2 / 4) / (1 + spread)
    return float(np.clip(centre - margin, 0, share)), float(np.clip(centre + margin, share, 1))
