"""`--catch`: a threshold that finds a given share of one class in new images."""

import math
from dataclasses import dataclass

import numpy as np

from pixelproof.stats.estimates import Floats
from pixelproof.stats.ids import Mask
from pixelproof.stats.wording import counted
from pixelproof.tasks.table import ScoredTable

_RISK = 0.05  # that the recall on new images lies below the one that we state
_MOST_NEEDLESS_ALARMS = 0.05  # of the other images, where the model tells all of them apart


@dataclass(frozen=True, kw_only=True)
class Tally:
    caught: int
    missed: int
    false_alarms: int
    passed: int

    @classmethod
    def of(cls, wanted: Mask, flagged: Mask) -> "Tally":
        return cls(
            caught=int((wanted & flagged).sum()),
            missed=int((wanted & ~flagged).sum()),
            false_alarms=int((~wanted & flagged).sum()),
            passed=int((~wanted & ~flagged).sum()),
        )

    def __str__(self) -> str:
        return (
            f"catches {self.caught} of {self.missed + self.caught}, with "
            f"{counted(self.false_alarms, 'false alarm')} among "
            f"{counted(self.false_alarms + self.passed, 'other image')}"
        )


@dataclass(frozen=True, kw_only=True)
class Threshold:
    label: str
    share: float  # the recall that was asked for
    threshold: float  # the probability from which an image is flagged

    def tally(self, table: ScoredTable, classes: tuple[str, ...]) -> Tally:
        return Tally.of(table.truth == classes.index(self.label), table.answers["flagged"])


@dataclass(frozen=True, kw_only=True)
class Catch(Threshold):
    validation: Tally
    test: Tally | None


def supported_recall(examples: int, missed_share: float) -> float:
    """The exact lower 95% bound on recall, from this many independent examples.

    >>> round(supported_recall(4, 0), 2)
    0.47
    """
    from scipy.special import betaincinv

    missed = missed_share * examples
    return float(betaincinv(examples - missed, missed + 1, _RISK)) if missed < examples else 0.0


def examples_needed(share: float) -> int | None:
    """The fewest that support this recall if none is missed. No number supports 100%.

    >>> examples_needed(0.95)
    59
    """
    return math.ceil(math.log(_RISK) / math.log(share)) if share < 1 else None


def catching_threshold(probability: Floats, wanted: Mask, share: float, examples: int) -> float:
    """A threshold that at least `share` of new `wanted` images reach, with 95% confidence.

    `examples` is the number of independent groups among the wanted images. Where they are too few
    for that, the threshold goes below them all, by as much as their spread calls for.
    """
    ends = np.clip(probability.astype(float), 1e-30, 1 - 1e-7)
    log_odds = np.log(ends / (1 - ends))
    ranked, misses = np.sort(log_odds[wanted]), 0
    while supported_recall(examples, (misses + 1) / examples) >= share:
        misses += 1
    last_caught = ranked[misses * len(ranked) // examples]
    # Any value down to the next image does the same here; halfway leaves room on both sides.
    below = log_odds[log_odds < last_caught]
    cut = (last_caught + below.max()) / 2 if below.size else last_caught - 1e-3
    if supported_recall(examples, 0) < share:
        cut = min(cut, _prediction_bound(ranked, log_odds[~wanted], share, examples))
    return float(1 / (1 + np.exp(-max(cut, -60))))


def _prediction_bound(wanted: Floats, others: Floats, share: float, examples: int) -> float:
    """The value that `share` of new wanted images are expected to exceed, were they normal."""
    from scipy.special import stdtrit

    # A handful can agree by luck, so they are taken to vary at least as much as the others.
    spread = max((each.std(ddof=1) for each in (wanted, others) if len(each) > 1), default=0)
    deviations = stdtrit(max(examples - 1, 1), min(share, 0.99)) * math.sqrt(1 + 1 / examples)
    bound = float(wanted.mean() - deviations * spread)
    if len(others) and wanted.min() > others.max():
        # From two or three examples the bound is so low that it would flag every image.
        return max(bound, float(np.quantile(others, 1 - _MOST_NEEDLESS_ALARMS)))
    return bound
