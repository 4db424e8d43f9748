"""Where a kernel sits on an image: borders, padding and output size."""

import numpy as np
from numpy.typing import ArrayLike

from pixelproof.errors import InputError
from pixelproof.pixels.arrays import Array, as_floats, look_up, require_count

# Our names, which are SciPy's, and np.pad's. The row is a b c d.
BORDERS = {
    "zero": "constant",  # 0 0 | a b c d | 0 0
    "reflect": "symmetric",  # b a | a b c d | d c
    "mirror": "reflect",  # c b | a b c d | c b, the default of OpenCV
    "nearest": "edge",  # a a | a b c d | d d
    "wrap": "wrap",  # c d | a b c d | a b
    "valid": "constant",  # nothing is added
}

_MOST_PADDED_PIXELS = 25_000_000  # a large image may instead grow to four times its area

Margins = list[tuple[int, int]]  # (above, below), (left, right)


def as_kernel(kernel: ArrayLike) -> Array:
    weights = as_floats(kernel, "kernel").astype(np.float64)
    if weights.ndim != 2:
        raise InputError(
            f"The kernel has shape {weights.shape}. Give rows and columns: [[1, 0, -1]] is one row."
        )
    return weights


def margins(kernel_shape: tuple[int, ...], border: str, padding: int | None = None) -> Margins:
    """Pixels added on each side. With no `padding`, enough to keep the size; none for "valid".

    An even kernel has no middle; its extra pixel goes above and to the left, as in OpenCV.

    kernel_shape: the kernel's rows and columns.
    border:       one of `BORDERS`: what lies beyond the edge.
    padding:      pixels added on each side; by default, enough to keep the size.
    """
    look_up(BORDERS, border, "border")
    if border == "valid" and padding:
        raise InputError("The valid border adds no padding. Drop the padding, or use border zero.")
    if border == "valid" or padding is not None:
        width = require_count(padding or 0, "padding", 0)
        return [(width, width)] * 2
    return [(side // 2, (side - 1) // 2) for side in kernel_shape]


def output_shape(
    image_shape: tuple[int, ...],
    kernel_shape: tuple[int, ...],
    border: str = "zero",
    *,
    stride: int = 1,
    padding: int | None = None,
) -> tuple[int, int]:
    """Rows and columns of a filter's output: floor((W + 2P - K) / S) + 1 on each axis.

    image_shape:  the image's rows and columns; any channels are ignored.
    kernel_shape: the kernel's rows and columns.
    border:       one of `BORDERS`: what lies beyond the edge.
    stride:       the step between the kernel's positions.
    padding:      pixels added on each side; by default, enough to keep the size.

    >>> output_shape((64, 64), (5, 5), stride=2, padding=0)
    (30, 30)
    """
    require_count(stride, "stride")
    vertical, horizontal = margins(kernel_shape, border, padding)
    height, width = image_shape[0] + sum(vertical), image_shape[1] + sum(horizontal)
    most = max(_MOST_PADDED_PIXELS, 4 * image_shape[0] * image_shape[1])
    if padding and height * width > most:
        raise InputError(
            f"Padding {padding:,} makes the image {height:,} x {width:,}, which is over the limit "
            f"of {most:,} pixels. Padding {max(kernel_shape) - 1} already lets the kernel reach "
            "every pixel in every position."
        )
    if kernel_shape[0] > height or kernel_shape[1] > width:
        raise InputError(
            f"A {kernel_shape[0]} x {kernel_shape[1]} window does not fit in {height} x {width} "
            "pixels. Use a smaller one, or pad the image."
        )
    return (height - kernel_shape[0]) // stride + 1, (width - kernel_shape[1]) // stride + 1


def pad(image: Array, widths: Margins, border: str) -> Array:
    """Extend the first axes of `image` by `widths`, in the manner of `border`."""
    untouched = [(0, 0)] * (image.ndim - len(widths))
    padded: Array = np.pad(image, widths + untouched, mode=BORDERS[border])  # type: ignore[call-overload]
    return padded
