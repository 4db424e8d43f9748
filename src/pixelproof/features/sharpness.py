"""One number for how sharp an image is, which `drift` compares with the training images'."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pixelproof.data import Size, sides
from pixelproof.features.extractor import Extractor, Thumbnail

_LEAST_SIDE = 128  # pixels; at fewer, a slight blur of a photo does not show


@dataclass(frozen=True)
class Sharpness:
    """The size of the second differences between pixels, against that of the first.

    Blur takes more from the second. Brightness and contrast change both alike.
    """

    size: Size
    batch: int = 1
    key = "sharpness"
    row = np.dtype((np.float32, (1,)))
    is_cached = True

    def __call__(self, pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
        grey = pixels @ np.ones(3, np.float32)  # (N, height, width)
        first, second = np.full((2, len(grey)), 1e-6, np.float32)
        for axis in (1, 2):
            steps = np.diff(grey, axis=axis)
            first += np.square(steps).mean(axis=(1, 2))
            second += np.square(np.diff(steps, axis=axis)).mean(axis=(1, 2))
        return np.asarray(np.sqrt(second / first)[:, np.newaxis])


def sharpness_beside(extractors: Sequence[Extractor], image_side: int) -> Sharpness:
    """It takes the largest picture that these are given, so it costs no decoding or resizing."""
    least = Thumbnail(min(image_side, _LEAST_SIDE))
    largest = max([*extractors, least], key=lambda each: (sides(each.size), each.batch))
    return Sharpness(largest.size, largest.batch)
