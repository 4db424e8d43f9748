"""Where a run keeps the features of its images: small arrays in memory, and large ones on disk."""

import tempfile
import threading
import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixelproof.features.extractor import Extractor
from pixelproof.features.folders import scratch_folder
from pixelproof.stats.ids import Mask, Rows

MOST_IN_MEMORY = 256 * 2**20  # bytes, for one extractor


class DiskArray:
    """Rows in a file that has no name, so that it goes when the process does, however that ends."""

    def __init__(self, row: np.dtype[Any]) -> None:
        self._row = row
        self._file = tempfile.TemporaryFile(dir=scratch_folder())  # noqa: SIM115 (lasts with self)
        self._position = threading.Lock()
        weakref.finalize(self, self._file.close)

    def __setitem__(self, number: int, value: NDArray[Any]) -> None:
        with self._position:
            self._file.seek(number * self._row.itemsize)
            self._file.write(np.asarray(value, self._row.base).tobytes())

    def __getitem__(self, rows: Rows) -> NDArray[Any]:
        values = np.empty(len(rows), self._row)
        raw = values.reshape(-1).view(np.uint8).reshape(len(rows), self._row.itemsize)
        with self._position:
            for at, number in enumerate(rows.tolist()):
                self._file.seek(number * self._row.itemsize)
                self._file.readinto(raw[at])
        return values


class FeatureStore:
    """One row for each image and extractor, filled as images are embedded."""

    def __init__(self) -> None:
        self.count = 0  # of images; the set that owns the store gives it
        self._arrays: dict[str, NDArray[Any] | DiskArray] = {}
        self._filled: dict[str, Mask] = {}

    def has(self, extractor: Extractor) -> Mask:
        """Which images have their row."""
        if extractor.key not in self._filled:
            self._filled[extractor.key] = np.zeros(self.count, bool)
        return self._filled[extractor.key]

    def put(self, extractor: Extractor, number: int, value: NDArray[Any]) -> None:
        self._array(extractor)[number] = value
        self.has(extractor)[number] = True

    def get(self, extractor: Extractor, rows: Rows) -> NDArray[Any]:
        return self._array(extractor)[rows]

    def _array(self, extractor: Extractor) -> NDArray[Any] | DiskArray:
        if extractor.key not in self._arrays:
            is_large = self.count * extractor.row.itemsize > MOST_IN_MEMORY
            row = extractor.row
            self._arrays[extractor.key] = DiskArray(row) if is_large else np.zeros(self.count, row)
        return self._arrays[extractor.key]
