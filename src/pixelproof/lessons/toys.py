"""Two ideas behind training, each small enough to see whole: step size, and softmax."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax

Floats = NDArray[np.float64]
START = (-4.0, 1.0)
_ARRIVED = 0.01  # of the starting loss


@dataclass(frozen=True, kw_only=True)
class Valley:
    """Gradient descent on the loss (x² + stretch y²) / 2.

    >>> Valley(stretch=4, rate=0.25).path(2).tolist()
    [[-4.0, 1.0], [-3.0, 0.0], [-2.25, 0.0]]
    """

    stretch: float  # at least 1
    rate: float

    @property
    def factors(self) -> Floats:
        """What one step multiplies x and y by."""
        return np.array([1 - self.rate, 1 - self.rate * self.stretch])

    @property
    def rate_limit(self) -> float:
        """From this rate on, the steps across the valley never shrink."""
        return 2 / self.stretch

    def loss(self, points: Floats) -> Floats:
        return (points[..., 0] ** 2 + self.stretch * points[..., 1] ** 2) / 2

    def path(self, steps: int) -> Floats:
        """(steps + 1, 2): the start, and the place after each step."""
        return np.asarray(START * self.factors ** np.arange(steps + 1)[:, np.newaxis])

    def steps_needed(self) -> int | None:
        """Steps until 1% of the loss is left; None where it never is."""
        if self.rate >= self.rate_limit:
            return None
        losses = self.loss(self.path(20_000))
        arrived = np.flatnonzero(losses <= _ARRIVED * losses[0])
        return int(arrived[0]) if len(arrived) else None

    def contours(self, count: int) -> Floats:
        """(count, points, 2): nested ellipses of equal loss."""
        angles = np.linspace(0, 2 * np.pi, 97)
        ellipse = np.column_stack([np.cos(angles), np.sin(angles) / np.sqrt(self.stretch)])
        return np.asarray(np.arange(1, count + 1)[:, np.newaxis, np.newaxis] * ellipse)


@dataclass(frozen=True, kw_only=True)
class Softmax:
    scores: Floats  # after scaling
    probabilities: Floats
    losses: Floats  # the cross-entropy, were each class the true one


def scaled_softmax(scores: Sequence[float], scale: float) -> Softmax:
    """
    >>> scaled_softmax([1.2, -0.4, 2.0, 0.7], 2).probabilities.round(4).tolist()
    [0.1572, 0.0064, 0.7786, 0.0578]
    """
    scaled = scale * np.asarray(scores, dtype=np.float64) + 0.0  # never -0
    logarithms = log_softmax(scaled)
    return Softmax(scores=scaled, probabilities=np.exp(logarithms), losses=0.0 - logarithms)
