"""Any image to upright 8-bit sRGB."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pixelproof.data.images import depth
from pixelproof.data.images.opening import Picture, blaming, open_content, orientation_of
from pixelproof.data.images.options import DecodeOptions, as_value_range
from pixelproof.data.images.planes import Planes, upright
from pixelproof.data.images.profiles import to_srgb
from pixelproof.data.images.sizes import Size, sides
from pixelproof.data.images.video import MemoryClip, is_video, sample_frames
from pixelproof.data.storage.sources import Content, ImageSource, MemorySource, as_source

BACKGROUND = (128, 128, 128)  # under transparency; black and white drawings both show on it


def decode(
    source: ImageSource, decoding: DecodeOptions, at_least: int | None = None
) -> NDArray[np.uint8]:
    """Upright sRGB, H x W x 3; with `at_least`, perhaps reduced, but to no side below that.

    A video gives its middle frame. Raises UnreadableImage.
    """
    if is_video(source):
        (middle,) = sample_frames(source, decoding, 1)
        source = MemorySource(middle.pixels)
    with blaming(source):
        content = source.content()
        opened = open_content(content, decoding.channels, decoding.version)
        require_fitting_depth(content, opened, decoding)
        if isinstance(opened, Planes):
            return _render_planes(
                replace(opened, values=depth.to_8_bits(opened, decoding)), at_least
            )
        if at_least and isinstance(content, bytes):  # a caller's PIL image must stay as it is
            opened.image.draft(None, (at_least, at_least))
        return _render_picture(opened, at_least)


def decode_frames(
    source: ImageSource, decoding: DecodeOptions, at_least: int | None = None
) -> list[NDArray[np.uint8]]:
    """As `decode`, but every sampled frame of a clip. A still image is its one frame."""
    if is_video(source):
        sources = (MemorySource(frame.pixels) for frame in sample_frames(source, decoding))
    elif isinstance(source, MemoryClip):
        sources = (MemorySource(pixels) for pixels in source.frames)
    else:
        return [decode(source, decoding, at_least)]
    return [decode(each, decoding, at_least) for each in sources]


def decode_preview(
    source: ImageSource, decoding: DecodeOptions, at_least: int
) -> NDArray[np.uint8]:
    """As `decode`, but a video is a strip of frames from its start, its middle and its end."""
    if not is_video(source):
        return decode(source, decoding, at_least)
    sampled = sample_frames(source, decoding, 3)
    frames = [decode(MemorySource(frame.pixels), decoding, at_least) for frame in sampled]
    edge = max(1, frames[0].shape[1] // 40)
    framed = [np.pad(each, ((edge, edge), (edge, edge), (0, 0))) for each in frames]
    return np.hstack([each for each in framed if each.shape == framed[0].shape])


def read_image(
    path: str | Path | bytes | NDArray[Any] | Image.Image,
    value_range: Sequence[float] | Sequence[Sequence[float]] | None = None,
) -> NDArray[np.uint8]:
    """Read an image as upright sRGB, `uint8`, H x W x 3.

    `value_range` is `(low, high)`, or one such pair a channel: the values of an image deeper than
    8 bits that become 0 and 255. Without it, a deep grey or float image is stretched over its own
    range, which suits viewing but not comparing.
    """
    source = as_source(path)
    if value_range is not None:
        return decode(source, DecodeOptions(value_range=as_value_range(value_range)))
    with blaming(source):
        opened = open_content(source.content(), None)
        if isinstance(opened, Picture):
            return _render_picture(opened, None)
        values = depth.stretched(opened) if opened.deep else opened.values
        return _render_planes(replace(opened, values=values), None)


def resize(image: NDArray[np.uint8], size: Size) -> NDArray[np.uint8]:
    """The whole image at `size`: a crop could cut the evidence away."""
    return np.array(Image.fromarray(image).resize(sides(size)[::-1], Image.Resampling.BICUBIC))


def require_fitting_depth(
    content: Content, opened: Picture | Planes, decoding: DecodeOptions
) -> None:
    # An 8-bit array is what `read_image` gives and `model.onnx` takes: it counts as already read.
    if not isinstance(content, np.ndarray) and not (isinstance(opened, Planes) and opened.deep):
        depth.require_8_bits_fit(decoding)


def _render_picture(picture: Picture, at_least: int | None) -> NDArray[np.uint8]:
    image = picture.image
    image.load()  # first: it turns a TIFF upright, and finds EXIF at the end of a PNG
    if image.has_transparency_data:
        mode = "LA" if image.mode in ("1", "L", "LA", "La") else "RGBA"
    else:
        mode = {"1": "L", "L": "L", "CMYK": "CMYK"}.get(image.mode, "RGB")
    converted = image if image.mode == mode else image.convert(mode)
    pixels = _finish(converted, image.info.get("icc_profile"), at_least)
    return np.ascontiguousarray(upright(pixels, orientation_of(image)))


def _render_planes(planes: Planes, at_least: int | None) -> NDArray[np.uint8]:
    values = planes.values
    if values.shape[2] == 2:  # red and green, as microscopists show two channels
        values = np.dstack([values, np.zeros_like(values[..., 0])])
    if planes.opacity is not None:
        values = np.dstack([values, planes.opacity])
    image = Image.fromarray(values[..., 0] if values.shape[2] == 1 else values)
    return _finish(image, planes.profile, at_least)


def _finish(image: Image.Image, profile: bytes | None, at_least: int | None) -> NDArray[np.uint8]:
    """Reduce, then convert the few pixels that are left and lay them over the background."""
    if at_least and min(image.size) >= 2 * at_least:
        # By a power of two, as JPEG does, so that a photo reads alike in every format.
        image = image.reduce(1 << ((min(image.size) // at_least).bit_length() - 1))
    if image.mode not in ("LA", "RGBA"):
        return np.array(to_srgb(image, profile))
    colour = to_srgb(image.convert(image.mode.removesuffix("A")), profile)
    background = Image.new("RGB", image.size, BACKGROUND)
    return np.array(Image.composite(colour, background, image.getchannel("A")))
