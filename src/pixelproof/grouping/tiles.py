"""Tiles of one picture. Two that share only a corner cannot be aligned, but can be placed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pixelproof.stats.ids import Mask

_SLACK = 0.01  # how far a placement may be out, as a share of a tile's side
_LEAST_SHIFT = 0.1  # of a side


@dataclass(frozen=True)
class Alignment:
    first: int
    second: int
    transform: NDArray[np.float64]  # (3, 3), from the unit square of `first` to that of `second`

    @property
    def is_upright(self) -> bool:
        """Whether the edges of the two are parallel, as those of tiles are."""
        return bool(np.abs(self.transform[:2, :2]).min(axis=1).max() < 2 * _SLACK)

    @property
    def is_of_tiles(self) -> bool:
        """Whether they lie beside each other, and not one over the other."""
        shift = self.transform[:2] @ [0.5, 0.5, 1] - 0.5
        return self.is_upright and bool(np.abs(shift).max() > _LEAST_SHIFT)


def overlapping_tiles(alignments: Sequence[Alignment], test: Mask) -> list[tuple[int, int]]:
    """The pairs across the split that cover the same ground, once each mosaic is put together."""
    pairs = []
    for places in _mosaics(alignments):
        rows = np.array(list(places))
        corners = np.array([place[:2] @ [[0, 1], [0, 1], [1, 1]] for place in places.values()])
        low, high = corners.min(axis=2), corners.max(axis=2)  # (tiles, 2): x and y
        for at in np.flatnonzero(test[rows]):
            shared = np.minimum(high, high[at]) - np.maximum(low, low[at])
            touches = (shared > _SLACK * (high[at] - low[at])).all(axis=1)
            pairs += [(row, int(rows[at])) for row in rows[touches & ~test[rows]].tolist()]
    return pairs


def _mosaics(alignments: Sequence[Alignment]) -> Iterator[dict[int, NDArray[np.float64]]]:
    """For each set of linked tiles, the transform from each of them to its first."""
    links = defaultdict(list)
    for each in alignments:
        if each.is_upright:
            links[each.second].append((each.first, each.transform))
            links[each.first].append((each.second, np.linalg.inv(each.transform).astype(float)))
    while links:
        waiting = [next(iter(links))]
        places = {waiting[0]: np.eye(3)}
        for tile in waiting:  # breadth first, so that errors add up over few steps
            for other, transform in links.pop(tile):
                if other not in places:
                    places[other] = places[tile] @ transform
                    waiting.append(other)
        yield places
