"""Kernels by name, or typed as rows of numbers."""

import math
import re
from collections.abc import Callable

import numpy as np

from pixelproof.errors import InputError
from pixelproof.pixels.arrays import Array, as_floats, look_up

_LARGEST_SIDE = 2001
FIXED_KERNELS = {
    "sobel-x": "1 0 -1 / 2 0 -2 / 1 0 -1",  # convolved, positive where the right is brighter
    "sobel-y": "1 2 1 / 0 0 0 / -1 -2 -1",
    "laplacian": "0 -1 0 / -1 4 -1 / 0 -1 0",
    "sharpen": "0 -1 0 / -1 5 -1 / 0 -1 0",
    "identity": "0 0 0 / 0 1 0 / 0 0 0",
}


def gaussian(sigma: float = 1.0) -> Array:
    """A square Gaussian that reaches three σ each way and sums to 1."""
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


def parse_kernel(text: str) -> Array:
    """A kernel from a name ("sobel-x", "gaussian:2", "box:5") or rows ("1 0 / 0 -1")."""
    if not text.strip()[:1].isalpha():
        return parse_matrix(text)
    name, _, size = text.strip().lower().partition(":")
    name = "sobel-x" if name == "sobel" else name
    look_up(dict.fromkeys(KERNEL_NAMES), name, "kernel")
    if name in SIZED_KERNELS:
        return SIZED_KERNELS[name](_number(size)) if size else SIZED_KERNELS[name]()
    if size:
        raise InputError(f"The {name} kernel is always 3 x 3. Leave out ':{size}'.")
    return parse_matrix(FIXED_KERNELS[name])


def parse_matrix(text: str) -> Array:
    """Rows of numbers, parted by "/", ";" or new lines.

    >>> parse_matrix("1 0 / 0 -1").tolist()
    [[1.0, 0.0], [0.0, -1.0]]
    """
    if re.search(r"(^|\s)-?\d+/\d+\s+-?\d+/\d+", text):
        raise InputError("'/' parts rows, so it cannot write a fraction. Use decimals: 0.25 0.5.")
    lines = re.split(r"[/;\n]", text.replace(",", " ").replace("−", "-"))
    rows = [[_number(word) for word in line.split()] for line in lines if line.strip()]
    return as_floats(rows, "matrix")


def _number(word: str) -> float:
    try:
        return float(word)
    except ValueError:
        raise InputError(
            f"{word!r} is not a number. Write rows like '1 0 -1 / 2 0 -2', or a size like box:5."
        ) from None
