"""What a run and an evaluation record of the errors."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pixelproof.stats.estimates import Estimate, proportion
from pixelproof.tasks.base import Predicted
from pixelproof.tasks.regression.metrics import covered, residuals, suspect
from pixelproof.tasks.regression.values import Values


@dataclass(frozen=True, kw_only=True)
class RangeRecord:
    """The images whose true value lies in one range."""

    name: str
    images: int
    error: float  # the mean absolute one
    bias: float  # the mean of the answer less the truth
    covered: int  # by their intervals


@dataclass(frozen=True, kw_only=True)
class Errors:
    coverage: Estimate
    width: float  # of the median interval
    suspects: int
    ranges: list[RangeRecord]

    @classmethod
    def of(cls, predicted: Predicted, values: Values) -> Self:
        misses, inside = residuals(predicted), covered(predicted)
        ranges = values.ranges(predicted.targets)
        return cls(
            coverage=proportion(inside, predicted.groups),
            width=float(np.median(predicted.decoded["high"] - predicted.decoded["low"])),
            suspects=int(suspect(predicted).sum()),
            ranges=[
                RangeRecord(
                    name=name,
                    images=int(rows.sum()),
                    error=float(np.abs(misses[rows]).mean()),
                    bias=float(misses[rows].mean()),
                    covered=int(inside[rows].sum()),
                )
                for at, name in enumerate(values.range_names)
                if (rows := ranges == at).any()
            ],
        )
