"""What a run and an evaluation record of the errors."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from pixelproof.stats.estimates import Estimate, Floats
from pixelproof.stats.sampling import proportion
from pixelproof.tasks.regression.metrics import bounds, covered, has_intervals, residuals
from pixelproof.tasks.regression.values import Values
from pixelproof.tasks.table import ScoredTable

_STRAY = 20  # times the range of the other values, from the nearest of them
_FEWEST_OTHERS = 5


@dataclass(frozen=True, kw_only=True)
class RangeRecord:
    """The images whose true value lies in one range."""

    name: str
    images: int
    error: float  # the mean absolute one
    bias: float  # the mean of the answer less the truth
    covered: int | None  # by their intervals


@dataclass(frozen=True, kw_only=True)
class Errors:
    coverage: Estimate | None  # None, as is the width, for answers with no intervals
    width: float | None  # of the median interval
    ranges: list[RangeRecord]
    strays: dict[str, float] = field(default_factory=dict)  # values far from all others, by path

    @classmethod
    def of(cls, table: ScoredTable, values: Values) -> Self:
        misses, inside = residuals(table), covered(table)
        ranges, (low, high) = values.ranges(table.truth), bounds(table)
        are_given = has_intervals(table)
        return cls(
            coverage=proportion(inside, table.groups) if are_given else None,
            width=float(np.median(high - low)) if are_given else None,
            strays={table.paths[row]: float(table.truth[row]) for row in stray_rows(table.truth)},
            ranges=[
                RangeRecord(
                    name=name,
                    images=int(rows.sum()),
                    error=float(np.abs(misses[rows]).mean()),
                    bias=float(misses[rows].mean()),
                    covered=int(inside[rows].sum()) if are_given else None,
                )
                for at, name in enumerate(values.range_names)
                if (rows := ranges == at).any()
            ],
        )


def stray_rows(values: Floats) -> list[int]:
    """The few values that lie so far from the rest that they are likely slips, or codes.

    >>> stray_rows(np.array([3.0, 99999, 1, 4, 2, 5, 9])), stray_rows(2.0 ** np.arange(20))
    ([1], [])
    """
    order = np.argsort(np.abs(values - np.median(values)), kind="stable")
    ranked = values[order]
    lows, highs = np.minimum.accumulate(ranked)[:-1], np.maximum.accumulate(ranked)[:-1]
    gaps = np.maximum(ranked[1:] - highs, lows - ranked[1:])
    is_leap = (gaps > _STRAY * (highs - lows)) & (highs > lows)
    is_leap[: max(_FEWEST_OTHERS, int(0.9 * len(values))) - 1] = False
    return list(order[1 + is_leap.argmax() :].tolist()) if is_leap.any() else []
