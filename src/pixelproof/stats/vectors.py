"""Scaling rows of features."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixelproof.matrices import Matrix, blocks, mapped
from pixelproof.stats.ids import Rows

Vectors = NDArray[np.float32]  # (N, D)


def mean_and_deviation(vectors: Matrix, rows: Rows | None = None) -> tuple[Vectors, Vectors]:
    """Of each column, over all the rows or these."""
    count = len(vectors if rows is None else rows)
    total = sum(block.sum(axis=0, dtype=np.float64) for _, block in blocks(vectors, rows))
    mean = np.divide(total, count).astype(np.float32)
    centred = (block - mean for _, block in blocks(vectors, rows))
    squares = sum(np.einsum("nd,nd->d", each, each).astype(np.float64) for each in centred)
    return mean, np.sqrt(squares / count).astype(np.float32)


def scaling(vectors: Matrix, rows: Rows | None = None) -> tuple[Vectors, Vectors]:
    """Each column's mean, and its deviation, or 1 where it varies by no more than rounding."""
    mean, deviation = mean_and_deviation(vectors, rows)
    return mean, np.where(deviation > 1e-6 * (1 + np.abs(mean)), deviation, 1).astype(np.float32)


def unit_rows(vectors: NDArray[Any]) -> Vectors:
    lengths = np.sqrt(np.einsum("nd,nd->n", vectors, vectors)).clip(min=1e-12)
    return np.asarray(vectors / lengths[:, np.newaxis], dtype=np.float32)


def standardised(vectors: Matrix) -> Matrix:
    """Unit vectors in which every column counts alike, measured from the set's own mean."""
    mean, deviation = mean_and_deviation(vectors)
    scale = deviation + 1e-2 * deviation.mean() + 1e-12  # a flat column holds only rounding
    return mapped(lambda block: unit_rows((block - mean) / scale), vectors)
