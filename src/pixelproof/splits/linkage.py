"""Clustering along the links between neighbours. Clusters are numbered from 0."""

import heapq
from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import NDArray

from pixelproof.stats.ids import GroupIds, Mask
from pixelproof.stats.vectors import Vectors

Pairs = NDArray[np.intp]  # (M, 2)


def linked(count: int, pairs: Pairs) -> GroupIds:
    """The clusters in which a chain of `pairs` joins any two of `count` items."""
    from scipy.sparse import coo_array  # not at the top, as `predict` imports this module
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(pairs), dtype=bool), pairs.T), shape=(count, count))
    return np.asarray(connected_components(links, directed=False)[1], dtype=np.intp)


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
    every = np.split(order, np.flatnonzero(np.diff(clusters[order])) + 1)
    return sorted((rows for rows in every if len(rows) > 1), key=len, reverse=True)


def successive_pairs(clusters: GroupIds, among: Mask) -> Pairs:
    """Each of those rows with the next one of its cluster."""
    rows = np.flatnonzero(among)[np.argsort(clusters[among], kind="stable")]
    pairs: Pairs = np.column_stack([rows[:-1], rows[1:]])[np.diff(clusters[rows]) == 0]
    return pairs


def average_linkage(
    vectors: Vectors, pairs: Pairs, cut: float, weights: NDArray[np.floating] | None = None
) -> GroupIds:
    """Merge clusters that `pairs` link while their mean distance is under `cut`, nearest first.

    The distance of two unit vectors is w1 * w2 * (1 - cosine). Its mean over all the pairs of two
    clusters follows from their sums alone, so no table of all pairs is needed.
    """
    weight = np.ones(len(vectors)) if weights is None else weights.astype(float)
    sums = vectors * weight[:, np.newaxis].astype(np.float32)
    size = np.ones(len(vectors), dtype=np.intp)
    adjacent: dict[int, set[int]] = {}
    for first, second in pairs.tolist():
        adjacent.setdefault(first, set()).add(second)
        adjacent.setdefault(second, set()).add(first)
    queue: list[tuple[float, int, int, int]] = []

    def offer(cluster: int, others: list[int]) -> None:
        totals = weight[cluster] * weight[others] - sums[others] @ sums[cluster]
        for other, distance in zip(others, totals / (size[cluster] * size[others]), strict=True):
            if distance < cut:
                heapq.heappush(queue, (distance, cluster, other, size[cluster] + size[other]))

    for cluster, others in adjacent.items():
        offer(cluster, [other for other in others if other > cluster])
    merges = []
    while queue:
        _, kept, gone, size_then = heapq.heappop(queue)
        if kept not in adjacent or gone not in adjacent or size[kept] + size[gone] != size_then:
            continue  # one of the two has merged since
        merges.append((kept, gone))
        for total in (sums, weight, size):
            total[kept] += total[gone]
        for other in adjacent.pop(gone):
            adjacent[other].discard(gone)
            if other != kept:
                adjacent[other].add(kept)
                adjacent[kept].add(other)
        offer(kept, list(adjacent[kept]))
    return linked(len(vectors), np.array(merges, dtype=np.intp).reshape(-1, 2))
