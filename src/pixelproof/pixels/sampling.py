"""Fewer pixels, with and without the blur that prevents aliasing."""

import numpy as np
from numpy.typing import ArrayLike

from pixelproof.pixels.arrays import Array, as_numbers, as_unit, require_count, require_image
from pixelproof.pixels.filters import correlate
from pixelproof.pixels.kernels import gaussian
from pixelproof.pixels.spaces import from_linear, to_linear


def sample(image: ArrayLike, step: int, *, prefilter: bool = True) -> Array:
    """Keep every `step`-th row and column of a grey or colour sRGB image; floats in [0, 1] out.

    The pre-filter is a Gaussian of σ = step / 2, in linear light as a lens would blur. Without
    it, detail finer than two samples comes back as false, coarser patterns.

    image:     (H, W) or (H, W, 3), uint8 or floats in [0, 1].
    step:      the distance between the pixels that are kept.
    prefilter: blur first, to prevent aliasing.
    """
    pixels = require_image(as_numbers(image, "image"))
    if require_count(step, "step") == 1 or not prefilter:
        return as_unit(pixels[::step, ::step])
    kernel = gaussian(min(step, max(pixels.shape)) / 2)
    return from_linear(correlate(to_linear(pixels), kernel, border="reflect", stride=step))


def shrink(image: Array, longest: int = 512) -> Array:
    """A copy for the screen, no longer than `longest` on either side; dtype and range are kept.

    image:   (H, W) or (H, W, channels).
    longest: the most pixels on a side. A smaller image is not enlarged.
    """
    import cv2

    height, width = require_image(image).shape[:2]
    scale = require_count(longest, "size") / max(height, width)
    if scale >= 1:
        return np.array(image)
    size = (max(1, round(width * scale)), max(1, round(height * scale)))
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)
