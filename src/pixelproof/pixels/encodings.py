"""Colours encoded as bytes, as OpenCV and JPEG do it."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pixelproof.errors import InputError
from pixelproof.pixels.arrays import (
    Array,
    as_bytes,
    as_unit,
    in_bands,
    look_up,
    require_channels,
    require_count,
    require_image,
    to_bytes,
)
from pixelproof.pixels.spaces import SPACES, convert


@dataclass(frozen=True)
class Encoding:
    """byte = value x scale + offset, with the channels then put in `order`."""

    opencv_name: str
    layout: str
    scale: tuple[float, float, float] = (255, 255, 255)
    offset: tuple[float, float, float] = (0, 0, 0)
    order: tuple[int, int, int] = (0, 1, 2)  # each is a swap, so it undoes itself


ENCODINGS = {
    "rgb": Encoding("BGR", "B, G, R", order=(2, 1, 0)),
    "hsv": Encoding("HSV", "H/2, S, V", scale=(0.5, 255, 255)),
    "xyz": Encoding("XYZ", "X, Y, Z, gamma not undone"),
    "lab": Encoding("Lab", "2.55 L*, a*+128, b*+128", (2.55, 1, 1), (0, 128, 128)),
    "ycbcr": Encoding("YCrCb", "Y′, Cr, Cb", offset=(0, 128, 128), order=(0, 2, 1)),
}


def from_opencv(coded: ArrayLike, space: str) -> Array:
    """OpenCV's (..., 3) uint8 encoding of `space`, as floats in its real units and order.

    coded: bytes, in OpenCV's channel order.
    space: one of `ENCODINGS`.
    """
    encoding = look_up(ENCODINGS, space, "OpenCV byte encoding")
    array = require_channels(np.asarray(coded), "encoded colour")
    if array.dtype != np.uint8:
        raise InputError(f"The encoded colour is {array.dtype}. Give OpenCV's uint8 array.")
    real: Array = (array.take(encoding.order, axis=-1) - np.array(encoding.offset)) / encoding.scale
    if space == "xyz":
        return convert(convert(real, "xyz", "linear").clip(0, 1), "rgb", "xyz")
    return real


def byte_round_trip(image: ArrayLike, space: str) -> Array:
    """(..., 3) sRGB through OpenCV's 8-bit `space` and back, as uint8. See `measure_change`.

    image: (..., 3) sRGB, uint8 or floats in [0, 1].
    space: one of `ENCODINGS`.
    """
    name = look_up(ENCODINGS, space, "OpenCV byte encoding").opencv_name
    rgb = require_channels(as_bytes(image), "image")
    return _cvt_color(_cvt_color(rgb, f"RGB2{name}"), f"{name}2RGB")


def _cvt_color(pixels: Array, conversion: str) -> Array:
    import cv2

    rows = pixels if pixels.ndim == 3 else pixels.reshape(1, -1, 3)
    return cv2.cvtColor(rows, getattr(cv2, f"COLOR_{conversion}")).reshape(pixels.shape)


def subsample(image: ArrayLike, factor: int = 2, *, luma: bool = False) -> Array:
    """Keep one Cb and Cr for each `factor` x `factor` block; 2 is JPEG's 4:2:0.

    Returns floats in [0, 1].

    image:  (H, W, 3) sRGB, uint8 or floats in [0, 1].
    factor: the side of the block that shares one value.
    luma:   subsample Y′ instead of the chroma, for comparison.
    """
    import cv2

    factor = require_count(factor, "factor")
    ycbcr = convert(image, "rgb", "ycbcr")
    height, width = require_image(ycbcr[..., 0]).shape
    coarse_size = (-(-width // factor), -(-height // factor))
    for channel in [0] if luma else [1, 2]:
        coarse = cv2.resize(ycbcr[..., channel], coarse_size, interpolation=cv2.INTER_AREA)
        ycbcr[..., channel] = cv2.resize(coarse, (width, height), interpolation=cv2.INTER_LINEAR)
    return in_bands(lambda rows: convert(rows, "ycbcr", "rgb").clip(0, 1), ycbcr)


def encode_png(image: Array) -> bytes:
    """A PNG file's content, several times as fast as Pillow makes it and a little larger.

    image: uint8 grey, RGB or RGBA.
    """
    import cv2

    if image.ndim == 3:
        image = cv2.cvtColor(image, (cv2.COLOR_RGB2BGR, cv2.COLOR_RGBA2BGRA)[image.shape[2] == 4])
    # Rows resemble the one above, and in an enlarged picture they repeat it.
    settings = [cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_UP]
    return cv2.imencode(".png", image, settings)[1].tobytes()


@dataclass(frozen=True)
class PixelValues:
    """One colour in one space: its real values, and OpenCV's bytes where it has any."""

    values: list[float]
    opencv: list[int] | None


def read_pixel(rgb: ArrayLike) -> dict[str, PixelValues]:
    """One (3,) sRGB colour, uint8 or floats in [0, 1], in each of `SPACES`.

    rgb: its red, green and blue.
    """
    if np.shape(rgb) != (3,):
        raise InputError(f"The colour has shape {np.shape(rgb)}. Give one red, green and blue.")
    colour = as_unit(rgb, "colour").astype(np.float64)
    stored = {
        space: _cvt_color(to_bytes(colour), f"RGB2{encoding.opencv_name}").tolist()
        for space, encoding in ENCODINGS.items()
    }
    return {
        space: PixelValues(convert(colour, "rgb", space).tolist(), stored.get(space))
        for space in SPACES
    }


def parse_colour(text: str, name: str = "Colour") -> Array:
    """Read a typed colour as (3,) uint8.

    text: such as "200,120,40" or "#c87828".
    name: what a message calls the field.
    """
    text = text.strip()
    if re.fullmatch(r"#?[0-9a-fA-F]{6}", text):
        return np.array(list(bytes.fromhex(text.removeprefix("#"))), np.uint8)
    if re.fullmatch(r"\d{1,3}([,\s]+\d{1,3}){2}", text):
        values = [int(part) for part in re.findall(r"\d+", text)]
        if max(values) <= 255:
            return np.array(values, np.uint8)
    raise InputError(
        f"{name}: {text!r} is not a colour. Write R,G,B in 0..255 (200,120,40) or #c87828."
    )
