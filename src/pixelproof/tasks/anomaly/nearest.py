"""The arithmetic of a memory of patches: which to keep, and how far a new one is from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from pixelproof.stats.vectors import Vectors
from pixelproof.workers import stop_if_interrupted

if TYPE_CHECKING:
    from pixelproof.features.graphs import GraphBuilder

_TOP_SHARE = 0.02  # the share of an image's patches that make its score
# Of the image's mean distance, taken from each patch's. A part that is a little unusual all over
# then raises no alarm, and a wholly strange picture still does.
_DISCOUNT = 0.5
_SHRINKAGE = 0.03  # of the mean variance, added in every direction before whitening
_MOST_WIDTH, _CORESET_WIDTH = 256, 48
_AT_ONCE = 1000  # stored patches, which bounds the memory that a batch needs


def _top_count(patches: int) -> int:
    return max(1, round(_TOP_SHARE * patches))


def strangest(distances: NDArray[Any]) -> NDArray[Any]:
    """(images, patches) to (images,): the mean of the largest few."""
    return np.asarray(np.sort(distances)[:, -_top_count(distances.shape[1]) :].mean(axis=1))


def _whitening(covariance: NDArray[Any], width: int) -> Vectors:
    """(channels, width): good patches then vary alike in every direction, of a random few."""
    variances, axes = np.linalg.eigh(covariance)
    scales = np.sqrt(variances.clip(min=0) + _SHRINKAGE * variances.mean() + 1e-3)
    directions = np.linalg.qr(np.random.default_rng(0).normal(size=(len(axes), width)))[0]
    return np.asarray((axes / scales) @ (axes.T @ directions) / np.sqrt(width), dtype=np.float32)


@dataclass(frozen=True, kw_only=True)
class Shard:
    """What is kept of some good images. A memory is made of shards, so folds can share them."""

    count: int  # of the patches that the moments come from
    mean: Vectors
    covariance: Vectors
    kept: Vectors

    @classmethod
    def of(cls, patches: Vectors, most: int) -> Self:
        mean = patches.mean(axis=0)
        centred = patches - mean
        covariance = centred.T @ centred / len(patches)
        points = centred @ _whitening(covariance, min(_CORESET_WIDTH, len(mean)))
        kept = patches[coreset(points, most)]
        return cls(count=len(patches), mean=mean, covariance=covariance, kept=kept)


def coreset(points: Vectors, most: int) -> list[int]:
    """Rows that cover the rest: each is the furthest from those before it.

    >>> coreset(np.array([[0.0], [1.0], [10.0], [6.0]]), 3)
    [0, 2, 3]
    """
    squares, rows = (points**2).sum(axis=1), [0]
    nearest = np.full(len(points), np.inf, np.float32)
    while len(rows) < min(most, len(points)):
        stop_if_interrupted()
        distances = squares - 2 * (points @ points[rows[-1]]) + squares[rows[-1]]
        rows.append(int(np.minimum(nearest, distances, out=nearest).argmax()))
    return rows


@dataclass(frozen=True, kw_only=True)
class Memory:
    mean: Vectors
    whitening: Vectors
    stored: Vectors  # whitened, and exact in fp16

    @classmethod
    def of(cls, shards: Sequence[Shard]) -> Self:
        weights = [each.count for each in shards]
        mean = np.average([each.mean for each in shards], 0, weights).astype(np.float32)
        spreads = [
            each.covariance + np.outer(each.mean - mean, each.mean - mean) for each in shards
        ]
        # At most a third of the directions, so that no stored patch can be turned back into pixels.
        whitening = _whitening(np.average(spreads, 0, weights), min(_MOST_WIDTH, len(mean) // 3))
        stored = (np.vstack([each.kept for each in shards]) - mean) @ whitening
        return cls(mean=mean, whitening=whitening, stored=stored.astype(np.float16).astype("f4"))

    def whitened(self, patches: Vectors) -> Vectors:
        return (patches - self.mean) @ self.whitening

    def distances(self, patches: Vectors) -> Vectors:
        """(patches, channels) of one image to (patches,): squared, to the nearest stored one."""
        points = self.whitened(patches)
        nearness = points @ self.stored.T
        nearness -= np.einsum("nd,nd->n", self.stored, self.stored) / 2
        squares = (points**2).sum(axis=1) - 2 * nearness.max(axis=1)
        return np.asarray(squares - _DISCOUNT * squares.mean())

    def extend(self, graph: "GraphBuilder", patches: str, grid: tuple[int, int]) -> None:
        """The same from the float tensor `patches`, as `outputs`, `features` and `regions`."""
        count, (channels, width) = grid[0] * grid[1], self.whitening.shape
        rows = graph.add("Sub", graph.add("Reshape", patches, [-1, channels]), self.mean)
        points = graph.add("Gemm", rows, self.whitening)
        by_image = graph.add("Reshape", points, [-1, count, width])
        graph.add("ReduceMean", by_image, [1], keepdims=0, name="features")

        def least(some: Vectors) -> str:  # |x - p|² = |x|² + |p|² - 2 x·p
            stored = graph.add("Cast", some.astype(np.float16), to=1)
            partial = graph.add("Gemm", points, stored, (some**2).sum(1), alpha=-2.0, transB=1)
            return graph.add("ReduceMin", partial, [1])

        parts = np.array_split(self.stored, 1 + len(self.stored) // _AT_ONCE)
        squares = graph.add(
            "Add", graph.add("Min", *map(least, parts)), graph.add("ReduceSumSquare", points, [1])
        )
        squares = graph.add("Reshape", squares, [-1, count])
        discount = graph.add("Mul", graph.add("ReduceMean", squares, [1]), _DISCOUNT)
        distances = graph.add("Sub", squares, discount)
        graph.add("Reshape", distances, [-1, *grid, 1], name="regions")
        largest = graph.add("TopK", distances, [_top_count(count)])
        graph.model.graph.node[-1].output.append(f"{largest}/places")  # which ONNX requires
        graph.add("ReduceMean", largest, [1], name="outputs")
