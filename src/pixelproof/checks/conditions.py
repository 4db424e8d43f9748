"""What a different day does to a picture. Each condition maps H x W x 3 uint8 sRGB to the same.

Light changes in linear RGB, with the camera's exposure and white balance left as they were.
"""

import io
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from pixelproof import pixels

Picture = NDArray[np.uint8]

EXPOSURE = 2.0  # one stop: a passing cloud, or one of two lamps
WARM_KELVIN, COOL_KELVIN = 4500, 10_000  # low sun and open shade, against noon's 6,500 K
BLUR_SHARE, LEAST_BLUR = 0.005, 0.6  # σ as a share of the longer side, and in pixels
JPEG_QUALITY, JPEG_SIDE = 30, 512
SHIFT_SHARE = 0.04


def relight(image: Picture, gains: ArrayLike) -> Picture:
    """Multiply the light by one gain, or by one for each of red, green and blue."""
    linear = pixels.to_linear(np.arange(256, dtype=np.uint8))
    table = pixels.to_bytes(pixels.from_linear(np.outer(np.broadcast_to(gains, 3), linear)))
    return np.dstack([table[channel].take(image[..., channel]) for channel in range(3)])


def blur(image: Picture) -> Picture:
    """A slight miss of focus."""
    kernel = pixels.gaussian(max(LEAST_BLUR, BLUR_SHARE * max(image.shape[:2])))
    blurred = pixels.convolve(pixels.to_linear(image), kernel, border="reflect")
    return pixels.to_bytes(pixels.from_linear(blurred))


def compress(image: Picture) -> Picture:
    """Heavy JPEG loss. A large photo shrinks first, or a model's own resizing would hide it."""
    stored = io.BytesIO()
    Image.fromarray(pixels.shrink(image, JPEG_SIDE)).save(stored, "JPEG", quality=JPEG_QUALITY)
    with Image.open(stored) as decoded:
        return np.array(decoded.resize((image.shape[1], image.shape[0])))


def shift(image: Picture) -> Picture:
    """Move down and right by at least a pixel, repeating the edge that is uncovered."""
    height, width = image.shape[:2]
    down, right = (max(1, round(SHIFT_SHARE * side)) for side in (height, width))
    return np.pad(image, ((down, 0), (right, 0), (0, 0)), mode="edge")[:height, :width].copy()


CONDITIONS: dict[str, Callable[[Picture], Picture]] = {
    "dimmer light": lambda image: relight(image, 1 / EXPOSURE),
    "brighter light": lambda image: relight(image, EXPOSURE),
    "warmer light": lambda image: relight(image, pixels.daylight_colour(WARM_KELVIN)),
    "cooler light": lambda image: relight(image, pixels.daylight_colour(COOL_KELVIN)),
    "blur": blur,
    "JPEG loss": compress,
    "a small shift": shift,
}

# For a report: how much of each was applied.
AMOUNTS = {
    "dimmer light": f"light ÷ {EXPOSURE:g}",
    "brighter light": f"light × {EXPOSURE:g}",
    "warmer light": f"daylight at {WARM_KELVIN:,} K instead of 6,500 K",
    "cooler light": f"daylight at {COOL_KELVIN:,} K instead of 6,500 K",
    "blur": f"Gaussian, σ = {BLUR_SHARE:.1%} of the longer side",
    "JPEG loss": f"quality {JPEG_QUALITY}, at no more than {JPEG_SIDE} pixels a side",
    "a small shift": f"{SHIFT_SHARE:.0%} down and to the right",
}
