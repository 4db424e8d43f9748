"""Whether an image is like the training images: its distance to the nearest of them."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from pixelproof.matrices import Matrix, mapped
from pixelproof.models.base import TrainingSet
from pixelproof.models.head import Features
from pixelproof.splits.folds import spread_sample
from pixelproof.stats.estimates import balanced_weights
from pixelproof.stats.vectors import scaling, unit_rows

MOST_PROTOTYPES = 2000
KNOWN_SHARE = 0.97  # of held-out training images, with every stratum weighted equally
_MOST_QUERIES = 6000
_ROUNDING = 1.01  # room for the rounding of stored prototypes and of other runtimes
_SMALLEST_PICTURE, _PROJECTED_WIDTH = 64, 64  # numbers
_LEAST_SCALE = 0.1  # of the mean one: a feature that hardly varies must not outweigh the rest


@dataclass(frozen=True, kw_only=True)
class Novelty:
    """Distances are root mean squares over standardised features.

    Angles would not do: a strange image often points the same way as a known one, only further.
    """

    mean: NDArray[np.float32]
    scale: NDArray[np.float32]
    projection: NDArray[np.float32] | None  # (D, fewer), applied after standardising
    prototypes: NDArray[np.float16]  # embeddings of training images
    threshold: float  # the largest distance that is still known

    def embed(self, features: Features) -> Features:
        scaled = (features - self.mean) / self.scale
        return scaled if self.projection is None else scaled @ self.projection

    def normalised_embeddings(self, features: Features) -> Features:
        """Unit vectors, by which the training images most like another are found."""
        return unit_rows(self.embed(features))


def fit_novelty(features: Matrix, examples: TrainingSet, *, shows_pixels: bool) -> Novelty:
    """Features that show the pixels are projected, so that the saved model holds no picture."""
    mean, scale = scaling(features)
    space = Novelty(
        mean=mean,
        scale=np.maximum(scale, _LEAST_SCALE * scale.mean()),
        projection=_lossy_projection(len(mean)) if shows_pixels else None,
        prototypes=np.empty(0, np.float16),
        threshold=0,
    )
    stored = spread_sample(examples.strata, examples.groups, MOST_PROTOTYPES)
    asked = spread_sample(examples.strata, examples.groups, _MOST_QUERIES)
    prototypes = mapped(space.embed, features, stored)[:]
    lengths = np.einsum("nd,nd->n", prototypes, prototypes)

    def square_distances(block: Features) -> Features:
        queries = space.embed(block)
        return np.asarray((queries**2).sum(1, keepdims=True) + lengths - 2 * queries @ prototypes.T)

    squares = mapped(square_distances, features, asked)[:]
    # A new image has no relative among the prototypes, so neither may these.
    squares[examples.groups[asked, np.newaxis] == examples.groups[stored]] = squares.max()
    nearest = np.sqrt(squares.min(axis=1).clip(min=0) / prototypes.shape[1])
    weights = balanced_weights(examples.strata[asked])
    threshold = np.quantile(nearest, KNOWN_SHARE, weights=weights, method="inverted_cdf")
    return replace(
        space, prototypes=prototypes.astype(np.float16), threshold=float(threshold) * _ROUNDING
    )


def _lossy_projection(width: int) -> NDArray[np.float32] | None:
    """Random directions keep distances roughly, and too little else to rebuild an image from."""
    if width < _SMALLEST_PICTURE:
        return None
    shape = (width, min(_PROJECTED_WIDTH, width // 4))
    return np.random.default_rng(0).normal(0, width**-0.5, shape).astype(np.float32)
