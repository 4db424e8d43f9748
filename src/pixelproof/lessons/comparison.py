"""Networks trained over several seeds, and whether their errors really differ."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from pixelproof.nets.count import Summary
from pixelproof.nets.history import History

if TYPE_CHECKING:
    from pixelproof.nets.build import Network


@dataclass(frozen=True, kw_only=True)
class Arm:
    """One side of a comparison: a network and recipe, trained once for each seed."""

    name: str
    networks: tuple["Network", ...]
    histories: tuple[History, ...]
    predicted: NDArray[np.int64]  # (seeds, test images)
    labels: NDArray[np.int64]  # (test images,)

    @property
    def summary(self) -> Summary:
        return self.networks[0].summary

    @property
    def wrong(self) -> NDArray[np.bool_]:
        return np.not_equal(self.predicted, self.labels)

    @property
    def errors(self) -> NDArray[np.int64]:
        """One count for each seed."""
        return np.asarray(self.wrong.sum(axis=1))

    @property
    def mean_errors(self) -> float:
        return float(self.errors.mean())

    @property
    def seconds(self) -> float:
        return float(np.median([history.seconds for history in self.histories]))

    @property
    def final_loss(self) -> float:
        """The mean validation loss at the end; infinite if any seed diverged."""
        losses = [
            math.inf if h.ending == "diverged" else h.epochs[-1].validation_loss
            for h in self.histories
        ]
        return float(np.mean([math.inf if loss is None else loss for loss in losses]))

    def errors_by_class(self, classes: int) -> NDArray[np.float64]:
        """The mean count for each true class."""
        return np.asarray(np.bincount(self.labels, self.wrong.mean(axis=0), classes), np.float64)

    def as_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "spec": self.summary.network,
            "parameters": self.summary.parameters,
            "macs": self.summary.macs,
            "seconds": self.seconds,
            "errors": self.errors.tolist(),
            "accuracy": 1 - self.mean_errors / len(self.labels),
            "histories": [history.as_json() for history in self.histories],
        }


@dataclass(frozen=True, kw_only=True)
class Gap:
    """How many more errors one arm makes than another, with a 95% interval."""

    errors: float
    margin: float

    @property
    def is_clear(self) -> bool:
        return abs(self.errors) > self.margin


def error_gap(
    first: NDArray[np.bool_], second: NDArray[np.bool_], groups: NDArray[np.integer]
) -> Gap:
    """Compare two (seeds, images) records of wrong answers on the same test images.

    The interval counts both kinds of luck: which groups were tested, and which seeds were drawn.
    """
    extra = first.mean(axis=0) - second.mean(axis=0)  # (images,)
    by_group = np.bincount(np.unique(groups, return_inverse=True)[1], extra - extra.mean())
    # Each term is a variance and its degrees of freedom. The 1 is an imagined disagreement, so
    # that arms which always agree keep a width.
    freedom = max(len(by_group) - 1, 1)
    terms = [((by_group**2).sum() * len(by_group) / freedom + 1, freedom)]
    terms += [
        (w.sum(axis=1).var(ddof=1) / len(w), len(w) - 1) for w in (first, second) if len(w) > 1
    ]
    variance = sum(term for term, _ in terms)
    degrees = variance**2 / sum(term**2 / free for term, free in terms)  # Welch-Satterthwaite
    return Gap(errors=float(extra.sum()), margin=float(stdtrit(degrees, 0.975) * variance**0.5))
