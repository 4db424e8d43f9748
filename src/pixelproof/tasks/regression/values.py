"""A data set's values: the scales that models learn, and the ranges."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from pixelproof.data import Notation
from pixelproof.stats.estimates import Floats
from pixelproof.stats.ids import Strata
from pixelproof.stats.wording import amount

_SKEWED, _VERY_SKEWED = 0.5, 1.0  # the skewness from which each logarithm is tried
_MOST_RANGES = 5
# A range that lay mostly in one group would have that group divided, so each needs several values.
_VALUES_A_RANGE = 5


@dataclass(frozen=True, kw_only=True)
class Scale:
    """The unit of one of a model's outputs: the value or its logarithm, standardised."""

    shift: float | None  # added before the logarithm is taken; None where none is
    centre: float = 0.0
    spread: float = 1.0

    @classmethod
    def of(cls, values: Floats, shift: float | None) -> Self:
        """By quartiles, so that a slip of the keyboard does not set the unit."""
        plain = cls(shift=shift).standardise(values)
        low, centre, high = np.quantile(plain, (0.25, 0.5, 0.75))
        spread = (high - low) / 1.35 or plain.std() or 1
        return cls(shift=shift, centre=float(centre), spread=float(spread))

    def standardise(self, values: Floats) -> Floats:
        plain = values if self.shift is None else np.log(np.maximum(values + self.shift, 1e-30))
        return (plain - self.centre) / self.spread

    def restore(self, standard: Floats) -> Floats:
        plain = standard * self.spread + self.centre
        return plain if self.shift is None else np.exp(plain) - self.shift


@dataclass(frozen=True, kw_only=True)
class Values:
    # Of the labels' notation. Format 2 has only the first, and read any other mark as decimal.
    thousands: str
    decimals: str = ".,"
    unit: str = ""
    scales: tuple[Scale, ...]  # a model learns each, and validation chooses one
    edges: tuple[float, ...]  # the least value, the first of each later range, and the greatest

    @classmethod
    def of(cls, values: Floats, notation: Notation) -> Self:
        return cls(
            thousands=notation.thousands,
            decimals=notation.decimals,
            unit=notation.unit,
            scales=tuple(Scale.of(values, shift) for shift in (None, *_log_shifts(values))),
            edges=_edges(values),
        )

    @property
    def spread(self) -> float:
        return self.scales[0].spread

    @property
    def range_names(self) -> list[str]:
        *lower, (start, end) = pairwise(self.text(edge) for edge in self.edges)
        names = [f"{low} to under {high}" for low, high in lower]
        return [*names, start if start == end else f"{start} to {end}"]

    def ranges(self, values: Floats) -> Strata:
        return np.searchsorted(self.edges[1:-1], values, side="right")

    def text(self, value: float) -> str:
        """With as many digits as matter among values like these."""
        is_skewed = len(self.scales) > 1
        return amount(value, min(abs(value), np.ptp(self.edges)) if is_skewed else self.spread)


def _log_shifts(values: Floats) -> list[float]:
    """What is added to the values before each logarithm that is worth learning.

    A plain logarithm spends the model on differences between small values, which add little to the
    absolute error. Adding the median keeps those in proportion, and draws in only the long tail.
    """
    skewness = ((values - values.mean()) ** 3).mean() / (values.std() ** 3 or 1)
    if not np.ptp(values) or skewness <= _SKEWED:
        return []
    origin = min(float(values.min()), 0.0)
    mild = float(np.median(values[values > origin] - origin)) - origin
    return [mild, 0.0] if skewness > _VERY_SKEWED and values.min() > 0 else [mild]


def _edges(values: Floats) -> tuple[float, ...]:
    count = int(np.clip(len(np.unique(values)) // _VALUES_A_RANGE, 1, _MOST_RANGES))
    starts = np.quantile(values, np.arange(count) / count, method="higher")
    return (*np.unique(starts).tolist(), float(values.max()))
