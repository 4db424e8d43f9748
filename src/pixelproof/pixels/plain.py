"""Convolution written out, to learn from. `filters.convolve` gives the same numbers quickly."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pixelproof.errors import InputError
from pixelproof.pixels.arrays import Array, as_floats, as_numbers, require_image
from pixelproof.pixels.window import as_kernel, margins, output_shape, pad


@dataclass(frozen=True)
class Products:
    """The arithmetic behind one output pixel. A colour image adds a last axis of channels."""

    patch: Array  # (kh, kw): the pixels under the kernel, border included
    weights: Array  # (kh, kw): the kernel as it lies on them, so flipped for a convolution

    @property
    def terms(self) -> Array:
        terms: Array = np.einsum("ij...,ij->ij...", self.patch, self.weights)
        return terms

    @property
    def total(self) -> Array:
        total: Array = self.terms.sum(axis=(0, 1))
        return total


def plain_convolve(
    image: ArrayLike,
    kernel: ArrayLike,
    border: str = "zero",
    *,
    stride: int = 1,
    padding: int | None = None,
) -> Array:
    """Flip the kernel, slide it over the image, multiply and add. Returns float64.

    image:   (H, W) or (H, W, channels) real numbers.
    kernel:  (kh, kw) weights.
    border:  one of `BORDERS`: what lies beyond the edge.
    stride:  the step between the kernel's positions.
    padding: pixels added on each side; by default, enough to keep the size.
    """
    pixels = require_image(as_floats(image, "image"))
    weights = as_kernel(kernel)[::-1, ::-1]  # without this flip, it is correlation
    shape = output_shape(pixels.shape, weights.shape, border, stride=stride, padding=padding)
    padded = pad(pixels, margins(weights.shape, border, padding), border)

    output = np.zeros(shape + pixels.shape[2:])
    for row, column in np.ndindex(shape):
        output[row, column] = _products(weights, padded, row * stride, column * stride).total
    return output


def products_at(
    image: ArrayLike,
    kernel: ArrayLike,
    row: int,
    column: int,
    border: str = "zero",
    *,
    stride: int = 1,
    padding: int | None = None,
    flip: bool = True,
) -> Products:
    """The products behind output[row, column] of `convolve`; of `correlate` without `flip`.

    image:   (H, W) or (H, W, channels) real numbers.
    kernel:  (kh, kw) weights.
    row:     of the output, from 0.
    column:  of the output, from 0.
    border:  one of `BORDERS`: what lies beyond the edge.
    stride:  the step between the kernel's positions.
    padding: pixels added on each side; by default, enough to keep the size.
    flip:    flip the kernel, as convolution does.
    """
    pixels = require_image(as_numbers(image, "image"))
    weights = as_kernel(kernel)[::-1, ::-1] if flip else as_kernel(kernel)
    rows, columns = output_shape(
        pixels.shape, weights.shape, border, stride=stride, padding=padding
    )
    if not (0 <= row < rows and 0 <= column < columns):
        raise InputError(
            f"Row {row}, column {column} is outside the output. "
            f"Use rows 0..{rows - 1} and columns 0..{columns - 1}."
        )
    padded = pad(pixels, margins(weights.shape, border, padding), border)
    return _products(weights, padded, row * stride, column * stride)


def _products(weights: Array, padded: Array, top: int, left: int) -> Products:
    height, width = weights.shape
    return Products(padded[top : top + height, left : left + width].astype(np.float64), weights)
