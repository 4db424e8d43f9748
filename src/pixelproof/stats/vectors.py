"""Scaling rows of features."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]  # (N, D)

_BLOCK = 4096  # rows; at 100,000 images, a whole copy is most of a gigabyte


def mean_and_deviation(vectors: NDArray[Any]) -> tuple[Vectors, Vectors]:
    """Of each column."""
    mean = vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
    blocks = (vectors[start : start + _BLOCK] - mean for start in range(0, len(vectors), _BLOCK))
    squares = np.sum([np.einsum("nd,nd->d", each, each) for each in blocks], axis=0)
    return mean, np.sqrt(squares / len(vectors)).astype(np.float32)


def scaling(vectors: NDArray[Any]) -> tuple[Vectors, Vectors]:
    """Each column's mean, and its deviation, or 1 where it varies by no more than rounding."""
    mean, deviation = mean_and_deviation(vectors)
    return mean, np.where(deviation > 1e-6 * (1 + np.abs(mean)), deviation, 1).astype(np.float32)


def unit_rows(vectors: NDArray[Any]) -> Vectors:
    return np.asarray(vectors / _lengths(vectors), dtype=np.float32)


def standardised(vectors: NDArray[Any]) -> Vectors:
    """Unit vectors in which every column counts alike, measured from the set's own mean."""
    mean, deviation = mean_and_deviation(vectors)
    result: Vectors = np.subtract(vectors, mean, dtype=np.float32)
    result /= deviation + 1e-2 * deviation.mean() + 1e-12  # a flat column holds only rounding
    result /= _lengths(result)
    return result


def _lengths(vectors: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.sqrt(np.einsum("nd,nd->n", vectors, vectors)).clip(min=1e-12)[:, None])
