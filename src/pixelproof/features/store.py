"""Where a run keeps the features of its images."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixelproof.features.extractor import Extractor
from pixelproof.matrices import Matrix, zeros
from pixelproof.stats.ids import Mask, Rows


class FeatureStore:
    """One row for each image and extractor, filled as images are embedded."""

    def __init__(self) -> None:
        self.count = 0  # of images; the set that owns the store gives it
        self._arrays: dict[str, Matrix] = {}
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

    def _array(self, extractor: Extractor) -> Matrix:
        if extractor.key not in self._arrays:
            self._arrays[extractor.key] = zeros(self.count, extractor.row)
        return self._arrays[extractor.key]
