"""Active learning: which images to label next, and how good the labels so far make a model.

Chosen images are the hard ones, so they cannot give a score. A random fifth of the images is
reserved instead: it is never chosen, never learned from, and is offered without a guess.
"""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np
from scipy.special import betaincinv, softmax

from pixelproof.stats.estimates import Estimate
from pixelproof.stats.ids import Mask, Rows
from pixelproof.stats.vectors import Vectors, standardised, unit_rows

_ONE_IN = 5  # images is a test image
_MOST_RESERVED = 1000
_COMPONENTS, _ROWS_FOR_COMPONENTS = 256, 5000
_PENALTY, _BIAS = 0.2, 0.3
_BEFORE_MARGINS = 20  # labels; with fewer, whole classes may be unseen, so choices only spread out
_SPREAD_CANDIDATES, _UNCERTAIN_CANDIDATES = 800, 300
_DECAY_RANKS = 50  # an image's importance falls by e over so many ranks of margin
_MOST_DECAY = 20  # keeps the importance within the range of float32
_SHARPNESS = 8  # turns the classifier's scores into rough probabilities
_LEVEL_LABELS, _LEVEL_CHANGE = 45, 0.03


@dataclass(frozen=True)
class Choice:
    row: int
    guess: str | None
    is_test: bool


@dataclass(frozen=True)
class Checkpoint:
    labels: int  # of both parts
    tested: int
    accuracy: Estimate


def compact(features: Vectors) -> Vectors:
    """Unit vectors of the leading principal components, and a constant that gives a bias."""
    vectors = standardised(features)[:]
    if vectors.shape[1] > _COMPONENTS:
        sample = vectors[:_ROWS_FOR_COMPONENTS]
        vectors = unit_rows(vectors @ np.linalg.eigh(sample.T @ sample)[1][:, -_COMPONENTS:])
    return np.hstack([vectors, np.full((len(vectors), 1), _BIAS, np.float32)])


def reserve(test: Mask, labelled: Mask) -> Mask:
    """The test part: the rows that are in it already, and the first free rows up to a fifth.

    The rows must be in a random order. A test part that still has unlabelled rows stands as it is.
    """
    reserved = test.copy()
    if not (test & ~labelled).any():
        lacking = min(len(test) // _ONE_IN, _MOST_RESERVED) - int(test.sum())
        reserved[np.flatnonzero(~test & ~labelled)[: max(lacking, 0)]] = True
    return reserved


@dataclass(frozen=True, kw_only=True, eq=False)
class ActiveLearner:
    """A ridge classifier on the labels so far. It fits in milliseconds, so it follows each one."""

    vectors: Vectors  # from `compact`, with the rows in a random order
    reserved: Mask
    labels: Mapping[int, str]  # by row, in the order in which they were given
    has_classes: bool = True  # false for numbers or tags, which get no guess

    @cached_property
    def _learned(self) -> list[int]:
        return [row for row in self.labels if not self.reserved[row]]

    @cached_property
    def classes(self) -> list[str]:
        """Those that it can guess: none until it has seen two."""
        names = sorted({self.labels[row] for row in self._learned})
        return names if self.has_classes and len(names) > 1 else []

    @cached_property
    def _weights(self) -> Vectors:
        numbers = {name: number for number, name in enumerate(self.classes)}
        targets = np.array([numbers[self.labels[row]] for row in self._learned])
        balance = len(targets) / (len(numbers) * np.bincount(targets)[targets])
        points = self.vectors[self._learned]
        weighted = points.T * balance.astype(np.float32)
        wanted = np.eye(len(numbers), dtype=np.float32)[targets] - 1 / len(numbers)
        return np.asarray(np.linalg.solve(_penalised(weighted @ points), weighted @ wanted))

    def guesses(self, rows: Sequence[int] | Rows) -> list[str | None]:
        if not self.classes:
            return [None] * len(rows)
        return [self.classes[at] for at in (self.vectors[rows] @ self._weights).argmax(axis=1)]

    def choose(
        self, count: int, skipped: Collection[int] = (), *, test_only: bool = False
    ) -> list[Choice]:
        """Up to `count` unlabelled images: the chosen ones, most useful first, then random ones."""
        free = np.ones(len(self.vectors), bool)
        free[[*self.labels, *skipped]] = False
        random, others = np.flatnonzero(free & self.reserved), np.flatnonzero(free & ~self.reserved)
        tested = len(self.labels) - len(self._learned)
        due = round((len(self.labels) + count) / _ONE_IN) - tested
        wanted = count if test_only else max(0, min(due, math.ceil(count / _ONE_IN)))
        chosen = self._most_useful(others, count - min(wanted, len(random)))
        return [
            *(Choice(*each, False) for each in zip(chosen, self.guesses(chosen), strict=True)),
            *(Choice(row, None, True) for row in random[: count - len(chosen)].tolist()),
        ]

    def _most_useful(self, rows: Rows, count: int) -> list[int]:
        """Those whose labels would most reduce the model's variance on the important rows."""
        if self.classes and len(self._learned) >= _BEFORE_MARGINS:
            importance = self._importance(rows)
            first = np.argsort(-importance, kind="stable")[: max(_UNCERTAIN_CANDIDATES, 2 * count)]
            rows, importance = rows[first], importance[first] / importance.max(initial=1e-30)
        else:
            rows = rows[: max(_SPREAD_CANDIDATES, 2 * count)]
            importance = np.ones(len(rows))
        known, points = self.vectors[self._learned], self.vectors[rows]
        covariance = _PENALTY * points @ np.linalg.solve(_penalised(known.T @ known), points.T)
        return [int(rows[at]) for at in _greedy_design(covariance, importance, count)]

    def _importance(self, rows: Rows) -> np.ndarray:
        """High where the margin is small, and where the image may be of a rare class.

        Each class counts alike in the score, so an image counts for one over its class's size.
        """
        scores = (self.vectors @ self._weights)[rows]
        second, best = np.partition(scores, -2, axis=1)[:, -2:].T
        ranks = np.argsort(np.argsort(best - second, kind="stable"))
        chances = softmax(_SHARPNESS * scores, axis=1)
        labelled = Counter(self.labels[row] for row in self._learned)
        sizes = chances.sum(axis=0) + [labelled[name] for name in self.classes]
        return np.asarray(
            np.exp(-np.minimum(ranks / _DECAY_RANKS, _MOST_DECAY)) * (chances @ (1 / sizes))
        )

    def checkpoint(self) -> Checkpoint | None:
        """Its accuracy on the labelled part of the random sample."""
        rows = [row for row in self.labels if self.reserved[row]]
        if not rows or not self.classes:
            return None
        right = sum(self.labels[r] == g for r, g in zip(rows, self.guesses(rows), strict=True))
        return Checkpoint(len(self.labels), len(rows), _exact_share(right, len(rows)))

    def history(self, steps: int = 8) -> list[Checkpoint]:
        """The checkpoints as they were earlier, and now."""
        counts = sorted({math.ceil(len(self.labels) * n / steps) for n in range(1, steps + 1)})
        earlier = (dict(islice(self.labels.items(), count)) for count in counts)
        return [point for each in earlier if (point := replace(self, labels=each).checkpoint())]

    def recent_change(self) -> float | None:
        """The share of all guesses that the latest third of the chosen labels changed.

        Those labels cannot have raised the accuracy by more. None while there are too few to tell.
        """
        if not self.classes or len(self._learned) < _LEVEL_LABELS:
            return None
        first = self._learned[: 2 * len(self._learned) // 3]
        before = replace(self, labels={row: self.labels[row] for row in first})
        rows = np.arange(min(len(self.vectors), _ROWS_FOR_COMPONENTS))
        return float(np.mean(np.array(before.guesses(rows)) != np.array(self.guesses(rows))))

    def has_levelled_off(self) -> bool:
        return (change := self.recent_change()) is not None and change <= _LEVEL_CHANGE


def _exact_share(right: int, count: int) -> Estimate:
    """With Clopper and Pearson's interval: Wilson's is too narrow for a few images near 100%.

    >>> [round(end, 3) for end in _exact_share(9, 10).interval]
    [0.555, 0.997]
    """
    low = betaincinv(right, count - right + 1, 0.025) if right else 0
    high = betaincinv(right + 1, count - right, 0.975) if right < count else 1
    return Estimate(right / count, (float(low), float(high)))


def _penalised(products: Vectors) -> Vectors:
    return products + _PENALTY * np.eye(len(products), dtype=np.float32)


def _greedy_design(covariance: Vectors, importance: np.ndarray, count: int) -> list[int]:
    """Transductive experimental design: each pick explains the most variance that is left."""
    picks: list[int] = []
    weights = importance.astype(np.float32)
    for _ in range(min(count, len(covariance))):
        noisy = np.diag(covariance) + _PENALTY
        gain = weights * (np.square(covariance) @ weights) / noisy
        gain[picks] = -1
        picks.append(best := int(gain.argmax()))
        covariance -= np.outer(covariance[best], covariance[best] / noisy[best])
    return picks
