"""Linear filters and the steps that follow them in a network.

An image is (H, W) or (H, W, channels) real numbers, and channels are filtered apart. Values keep
their scale: 0..255 in gives responses on that scale. Results are floats, so they can be negative
and never wrap: float32 from uint8 or float32, otherwise float64.
"""

from functools import reduce

import numpy as np
from numpy.typing import ArrayLike

from pixelproof.pixels.arrays import (
    Array,
    as_floats,
    as_numbers,
    float_type,
    in_bands,
    look_up,
    require_count,
    require_image,
)
from pixelproof.pixels.kernels import parse_kernel
from pixelproof.pixels.window import as_kernel, margins, output_shape, pad

_OPENCV_BORDERS = {"reflect": "REFLECT", "mirror": "REFLECT_101", "nearest": "REPLICATE"}
_DIRECT_TAPS = 49  # with more, OpenCV may switch to the Fourier transform


def convolve(
    image: ArrayLike,
    kernel: ArrayLike,
    border: str = "zero",
    *,
    stride: int = 1,
    padding: int | None = None,
) -> Array:
    """True convolution: `correlate` with the kernel turned through 180 degrees.

    image:   (H, W) or (H, W, channels) real numbers.
    kernel:  (kh, kw) weights.
    border:  one of `BORDERS`: what lies beyond the edge.
    stride:  the step between the kernel's positions.
    padding: pixels added on each side; by default, enough to keep the size.

    >>> convolve([[1, 2], [3, 4]], [[1, 0], [0, -1]], border="valid").tolist()
    [[3.0]]
    """
    return correlate(image, as_kernel(kernel)[::-1, ::-1], border, stride=stride, padding=padding)


def correlate(
    image: ArrayLike,
    kernel: ArrayLike,
    border: str = "zero",
    *,
    stride: int = 1,
    padding: int | None = None,
) -> Array:
    """Slide the (kh, kw) kernel as it is written, like `cv2.filter2D` and a network's layers.

    image:   (H, W) or (H, W, channels) real numbers.
    kernel:  (kh, kw) weights.
    border:  one of `BORDERS`: what lies beyond the edge.
    stride:  the step between the kernel's positions.
    padding: pixels added on each side; by default, enough to keep the size.

    >>> correlate([[1, 2], [3, 4]], [[1, 0], [0, -1]], border="valid").tolist()
    [[-3.0]]
    """
    pixels, weights = require_image(as_numbers(image, "image")), as_kernel(kernel)
    rows, columns = output_shape(
        pixels.shape, weights.shape, border, stride=stride, padding=padding
    )
    top, left = weights.shape[0] // 2, weights.shape[1] // 2
    if border == "wrap" or padding:  # OpenCV offers neither
        pixels = pad(pixels, margins(weights.shape, border, padding), border)
    elif border != "valid" and padding is None:
        top = left = 0
    return _same_size(pixels, weights, border)[top::stride, left::stride][:rows, :columns]


def _same_size(pixels: Array, weights: Array, border: str) -> Array:
    import cv2

    precision = float_type(pixels)
    if pixels.dtype != np.uint8:  # OpenCV widens bytes as it goes, which saves a copy
        pixels = pixels.astype(precision, copy=False)
        if weights.size > _DIRECT_TAPS:  # one NaN would spread over the whole transform
            as_floats(pixels, "image")
    depth = cv2.CV_32F if precision is np.float32 else cv2.CV_64F
    edge = getattr(cv2, "BORDER_" + _OPENCV_BORDERS.get(border, "CONSTANT"))
    if weights.size > _DIRECT_TAPS and (factors := _separate(weights)):
        result = cv2.sepFilter2D(pixels, depth, *factors, borderType=edge)
    else:
        result = cv2.filter2D(pixels, depth, weights.astype(precision), borderType=edge)
    return result.reshape(pixels.shape)


def _separate(weights: Array) -> tuple[Array, Array] | None:
    """A row and a column whose outer product is the kernel: 2k steps a pixel instead of k²."""
    i, j = np.unravel_index(np.abs(weights).argmax(), weights.shape)
    peak = weights[i, j] or 1.0
    row, column = weights[i] / peak, weights[:, j].copy()
    is_exact = np.abs(np.outer(column, row) - weights).max() <= 1e-14 * abs(peak)
    return (row, column) if is_exact else None


def gradient_magnitude(image: ArrayLike, border: str = "nearest") -> Array:
    """Edge strength in any direction: the length of the two Sobel responses.

    image:  (H, W) or (H, W, channels) real numbers.
    border: one of `BORDERS`: what lies beyond the edge.
    """
    across, down = (convolve(image, parse_kernel(name), border) for name in ("sobel-x", "sobel-y"))
    magnitude: Array = np.hypot(across, down, out=across)
    return magnitude


def relu(values: ArrayLike) -> Array:
    """max(value, 0), for any shape.

    values: real numbers.
    """
    positive: Array = np.maximum(as_floats(values, "image"), 0)
    return positive


def pool(image: ArrayLike, size: int = 2, mode: str = "max", *, stride: int | None = None) -> Array:
    """The "max" or "average" of each `size` x `size` block. Leftover rows and columns are dropped.

    image:  (H, W) or (H, W, channels) real numbers.
    size:   the side of a block.
    mode:   "max" or "average".
    stride: the step between blocks; by default, `size`.

    >>> pool([[1, 2], [3, 4]], mode="average").tolist()
    [[2.5]]
    """
    combine = look_up({"max": np.maximum, "average": np.add}, mode, "pooling")
    pixels, size = require_image(as_floats(image, "image")), require_count(size, "pool size")
    step = size if stride is None else stride
    rows, columns = output_shape(pixels.shape, (size, size), "valid", stride=step)
    down = reduce(combine, (pixels[offset::step][:rows] for offset in range(size)))
    pooled: Array = reduce(combine, (down[:, offset::step][:, :columns] for offset in range(size)))
    return pooled / size**2 if mode == "average" else pooled.copy()


def centre_on_grey(response: ArrayLike, limit: float | None = None) -> Array:
    """Signed values as an image in [0, 1]: -limit is black, zero is mid-grey and +limit white.

    response: real numbers of any shape.
    limit:    the value that becomes white; by default, `response_limit(response)`.
    """
    values = as_floats(response, "response")
    span = 2 * (limit or response_limit(values))
    return in_bands(lambda rows: (0.5 + rows / span).clip(0, 1), values)


def response_limit(response: Array) -> float:
    """Where to end a colour scale, so that a few strong edges do not wash out the rest.

    response: signed values. The result is the 99.5th percentile of their magnitudes.
    """
    strength = np.abs(response)
    return float(np.percentile(strength, 99.5, overwrite_input=True) or strength.max() or 1)
