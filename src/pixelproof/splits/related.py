"""Related images, found from their descriptors alone: bursts, clips and repeat shots.

Distances are cosine distances between descriptors standardised over the set. Each function gives
nested clusterings, from the loosest to the tight repeats.
"""

import numpy as np
from scipy.sparse import coo_array

from pixelproof.splits.copies import Copies
from pixelproof.splits.linkage import average_linkage, joined, linked
from pixelproof.splits.neighbours import Neighbours, nearest
from pixelproof.stats.ids import GroupIds
from pixelproof.stats.vectors import Vectors, standardised, unit_rows

_NEIGHBOURS = 16
_REPEAT_LINK, _REPEAT_MEAN = 0.08, 0.15
_SCALE_RANK, _LARGEST_SCALE, _RELATED = 8, 0.6, 0.95
_FRAME_RANK, _FRAME_DISTANCE, _FRAME_LINK = 4, 0.25, 0.3
_TINY_REPEAT, _TINY_SURE, _TINY_APART = 0.02, 0.005, 0.4


def related_levels(vectors: Vectors, copies: Copies) -> list[GroupIds]:
    vectors = standardised(vectors)  # each step lets go of the last: they are large
    near = nearest(vectors, _NEIGHBOURS)
    repeats = joined(
        copies.likely,
        linked(len(vectors), near.pairs(near.distances < _REPEAT_LINK)),
        average_linkage(vectors, near.pairs(near.distances < _REPEAT_MEAN), _REPEAT_MEAN),
    )
    vectors = _sums(vectors, repeats)
    vectors = unit_rows(vectors)
    related = _related(vectors)[repeats]
    return [joined(related, _clips(near)), related, repeats]


def repeat_levels(pixels: Vectors, copies: Copies) -> list[GroupIds]:
    """For tiny images, where only near copies can be told from other examples of a class."""
    vectors = unit_rows(pixels - pixels.mean(axis=0))
    near = nearest(vectors, _NEIGHBOURS)
    # Simple shapes, such as the digit 1, crowd together: there a repeat must also stand apart.
    limit = np.clip(_TINY_APART * near.distance_to(_NEIGHBOURS), _TINY_SURE, _TINY_REPEAT)
    repeats = average_linkage(vectors, near.pairs(near.distances < limit[:, None]), _TINY_REPEAT)
    return [joined(copies.certain, repeats)]


def _sums(vectors: Vectors, clusters: GroupIds) -> Vectors:
    places = (clusters, np.arange(len(clusters)))
    return np.asarray(coo_array((np.ones(len(clusters), np.float32), places)).tocsr() @ vectors)


def _related(units: Vectors) -> GroupIds:
    """Repeats that are nearer to each other than is usual in their part of the set.

    No fixed distance works: in one set it would miss bursts, in another it would merge classes.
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
