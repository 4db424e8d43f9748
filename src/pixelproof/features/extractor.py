"""What every source of features has in common, and the plainest one."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from pixelproof.data import Size, sides


class Extractor(Protocol):
    @property
    def key(self) -> str:
        """Changes whenever the features would."""

    @property
    def size(self) -> Size:
        """What whole images are resized to, in pixels."""

    @property
    def row(self) -> np.dtype[Any]:
        """The type and shape of one image's features."""

    @property
    def batch(self) -> int:
        """How many images it works best on at once."""

    @property
    def is_cached(self) -> bool:
        """Whether its rows are worth keeping between runs."""

    def __call__(self, pixels: NDArray[np.uint8]) -> NDArray[Any]:
        """uint8 (N, height, width, 3) to N rows. Called from several threads at once."""


@dataclass(frozen=True)
class Thumbnail:
    """The resized image itself: uint8 (height, width, 3)."""

    size: Size

    @property
    def key(self) -> str:
        return f"thumbnail-{self.size}"

    @property
    def row(self) -> np.dtype[Any]:
        return np.dtype((np.uint8, (*sides(self.size), 3)))

    @property
    def batch(self) -> int:
        return cpu_batch(self.size)

    @property
    def is_cached(self) -> bool:
        return max(sides(self.size)) <= 128  # a larger picture is as quick to decode again

    def __call__(self, pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
        return pixels


def cpu_batch(size: Size) -> int:
    """Few enough images of `size` pixels that their activations stay in the processor's cache."""
    return int(np.clip(4 * 224**2 / np.prod(sides(size)), 1, 128))


THUMBNAIL = Thumbnail(32)  # kept for every image: it finds copies and shortcuts
