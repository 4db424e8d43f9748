"""Metrics of a yes-or-no question, each with every image's influence on it."""

import numpy as np

from pixelproof.stats.estimates import Floats
from pixelproof.stats.ids import Mask
from pixelproof.stats.sampling import Statistic


class Ranking:
    """Images in the order of a score that should be high for the positive ones."""

    def __init__(self, positive: Mask, scores: Floats) -> None:
        self._positive = positive
        levels, self._level = np.unique(scores, return_inverse=True)
        # Counts at each distinct score, the lowest first.
        self._hits = np.bincount(self._level, positive, len(levels)).astype(float)
        self._misses = np.bincount(self._level, ~positive, len(levels)).astype(float)

    def auroc(self) -> Statistic:
        """The chance that a positive outranks a negative, with DeLong's influences."""
        hits, misses, positive = self._hits, self._misses, self._positive
        beaten = (misses.cumsum() - misses / 2) / misses.sum()
        beating = (_at_or_above(hits) - hits / 2) / hits.sum()
        value = float(hits @ beaten / hits.sum())
        of_hit, of_miss = (beaten - value) / hits.sum(), (beating - value) / misses.sum()
        rarer = positive if hits.sum() <= misses.sum() else ~positive
        return Statistic(
            value, np.where(positive, of_hit[self._level], of_miss[self._level]), rarer
        )

    def average_precision(self) -> Statistic:
        hits, flagged = self._hits, _at_or_above(self._hits + self._misses)
        precision = _at_or_above(hits) / flagged
        value = float(hits @ precision / hits.sum())
        of_hit = precision - value + (hits * (1 - precision) / flagged).cumsum()
        of_miss = -(hits * precision / flagged).cumsum()
        influence = np.where(self._positive, of_hit[self._level], of_miss[self._level])
        return Statistic(value, influence / hits.sum(), self._positive)

    def curves(self) -> tuple[Floats, Floats, Floats]:
        """False positive rate, recall and precision, as the threshold falls."""
        hits, misses = self._hits[::-1].cumsum(), self._misses[::-1].cumsum()
        return misses / misses[-1], hits / hits[-1], hits / (hits + misses)


def yes_or_no(positive: Mask, scores: Floats, flagged: Mask) -> dict[str, Statistic]:
    """The usual metrics by key, or none where the images lie all on one side."""
    if positive.all() or not positive.any():
        return {}
    ranking = Ranking(positive, scores)
    return {
        "auroc": ranking.auroc(),
        "average_precision": ranking.average_precision(),
        "sensitivity": rate(flagged, positive),
        "specificity": rate(~flagged, ~positive),
        "f1": f1(positive, flagged),
    }


def rate(successes: Mask, among: Mask) -> Statistic:
    """Such as sensitivity: the share of successes `among` some images."""
    value = float(successes[among].mean())
    return Statistic(value, among * (successes - value) / among.sum(), among)


def f1(positive: Mask, flagged: Mask) -> Statistic:
    both, total = 2.0 * (positive & flagged), positive.astype(float) + flagged
    value = float(both.sum() / total.sum())
    return Statistic(value, (both - value * total) / total.sum(), positive | flagged)


def _at_or_above(counts: Floats) -> Floats:
    return counts[::-1].cumsum()[::-1]
