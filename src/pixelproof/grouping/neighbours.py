"""Nearest neighbours by cosine distance."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pixelproof.matrices import Matrix, mapped, row_type, spans
from pixelproof.progress import track
from pixelproof.stats.vectors import Vectors
from pixelproof.workers import batches, core_count

_MOST_FOR_ALL_PAIRS = 6000
_INDEX_WIDTH = 128
_BLOCK = 1000
_JITTER = 1e-4

Candidates = tuple[slice, NDArray[np.intp], Vectors]  # some rows, their candidates, the distances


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


def nearest(vectors: Matrix, count: int) -> Neighbours:
    """The `count` nearest of each unit vector: exact in small sets, by an index in large ones."""
    count = min(count, len(vectors) - 1)
    rows = np.empty((len(vectors), count), np.intp)
    distances = np.empty(rows.shape, np.float32)
    search = _all_pairs if len(vectors) <= _MOST_FOR_ALL_PAIRS else _indexed
    for span, found, apart in search(vectors, count):
        order = np.argsort(apart, axis=1, kind="stable")[:, :count]
        rows[span] = np.take_along_axis(found, order, 1)
        distances[span] = np.take_along_axis(apart, order, 1)
    return Neighbours(rows, distances)


def _all_pairs(vectors: Matrix, count: int) -> Iterator[Candidates]:
    every = vectors[:]
    cosines = every @ every.T  # in one piece, NumPy computes only half of it
    for span in spans(len(every), every.itemsize * len(every)):
        distances = 1 - cosines[span]
        np.fill_diagonal(distances[:, span], np.inf)
        rows = np.argpartition(distances, count, axis=1)[:, :count]
        yield span, rows, np.take_along_axis(distances, rows, axis=1)


def _indexed(vectors: Matrix, count: int) -> Iterator[Candidates]:
    import voyager  # it brings no OpenMP runtime, of which a second can abort a process on macOS

    # Candidates come from the leading components; their distances from the whole vectors.
    sample = vectors[:: max(1, len(vectors) // 4000)]
    axes = np.linalg.eigh(sample.T @ sample)[1][:, -_INDEX_WIDTH:]
    rng, wanted = np.random.default_rng(0), count + count // 2 + 1

    def reduce(block: Vectors) -> Vectors:
        # Equal points would link only to each other, and cut the graph apart.
        jitter = rng.standard_normal((len(block), axes.shape[1]), np.float32) * _JITTER
        return np.asarray(block @ axes + jitter)

    reduced, parts = mapped(reduce, vectors), batches(range(len(vectors)), _BLOCK)
    index = voyager.Index(
        voyager.Space.Euclidean, axes.shape[1], M=10, ef_construction=28, max_elements=len(vectors)
    )
    for part in track(parts, "Indexing images", len(parts)):
        # With more threads, the graph would differ from run to run.
        index.add_items(reduced[part[0] : part[-1] + 1], num_threads=1)
    for part in track(parts, "Finding neighbours", len(parts)):
        span = slice(part[0], part[-1] + 1)
        found = index.query(reduced[span], wanted, core_count(), query_ef=max(wanted, 32))[0]
        rows, own = found.astype(np.intp), vectors[span][..., np.newaxis]
        some = spans(len(rows), wanted * row_type(vectors).itemsize)
        distances = 1 - np.concatenate([vectors[rows[each]] @ own[each] for each in some])[..., 0]
        distances[rows == np.array(part)[:, np.newaxis]] = np.inf
        yield span, rows, distances
