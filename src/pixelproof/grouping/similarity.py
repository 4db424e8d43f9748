"""Related images, found from their descriptors alone: bursts, clips and repeat shots.

Distances are cosine distances between descriptors standardised over the set.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array

from pixelproof.grouping.copies import Copies
from pixelproof.grouping.neighbours import Neighbours, nearest
from pixelproof.matrices import Matrix, blocks, mapped, row_type, zeros
from pixelproof.splits.linkage import Pairs, average_linkage, joined, linked
from pixelproof.stats.ids import GroupIds
from pixelproof.stats.vectors import mean_and_deviation, standardised, unit_rows

_NEIGHBOURS = 16
_SMALL_SET, _IN_SMALL_SETS = 2000, 32  # a heavily altered copy may be far down the list
_REPEAT_LINK, _REPEAT_MEAN = 0.08, 0.15
_SCALE_RANK, _LARGEST_SCALE, _RELATED = 8, 0.6, 0.95
_LARGEST_USUAL = 0.7  # in a small set, the eighth neighbour is of another kind altogether
_FRAME_RANK, _FRAME_DISTANCE, _FRAME_LINK = 4, 0.25, 0.3
_TINY_REPEAT, _TINY_SURE, _TINY_APART = 0.02, 0.005, 0.4


@dataclass(frozen=True, kw_only=True)
class Similarity:
    """What the descriptors of a set show."""

    descriptors: Matrix
    copies: GroupIds
    levels: list[GroupIds]  # nested clusterings, from the loosest to the tight repeats
    near: Neighbours
    pairs: Pairs  # of neighbours, the closest first
    relative_distances: NDArray[np.float32]  # of those, against the usual one around both images
    is_coarse: bool = False  # the descriptors tell only near copies, so there are no `pairs`

    def pairs_closer_than(self, relative_distance: float) -> Pairs:
        return self.pairs[self.relative_distances < relative_distance]

    def nearest_outside(self, clusters: GroupIds) -> Pairs:
        """Each image with its nearest neighbour from another cluster, if it has one."""
        is_outside = clusters[self.near.rows] != clusters[:, np.newaxis]
        return self.near.pairs(is_outside & (is_outside.cumsum(axis=1) == 1))

    def nearest_clusters(self, clusters: GroupIds) -> Pairs:
        """Each cluster with the one whose mean is nearest."""
        near = nearest(_directions(standardised(self.descriptors), clusters), 1)
        return near.pairs(np.ones(near.rows.shape, bool))


def similarity(descriptors: Matrix, copies: Copies) -> Similarity:
    vectors = standardised(descriptors)
    wide = nearest(vectors, _IN_SMALL_SETS if len(vectors) <= _SMALL_SET else _NEIGHBOURS)
    near = Neighbours(wide.rows[:, :_NEIGHBOURS], wide.distances[:, :_NEIGHBOURS])
    repeats = joined(
        copies.likely,
        linked(len(vectors), near.pairs(near.distances < _REPEAT_LINK)),
        average_linkage(vectors, near.pairs(near.distances < _REPEAT_MEAN), _REPEAT_MEAN),
    )
    related = _related(_directions(vectors, repeats))[repeats]
    pairs, relative_distances = _ranked_pairs(wide)
    return Similarity(
        descriptors=descriptors,
        copies=copies.certain,
        levels=[joined(related, _clips(near)), related, repeats],
        near=near,
        pairs=pairs,
        relative_distances=relative_distances,
    )


def coarse_similarity(pixels: Matrix, copies: Copies) -> Similarity:
    """For tiny images, where only near copies can be told from other examples of a kind."""
    mean = mean_and_deviation(pixels)[0]
    vectors = mapped(lambda block: unit_rows(block - mean), pixels)
    near = nearest(vectors, _NEIGHBOURS)
    # Simple shapes, such as the digit 1, crowd together: there a repeat must also stand apart.
    limit = np.clip(_TINY_APART * near.distance_to(_NEIGHBOURS), _TINY_SURE, _TINY_REPEAT)
    repeats = average_linkage(vectors, near.pairs(near.distances < limit[:, None]), _TINY_REPEAT)
    return Similarity(
        descriptors=pixels,
        copies=copies.certain,
        levels=[joined(copies.certain, repeats)],
        near=near,
        pairs=np.empty((0, 2), np.intp),
        relative_distances=np.empty(0, np.float32),
        is_coarse=True,
    )


def _ranked_pairs(near: Neighbours) -> tuple[Pairs, NDArray[np.float32]]:
    scale = np.clip(near.distance_to(_SCALE_RANK), 1e-6, _LARGEST_USUAL)
    pairs = np.sort(near.pairs(np.ones(near.rows.shape, bool)), axis=1)
    relative = near.distances.ravel() / np.sqrt(scale[pairs].prod(axis=1))
    once = np.unique(pairs @ [len(scale), 1], return_index=True)[1]
    order = once[np.argsort(relative[once], kind="stable")]
    return pairs[order], relative[order]


def _directions(vectors: Matrix, clusters: GroupIds) -> Matrix:
    """Each cluster's mean, as a unit vector."""
    sums = zeros(int(clusters.max()) + 1, row_type(vectors))
    for span, block in blocks(vectors):
        present, numbers = np.unique(clusters[span], return_inverse=True)
        ones = coo_array((np.ones(len(block), np.float32), (numbers, np.arange(len(block)))))
        sums[present] += ones.tocsr() @ block
    return mapped(unit_rows, sums)


def _related(units: Matrix) -> GroupIds:
    """Repeats that are nearer to each other than is usual in their part of the set.

    No fixed distance works: in one set it would miss bursts, in another it would merge strata.
    """
    near = nearest(units, _NEIGHBOURS)
    scale = np.clip(near.distance_to(_SCALE_RANK), 1e-6, _LARGEST_SCALE)
    pairs = near.pairs(near.distances < _LARGEST_SCALE)
    return average_linkage(units, pairs, _RELATED, weights=1 / np.sqrt(scale))


def _clips(near: Neighbours) -> GroupIds:
    """Chains of frames. A clip's ends may look unrelated, but each frame has several close by."""
    is_frame = near.distance_to(_FRAME_RANK) < _FRAME_DISTANCE
    links = is_frame[:, np.newaxis] & (near.distances < _FRAME_LINK)
    return linked(len(is_frame), near.pairs(links))
