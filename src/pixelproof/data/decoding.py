"""Any image to upright 8-bit sRGB."""

import io
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from pixelproof.data.reading import Reading, ValueRange
from pixelproof.data.sources import Content, ImageSource, UnreadableImage, as_source


def opened(content: Content) -> Image.Image:
    if isinstance(content, bytes):
        return Image.open(io.BytesIO(content))
    return Image.fromarray(content) if isinstance(content, np.ndarray) else content


def decode(source: ImageSource, reading: Reading, at_least: int | None = None) -> NDArray[np.uint8]:
    """Upright sRGB, H x W x 3; with `at_least`, perhaps reduced, but to no side below that."""
    try:
        image = opened(source.content())
        if at_least:
            image.draft(None, (at_least, at_least))
        return np.asarray(ImageOps.exif_transpose(image).convert("RGB"))
    except OSError as error:
        raise UnreadableImage("damaged, or not an image", source.name) from error


def resize(image: NDArray[np.uint8], size: int) -> NDArray[np.uint8]:
    """The whole image as `size` x `size`: a crop could cut the evidence away."""
    return np.asarray(Image.fromarray(image).resize((size, size), Image.Resampling.BICUBIC))


def read_image(path: str | Path, value_range: ValueRange | None = None) -> NDArray[np.uint8]:
    return decode(as_source(path), Reading(value_range=value_range))
