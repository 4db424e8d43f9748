"""Which pairs of neighbours overlap. The search lasts only as long as it keeps finding some."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet

from pixelproof.progress import note
from pixelproof.splits.linkage import Pairs
from pixelproof.stats.ids import Mask

Pictures = Callable[[int], NDArray[np.uint8] | None]  # an image's RGB; None if it is gone

FIRST_TRIES = 8  # pairs in a row that may fail, in a set where none has overlapped yet
_TRIES_EARNED, _MOST_TRIES = 15, 200  # by each pair that overlaps; in all
_COST_OF_CLOSE = 0.1  # of a try: a close pair is likely enough to be worth more patience
_CONTROLS = 6
_VIEWS_KEPT = 2048


def find_overlaps(pairs: Pairs, is_close: Mask, pictures: Pictures, count: int) -> Pairs:
    """Those of `pairs` that overlap. Give the likeliest first.

    A close pair with a picture that is gone cannot be cleared, so it counts. `count` is the
    number of images in the set.
    """
    from pixelproof.grouping.overlap import View, overlap

    @lru_cache(_VIEWS_KEPT)
    def view(row: int) -> View | None:
        return None if (pixels := pictures(row)) is None else View.of(pixels)

    def overlaps(first: int, second: int, is_close: bool) -> bool:
        if (one := view(first)) is None or (other := view(second)) is None:
            return is_close
        return overlap(one, other, in_place=is_close)

    found: list[tuple[int, int]] = []
    connected, rows = DisjointSet(range(count)), list(range(len(pairs)))
    # An image that has a match seldom has another among its far neighbours, so those pairs wait.
    for may_wait in (True, False):
        failures, waiting = 0.0, []
        for row in rows:
            (first, second), close = pairs[row].tolist(), bool(is_close[row])
            if failures >= min(FIRST_TRIES + _TRIES_EARNED * len(found), _MOST_TRIES):
                break
            if connected.connected(first, second):
                continue
            if may_wait and not close and max(map(connected.subset_size, (first, second))) > 1:
                waiting.append(row)
            elif not overlaps(first, second, close):
                failures += _COST_OF_CLOSE if close else 1
            else:
                connected.merge(first, second)
                found.append((first, second))
                failures = 0
                if len(found) == _CONTROLS:
                    if _any_two_overlap(found, overlaps, count):
                        return pairs[:0]
                    note("Some images overlap. Looking for the others.")
        rows = waiting
    return np.array(found, dtype=np.intp).reshape(-1, 2)


def _any_two_overlap(
    found: Sequence[tuple[int, int]], overlaps: Callable[[int, int, bool], bool], count: int
) -> bool:
    """Parts of one design overlap whichever two are taken, and that relates none of them."""
    others = np.random.default_rng(0).integers(count, size=len(found)).tolist()
    controls = [overlaps(row, other, False) for (row, _), other in zip(found, others, strict=True)]
    return 2 * sum(controls) > len(controls)
