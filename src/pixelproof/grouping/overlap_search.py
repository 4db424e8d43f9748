"""Which pairs of neighbours overlap. The search lasts only as long as it keeps finding some."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet

from pixelproof.grouping.tiles import Alignment, overlapping_tiles
from pixelproof.progress import note
from pixelproof.splits.leaks import crosses
from pixelproof.splits.linkage import Pairs
from pixelproof.stats.ids import Mask

Pictures = Callable[[int], NDArray[np.uint8] | None]  # an image's RGB; None if it is gone

FIRST_TRIES = 8  # pairs in a row that may fail, in a set where none has overlapped yet
_TRIES_EARNED, _MOST_TRIES = 15, 200  # by each pair that overlaps; in all
_COST_OF_CLOSE = 0.1  # of a try: a close pair is likely enough to be worth more patience
_CONTROLS = 6
_PAIRS_AHEAD = 64  # whose keypoints are found together, once a set is known to have overlaps


def find_overlaps(pairs: Pairs, is_close: Mask, pictures: Pictures, test: Mask) -> Pairs:
    """Those of `pairs` that overlap, or with a `test` part, the overlaps that cross into it.

    Give the likeliest pairs first. A close pair with a picture that is gone cannot be cleared, so
    it counts.
    """
    search = _Search(pictures, len(test))
    wanted = crosses(pairs, test) if test.any() else np.ones(len(pairs), bool)
    search.try_pairs(pairs[wanted], is_close[wanted], _MOST_TRIES)
    found = list(search.found)
    if test.any():
        # A tile's neighbours on its own side may reach round the corner of a tile on the other.
        tiles = [[each.first, each.second] for each in search.alignments if each.is_of_tiles]
        beside = ~wanted & np.isin(pairs, tiles).any(axis=1)
        search.try_pairs(pairs[beside], is_close[beside], most_tries=len(pairs))
        found += overlapping_tiles(search.alignments, test)
    return np.array([] if search.is_one_design else found, dtype=np.intp).reshape(-1, 2)


class _Search:
    def __init__(self, pictures: Pictures, count: int) -> None:
        from pixelproof.grouping.keypoint_store import KeypointStore  # it imports OpenCV

        self._keypoints, self._connected = KeypointStore(pictures), DisjointSet(range(count))
        self.found: list[tuple[int, int]] = []
        self.alignments: list[Alignment] = []
        self.is_one_design = False

    def try_pairs(self, pairs: Pairs, is_close: Mask, most_tries: int) -> None:
        rows, connected = list(range(len(pairs))), self._connected

        def can_wait(row: int) -> bool:
            """An image that has a match seldom has another among its far neighbours."""
            return not is_close[row] and max(map(connected.subset_size, pairs[row].tolist())) > 1

        for may_wait in (True, False):
            failures, waiting = 0.0, []
            for at, row in enumerate(rows):
                (first, second), close = pairs[row].tolist(), bool(is_close[row])
                patience = min(FIRST_TRIES + _TRIES_EARNED * len(self.found), most_tries)
                if failures >= patience or self.is_one_design:
                    break
                if at % _PAIRS_AHEAD == 0 and len(self.found) > _CONTROLS:
                    ahead = rows[at : at + _PAIRS_AHEAD]
                    likely = [each for each in ahead if not (may_wait and can_wait(each))]
                    self._keypoints.prepare(pairs[likely].ravel().tolist())
                if connected.connected(first, second):
                    continue
                if may_wait and can_wait(row):
                    waiting.append(row)
                elif self._overlap(first, second, close):
                    self._add(first, second)
                    failures = 0
                else:
                    failures += _COST_OF_CLOSE if close else 1
            rows = waiting

    def _overlap(self, first: int, second: int, is_close: bool) -> bool:
        from pixelproof.grouping.overlap import align

        one, other = self._keypoints(first), self._keypoints(second)
        if one is None or other is None:
            return is_close
        transform = align(one, other, in_place=is_close)
        if transform is not None:
            self.alignments.append(Alignment(first, second, transform))
        return transform is not None

    def _add(self, first: int, second: int) -> None:
        self._connected.merge(first, second)
        self.found.append((first, second))
        if len(self.found) != _CONTROLS:
            return
        # Parts of one design overlap whichever two are taken, and that relates none of them.
        others = np.random.default_rng(0).integers(len(self._connected), size=_CONTROLS).tolist()
        controls = zip(self.found, others, strict=True)
        overlapping = sum(self._overlap(row, other, False) for (row, _), other in controls)
        self.is_one_design = 2 * overlapping > _CONTROLS
        if not self.is_one_design:
            note("Some images overlap. Looking for the others.")
