"""Clustering along the links between neighbours. Clusters are numbered from 0."""

import heapq
from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixelproof.matrices import Matrix, blocks, from_blocks
from pixelproof.stats.ids import GroupIds, Mask, Rows

Pairs = NDArray[np.intp]  # (M, 2)


def linked(count: int, pairs: Pairs) -> GroupIds:
    """The clusters in which a chain of `pairs` joins any two of `count` items."""
    from scipy.sparse.csgraph import connected_components

    return np.asarray(connected_components(_links(count, pairs), directed=False)[1], dtype=np.intp)


def _links(count: int, pairs: Pairs) -> Any:
    from scipy.sparse import coo_array  # not at the top, as `predict` imports this module

    return coo_array((np.ones(len(pairs), dtype=bool), pairs.T), shape=(count, count))


def numbered(keys: Sequence[Hashable]) -> GroupIds:
    """One cluster for each key; an item whose key is None stands alone."""
    numbers: dict[Hashable, int] = {}
    return np.array(
        [numbers.setdefault(object() if key is None else key, len(numbers)) for key in keys],
        dtype=np.intp,
    )


def joined(*clusterings: GroupIds) -> GroupIds:
    """The finest clustering that keeps together whatever any of these does."""
    pairs = []
    for clusters in clusterings:
        _, first, numbers = np.unique(clusters, return_index=True, return_inverse=True)
        pairs.append(np.column_stack([np.arange(len(clusters)), first[numbers]]))
    return linked(len(clusterings[0]), np.concatenate(pairs))


def members(clusters: GroupIds) -> list[NDArray[np.intp]]:
    """The rows of each cluster that has more than one, the largest first."""
    order = np.argsort(clusters, kind="stable")
    starts = np.flatnonzero(np.diff(clusters[order], prepend=-np.inf, append=np.inf)).tolist()
    several = (order[start:end] for start, end in pairwise(starts) if end - start > 1)
    return sorted(several, key=len, reverse=True)


def successive_pairs(clusters: GroupIds, among: Mask) -> Pairs:
    """Each of those rows with the next one of its cluster."""
    rows = np.flatnonzero(among)[np.argsort(clusters[among], kind="stable")]
    pairs: Pairs = np.column_stack([rows[:-1], rows[1:]])[np.diff(clusters[rows]) == 0]
    return pairs


def average_linkage(
    vectors: Matrix, pairs: Pairs, cut: float, weights: NDArray[np.floating] | None = None
) -> GroupIds:
    """Merge clusters that `pairs` link while their mean distance is under `cut`, nearest first.

    The distance of two unit vectors is w1 * w2 * (1 - cosine). Its mean over all the pairs of two
    clusters follows from their sums alone, so no table of all pairs is needed.
    """
    count = len(vectors)
    if not len(pairs):
        return np.arange(count)
    weight = np.ones(count) if weights is None else weights.astype(float)
    weighted = (each * weight[at, np.newaxis].astype(np.float32) for at, each in blocks(vectors))
    sums, size = from_blocks(count, weighted), np.ones(count, dtype=np.intp)
    links = _links(count, np.vstack([pairs, pairs[:, ::-1]])).tocsr()
    adjacent: list[Rows] = np.split(links.indices, links.indptr[1:-1])
    owner = np.arange(count)  # the cluster that each one has merged into, at one remove or more
    queue: list[tuple[float, int, int, int]] = []

    def offer(cluster: int, others: Rows) -> None:
        totals = weight[cluster] * weight[others] - sums[others] @ sums[cluster]
        distances = totals / (size[cluster] * size[others])
        for other, distance in zip(others.tolist(), distances.tolist(), strict=True):
            if distance < cut:
                heapq.heappush(queue, (distance, cluster, other, int(size[cluster] + size[other])))

    def current(clusters: Rows) -> Rows:
        ends = owner[clusters]
        while (owner[ends] != ends).any():
            ends = owner[ends]
        owner[clusters] = ends
        return ends

    for cluster in np.unique(pairs.min(axis=1)).tolist():
        offer(cluster, adjacent[cluster][adjacent[cluster] > cluster])
    while queue:
        _, kept, gone, size_then = heapq.heappop(queue)
        if owner[kept] != kept or owner[gone] != gone or size[kept] + size[gone] != size_then:
            continue  # one of the two has merged since
        for total in (sums, weight, size):
            total[kept] += total[gone]
        owner[gone] = kept
        others = np.unique(current(np.append(adjacent[kept], adjacent[gone])))
        adjacent[kept], adjacent[gone] = others[others != kept], links.indices[:0]
        offer(kept, adjacent[kept])
    return linked(count, np.column_stack([np.arange(count), owner]))
