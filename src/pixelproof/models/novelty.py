"""Whether an image is like the training images: its distance to the nearest of them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pixelproof.models.base import Examples
from pixelproof.models.head import Features, scaling
from pixelproof.splits.neighbours import unit_rows
from pixelproof.stats.scores import Labels, class_weights

MOST_PROTOTYPES = 2000
KNOWN_SHARE = 0.97  # of held-out training images, with every class weighted equally
_MOST_QUERIES = 6000
_ROUNDING = 1.01  # room for the rounding of stored prototypes and of other runtimes
_LEAST_SCALE = 0.1  # of the mean one: a feature that hardly varies must not outweigh the rest


@dataclass(frozen=True, kw_only=True)
class Novelty:
    """Distances are root mean squares over standardised features.

    Angles would not do: a strange image often points the same way as a known one, only further.
    """

    mean: NDArray[np.float32]
    scale: NDArray[np.float32]
    prototypes: NDArray[np.float16]  # standardised
    threshold: float  # the largest distance that is still known

    def directions(self, features: Features) -> Features:
        """Unit vectors, by which the training images most like another are found."""
        return unit_rows((features - self.mean) / self.scale)


def fit_novelty(features: Features, examples: Examples) -> Novelty:
    mean, scale = scaling(features)
    scale = np.maximum(scale, _LEAST_SCALE * scale.mean())
    stored = spread_sample(examples.labels, examples.groups, MOST_PROTOTYPES)
    asked = spread_sample(examples.labels, examples.groups, _MOST_QUERIES)
    prototypes, queries = ((features[rows] - mean) / scale for rows in (stored, asked))

    squares = (
        (queries**2).sum(1, keepdims=True) + (prototypes**2).sum(1) - 2 * queries @ prototypes.T
    )
    # A new image has no relative among the prototypes, so neither may these.
    squares[examples.groups[asked, np.newaxis] == examples.groups[stored]] = squares.max()
    nearest = np.sqrt(squares.min(axis=1).clip(min=0) / features.shape[1])
    weights = class_weights(examples.labels[asked])
    threshold = np.quantile(nearest, KNOWN_SHARE, weights=weights, method="inverted_cdf")
    return Novelty(
        mean=mean,
        scale=scale,
        prototypes=prototypes.astype(np.float16),
        threshold=float(threshold) * _ROUNDING,
    )


def spread_sample(labels: Labels, groups: Labels, most: int) -> NDArray[np.intp]:
    """At most `most` rows, taken from the classes in turn and, within one, from its groups."""
    by_group = np.argsort(_turns(groups), kind="stable")
    return np.sort(by_group[np.argsort(_turns(labels[by_group]), kind="stable")[:most]])


def _turns(keys: Labels) -> Labels:
    """For each element, how many earlier ones have the same key."""
    order = np.argsort(keys, kind="stable")
    turns = np.empty(len(keys), dtype=np.intp)
    turns[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return turns
