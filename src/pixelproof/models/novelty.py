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
_ROUNDING = 1e-3  # of the stored prototypes


@dataclass(frozen=True, kw_only=True)
class Novelty:
    mean: NDArray[np.float32]
    scale: NDArray[np.float32]
    prototypes: NDArray[np.float16]  # unit vectors
    threshold: float  # the largest cosine distance that is still known

    def directions(self, features: Features) -> Features:
        return unit_rows((features - self.mean) / self.scale)


def fit_novelty(features: Features, examples: Examples) -> Novelty:
    mean, scale = scaling(features)
    directions = unit_rows((features - mean) / scale)
    stored = spread_sample(examples.labels, examples.groups, MOST_PROTOTYPES)
    asked = spread_sample(examples.labels, examples.groups, _MOST_QUERIES)

    distances = 1 - directions[asked] @ directions[stored].T
    # A new image has no relative among the prototypes, so neither may these.
    distances[examples.groups[asked, np.newaxis] == examples.groups[stored]] = 2
    nearest, weights = distances.min(axis=1), class_weights(examples.labels[asked])
    threshold = np.quantile(nearest, KNOWN_SHARE, weights=weights, method="inverted_cdf")
    return Novelty(
        mean=mean,
        scale=scale,
        prototypes=directions[stored].astype(np.float16),
        threshold=float(threshold) + _ROUNDING,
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
