"""Small copies of images, as `data:` addresses, within a budget of time and bytes."""

import base64
import io
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor

from pixelproof.data import UnreadableImage, decode_preview, is_video
from pixelproof.report.page.content import Exhibits
from pixelproof.tasks.page import Drawing
from pixelproof.workers import core_count

MOST_PICTURES = 600
_SMALL, _LARGE, _DRAWN = 128, 256, 560  # pixels along the longer side
_COARSE = 64  # up to here an image is kept without loss, and shown with square pixels
_POSITIVE, _NEGATIVE = ImageColor.getrgb("#E69F00"), ImageColor.getrgb("#0072B2")
_MOST_OPAQUE = 0.85


@dataclass(frozen=True)
class EmbeddedPicture:
    id: str
    width: int
    height: int
    address: str

    @property
    def coarse(self) -> bool:
        return max(self.width, self.height) <= _COARSE


def album(
    exhibits: Exhibits,
    drawings: Mapping[str, Drawing],
    *,
    large: Iterable[str],
    small: Iterable[str],
    most_bytes: int,
) -> dict[str, EmbeddedPicture]:
    """One picture a path. The earliest paths are served first, until the budget is spent."""
    if (sources := exhibits.sources) is None:
        return {}
    figures = (name for name, each in drawings.items() if name != each.path)
    sides = dict.fromkeys(figures, _DRAWN) | dict.fromkeys(large, _LARGE)
    sides |= {path: _SMALL for path in small if path not in sides}
    paths = list(sides)[:MOST_PICTURES]

    def shrink(number: int, name: str) -> EmbeddedPicture | None:
        path, side = drawings[name].path if name in drawings else name, sides[name]
        try:
            # Three quarters: the shorter side of an ordinary photo.
            image = Image.fromarray(decode_preview(sources[path], exhibits.decoding, side * 3 // 4))
            image.thumbnail((side * (2 if is_video(sources[path]) else 1), side))
            if name in drawings:
                image = Image.fromarray(drawings[name].draw(np.asarray(image)))
            elif path in exhibits.annotations:
                image = Image.fromarray(
                    exhibits.draw(np.asarray(image), exhibits.annotations[path])
                )
        except UnreadableImage:  # gone since it was read, which should not cost the run
            return None
        return EmbeddedPicture(f"p{number}", image.width, image.height, _address(image))

    pictures = {}
    with ThreadPoolExecutor(core_count()) as pool:
        for path, picture in zip(paths, pool.map(shrink, range(len(paths)), paths), strict=True):
            if picture and len(picture.address) <= most_bytes:
                most_bytes -= len(picture.address)
                pictures[path] = picture
    return pictures


def signed_map(values: NDArray[np.floating]) -> str:
    """(h, w) from -1 to 1, as orange above zero and blue below, fading to clear at zero."""
    colours = np.where(values[..., np.newaxis] > 0, _POSITIVE, _NEGATIVE)
    layers = np.dstack([colours, 255 * _MOST_OPAQUE * np.abs(values)])
    return _lossless(Image.fromarray(layers.astype(np.uint8)))


def filter_picture(weights: NDArray[np.float32]) -> str:
    """(channels, h, w) with zero as middle grey."""
    scaled = 127.5 + 127.5 * weights / (np.abs(weights).max() or 1)
    channels = np.broadcast_to(scaled, (3, *scaled.shape[1:]))
    return _lossless(Image.fromarray(channels.transpose(1, 2, 0).astype(np.uint8)))


def _lossless(image: Image.Image) -> str:
    image.thumbnail((_COARSE, _COARSE))
    return _address(image)


def _address(image: Image.Image) -> str:
    kind, stored = "png" if max(image.size) <= _COARSE else "jpeg", io.BytesIO()
    image.save(stored, kind)
    return f"data:image/{kind};base64,{base64.b64encode(stored.getvalue()).decode()}"
