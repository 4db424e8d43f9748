"""Each image's keypoints, found once. They take about 80 kB, so most of them wait on disk."""

import os
import pickle
import tempfile
import weakref
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import IO

import numpy as np
from numpy.typing import NDArray

from pixelproof.folders import scratch_folder
from pixelproof.grouping.overlap import Keypoints
from pixelproof.workers import in_parallel

_IN_MEMORY, _MOST = 1000, 50_000  # images; those of any more are found whenever they are wanted


class KeypointStore:
    def __init__(self, pictures: Callable[[int], NDArray[np.uint8] | None]) -> None:
        self._pictures = pictures
        self._kept: dict[int, Keypoints | int | None] = {}  # a number is a place in the file

    def __call__(self, row: int) -> Keypoints | None:
        """None if the image is gone."""
        if row not in self._kept:
            found = self._find(row)
            self._keep(row, found)
            return found
        kept = self._kept[row]
        if not isinstance(kept, int):
            return kept
        self._file.seek(kept)
        loaded: Keypoints = pickle.load(self._file)
        return loaded

    def prepare(self, rows: Iterable[int]) -> None:
        """Find those that will soon be wanted, on every core."""
        lacking = {row for row in rows if row not in self._kept and len(self._kept) < _MOST}
        for row, found in zip(lacking, in_parallel(self._find, lacking), strict=True):
            self._keep(row, found)

    def _find(self, row: int) -> Keypoints | None:
        pixels = self._pictures(row)
        return None if pixels is None else Keypoints.of(pixels)

    def _keep(self, row: int, found: Keypoints | None) -> None:
        if found is None or len(self._kept) < _IN_MEMORY:
            self._kept[row] = found
        elif len(self._kept) < _MOST:
            self._kept[row] = self._file.seek(0, os.SEEK_END)
            pickle.dump(found, self._file)

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile(dir=scratch_folder())  # noqa: SIM115 (lasts with self)
        weakref.finalize(self, file.close)
        return file
