"""Kernels by name, or typed as rows of numbers."""

import math
from collections.abc import Callable

import numpy as np

from pixelproof.errors import InputError
from pixelproof.pixels.arrays import Array, look_up
from pixelproof.pixels.numerals import parse_matrix, parse_numbers

_LARGEST_SIDE = 2001
FIXED_KERNELS = {
    "sobel-x": "1 0 -1 / 2 0 -2 / 1 0 -1",  # convolved, positive where the right is brighter
    "sobel-y": "1 2 1 / 0 0 0 / -1 -2 -1",
    "laplacian": "0 -1 0 / -1 4 -1 / 0 -1 0",
    "sharpen": "0 -1 0 / -1 5 -1 / 0 -1 0",
    "identity": "0 0 0 / 0 1 0 / 0 0 0",
}


def gaussian(sigma: float = 1.0) -> Array:
    """A square Gaussian that reaches three σ each way and sums to 1.

    sigma: the standard deviation, in pixels.
    """
    if not 0.01 <= sigma <= _LARGEST_SIDE // 6:
        raise InputError(f"σ is {sigma:g}. Give 0.01 to {_LARGEST_SIDE // 6} pixels.")
    radius = math.ceil(3 * sigma)
    return _outer(np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2))


def box(size: float = 3) -> Array:
    """The mean of `size` x `size` pixels."""
    return _outer(np.ones(_side(size)))


def binomial(size: float = 5) -> Array:
    """A Gaussian in whole numbers: 5 gives outer(1 4 6 4 1) / 256."""
    order = _side(size) - 1
    return _outer(np.array([math.comb(order, k) / 2**order for k in range(order + 1)]))


def _side(size: float) -> int:
    if not 1 <= size <= _LARGEST_SIDE or size != int(size):
        raise InputError(f"The size is {size:g}. Give a whole number from 1 to {_LARGEST_SIDE}.")
    return int(size)


def _outer(weights: Array) -> Array:
    return np.outer(weights / weights.sum(), weights / weights.sum())


SIZED_KERNELS: dict[str, Callable[..., Array]] = {
    "gaussian": gaussian,
    "box": box,
    "binomial": binomial,
}
KERNEL_NAMES = (*FIXED_KERNELS, *SIZED_KERNELS)


def parse_kernel(text: str, name: str = "Kernel") -> Array:
    """Read a typed kernel as an (H, W) float64 array.

    text: a name ("sobel-x", "gaussian:2", "box:5"), or rows as for `parse_matrix`.
    name: what a message calls the field.
    """
    if not text.strip()[:1].isalpha():
        return parse_matrix(text, name)
    kind, _, size = text.strip().lower().partition(":")
    kind = "sobel-x" if kind == "sobel" else kind
    look_up(dict.fromkeys(KERNEL_NAMES), kind, "kernel")
    if kind in SIZED_KERNELS:
        return SIZED_KERNELS[kind](*(parse_numbers(size, f"The size of {kind}", 1) if size else ()))
    if size:
        raise InputError(f"The {kind} kernel is always 3 x 3. Leave out ':{size}'.")
    return parse_matrix(FIXED_KERNELS[kind])
