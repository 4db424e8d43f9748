"""Nearest neighbours by cosine distance."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pixelproof.stats.vectors import Vectors
from pixelproof.workers import core_count

_MOST_FOR_ALL_PAIRS = 6000
_INDEX_WIDTH = 128
_BLOCK = 128
_JITTER = 1e-4


@dataclass(frozen=True)
class Neighbours:
    """Each row's nearest other rows, the nearest first."""

    rows: NDArray[np.intp]  # (N, k)
    distances: NDArray[np.float32]  # (N, k)

    def pairs(self, chosen: NDArray[np.bool_]) -> NDArray[np.intp]:
        """(M, 2): the links under an (N, k) mask."""
        return np.column_stack([np.nonzero(chosen)[0], self.rows[chosen]])

    def distance_to(self, rank: int) -> NDArray[np.float32]:
        """The distance to the `rank`th nearest, from 1; infinite where there are fewer."""
        if rank > self.distances.shape[1]:
            return np.full(len(self.distances), np.inf, dtype=np.float32)
        return self.distances[:, rank - 1]


def nearest(vectors: Vectors, count: int) -> Neighbours:
    """The `count` nearest of each unit vector: exact in small sets, by an index in large ones."""
    count = min(count, len(vectors) - 1)
    search = _all_pairs if len(vectors) <= _MOST_FOR_ALL_PAIRS else _indexed
    rows, distances = search(vectors, count)
    order = np.argsort(distances, axis=1, kind="stable")[:, :count]
    return Neighbours(np.take_along_axis(rows, order, 1), np.take_along_axis(distances, order, 1))


def _all_pairs(vectors: Vectors, count: int) -> tuple[NDArray[np.intp], Vectors]:
    distances = 1 - vectors @ vectors.T
    np.fill_diagonal(distances, np.inf)
    rows = np.argpartition(distances, count, axis=1)[:, :count]
    return rows, np.take_along_axis(distances, rows, axis=1)


def _indexed(vectors: Vectors, count: int) -> tuple[NDArray[np.intp], Vectors]:
    import voyager  # it brings no OpenMP runtime, of which a second can abort a process on macOS

    # Candidates come from the leading components; their distances from the whole vectors.
    sample = vectors[:: max(1, len(vectors) // 4000)]
    axes = np.linalg.eigh(sample.T @ sample)[1][:, -_INDEX_WIDTH:]
    reduced = np.ascontiguousarray(vectors @ axes)
    # Equal points would link only to each other, and cut the graph apart.
    reduced += np.random.default_rng(0).standard_normal(reduced.shape, np.float32) * _JITTER
    index = voyager.Index(voyager.Space.Euclidean, reduced.shape[1], M=10, ef_construction=28)
    index.add_items(reduced, num_threads=1)  # with more, the graph would differ from run to run
    wanted = count + count // 2 + 1
    rows = index.query(reduced, wanted, core_count(), query_ef=max(wanted, 32))[0].astype(np.intp)

    distances = np.empty(rows.shape, dtype=np.float32)
    for start in range(0, len(vectors), _BLOCK):
        block = slice(start, start + _BLOCK)
        distances[block] = 1 - (vectors[rows[block]] @ vectors[block, :, np.newaxis])[..., 0]
    distances[rows == np.arange(len(rows))[:, np.newaxis]] = np.inf
    return rows, distances
