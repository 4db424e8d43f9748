"""Arrays with a row for each image: small ones in memory, and large ones on disk.

Code that goes through them a block at a time needs no more memory for more images.
"""

import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixelproof.folders import scratch_folder
from pixelproof.workers import stop_if_interrupted

MOST_IN_MEMORY = 64 * 2**20  # bytes, for one array
BLOCK_BYTES = 4 * 2**20

Index = int | slice | list[int] | NDArray[Any]


class DiskArray:
    """Rows in a file that has no name, so that it goes when the process does, however that ends.

    It is read and not mapped, so that what has been read does not count as the process's memory.
    """

    def __init__(self, count: int, row: np.dtype[Any]) -> None:
        self.shape, self.dtype, self._row = (count, *row.shape), row.base, row
        self._numbers = np.arange(count)
        self._file = tempfile.TemporaryFile(dir=scratch_folder())  # noqa: SIM115 (lasts with self)
        self._position = threading.Lock()
        weakref.finalize(self, self._file.close)

    def __len__(self) -> int:
        return self.shape[0]

    def __setitem__(self, index: Index, values: NDArray[Any]) -> None:
        self._transfer(index, np.ascontiguousarray(values, self.dtype), self._file.write)

    def __getitem__(self, index: Index) -> NDArray[Any]:
        values = np.zeros(self._numbers[index].shape, self._row)  # as rows are until written
        self._transfer(index, values, self._file.readinto)
        return values

    def _transfer(self, index: Index, values: NDArray[Any], move: Callable[[Any], object]) -> None:
        """Rows that follow each other go in one call."""
        rows, size = self._numbers[index].ravel(), self._row.itemsize
        raw = values.reshape(-1).view(np.uint8).reshape(len(rows), size)
        starts = np.flatnonzero(np.diff(rows, prepend=-2) != 1).tolist()
        with self._position:
            for start, end in pairwise([*starts, len(rows)]):
                self._file.seek(int(rows[start]) * size)
                move(raw[start:end])


Matrix = NDArray[Any] | DiskArray


def zeros(count: int, row: np.dtype[Any]) -> Matrix:
    return DiskArray(count, row) if count * row.itemsize > MOST_IN_MEMORY else np.zeros(count, row)


def row_type(matrix: Matrix) -> np.dtype[Any]:
    return np.dtype((matrix.dtype, matrix.shape[1:]))


def spans(count: int, row_bytes: int) -> Iterator[slice]:
    """Slices that cover so many rows, each with about a block's worth."""
    step = max(1, BLOCK_BYTES // max(row_bytes, 1))
    for start in range(0, max(count, 1), step):
        stop_if_interrupted()
        yield slice(start, start + step)


def blocks(
    matrix: Matrix, rows: NDArray[np.intp] | None = None
) -> Iterator[tuple[slice, NDArray[Any]]]:
    """All of its rows, or these, a few at a time. Each block comes with its place among them."""
    for span in spans(len(matrix if rows is None else rows), row_type(matrix).itemsize):
        yield span, matrix[span if rows is None else rows[span]]


def from_blocks(count: int, parts: Iterable[NDArray[Any]]) -> Matrix:
    """The parts, one below the other. They have `count` rows in all."""
    parts, start = iter(parts), 0
    whole = zeros(count, row_type(first := next(parts)))
    for part in chain([first], parts):
        whole[start : (start := start + len(part))] = part
    return whole


def mapped(
    function: Callable[[NDArray[Any]], NDArray[Any]],
    matrix: Matrix,
    rows: NDArray[np.intp] | None = None,
) -> Matrix:
    """`function(matrix[rows])`, for a function that treats each row by itself."""
    results = (function(block) for _, block in blocks(matrix, rows))
    return from_blocks(len(matrix if rows is None else rows), results)
