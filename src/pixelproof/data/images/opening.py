"""A source's content to a picture or to planes, with the decoder that suits it."""

import importlib
import io
import logging
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
from PIL import ExifTags, Image, PngImagePlugin

from pixelproof.data.images.options import DECODER_VERSION
from pixelproof.data.images.planes import (
    TOO_MANY_PIXELS,
    Planes,
    channel_place,
    pick_channels,
    planes_of_array,
    require_size,
    split_likely_opacity,
    split_opacity,
    upright,
)
from pixelproof.data.limits import MAX_METADATA_BYTES, MAX_PIXELS
from pixelproof.data.storage.sources import (
    Content,
    ImageSource,
    Unreachable,
    UnreadableImage,
    require_format,
)

# Naming the decoder keeps Pillow's other formats out.
_DECODERS = {
    "JPEG": ("PIL.JpegImagePlugin", "JpegImageFile"),  # an MPO's first frame is a plain JPEG
    "PNG": ("PIL.PngImagePlugin", "PngImageFile"),
    "TIFF": ("PIL.TiffImagePlugin", "TiffImageFile"),
    "WebP": ("PIL.WebPImagePlugin", "WebPImageFile"),
    "AVIF": ("PIL.AvifImagePlugin", "AvifImageFile"),
    "HEIC": ("pi_heif", "HeifImageFile"),
    "BMP": ("PIL.BmpImagePlugin", "BmpImageFile"),
    "GIF": ("PIL.GifImagePlugin", "GifImageFile"),
    "PNM": ("PIL.PpmImagePlugin", "PpmImageFile"),
}
_PNG_BIT_DEPTH = 24  # the place of that byte in the file

# Editors write megabytes of XMP into one chunk. Pillow's limit on all chunks together still holds.
PngImagePlugin.MAX_TEXT_CHUNK = max(PngImagePlugin.MAX_TEXT_CHUNK, MAX_METADATA_BYTES)
# Its decoders apply this limit themselves, and by default it would refuse a large phone photo.
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)

# Unless the application listens, these would print remarks that name no file; we report faults.
for _library in ("imagecodecs", "tifffile"):
    logging.getLogger(_library).addHandler(logging.NullHandler())
warnings.filterwarnings("ignore", category=UserWarning, module="PIL.TiffImagePlugin", append=True)


@dataclass(frozen=True, kw_only=True)
class Picture:
    """An 8-bit image in Pillow's hands. A file's pixels are not yet decoded."""

    image: Image.Image
    format: str
    note: str | None = None

    @property
    def size(self) -> tuple[int, int]:
        """Width and height, once upright."""
        # Pillow turns a TIFF itself, and would decode a whole PNG to look for EXIF at its end.
        skip = self.format == "TIFF" or (self.format == "PNG" and "exif" not in self.image.info)
        width, height = self.image.size
        return (height, width) if not skip and orientation_of(self.image) > 4 else (width, height)


@contextmanager
def blaming(source: ImageSource) -> Iterator[None]:
    """Turn whatever a decoder raises into an UnreadableImage that names `source`."""
    try:
        yield
    except UnreadableImage as error:
        raise UnreadableImage(error.reason, source.name) from error.__cause__
    except (ImportError, Unreachable):
        raise
    except Exception as error:  # on damaged bytes, decoders raise nearly every type there is
        raise UnreadableImage(_reason(error), source.name) from error


def _reason(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "too large for the memory at hand"
    if isinstance(error, Image.DecompressionBombError | Image.DecompressionBombWarning):
        return TOO_MANY_PIXELS
    if "MAX_TEXT_" in str(error):
        return f"over the limit of {MAX_METADATA_BYTES // 2**20} MB of metadata"
    return "truncated or damaged"


def open_content(
    content: Content, channels: Sequence[str] | None, version: int = DECODER_VERSION
) -> Picture | Planes:
    """Open an image. Planes come back with at most three channels."""
    if isinstance(content, Mapping):
        return _join(content, channels, version)
    if isinstance(content, bytes):
        opened = _open_file(content, version, picking_channels=channels is not None)
    elif isinstance(content, Image.Image):
        opened = _sort_by_depth(content, "PIL image", None)
    else:
        opened = planes_of_array(content)
        if opened.values.shape[2] == 4 and channels is None:
            opened = split_likely_opacity(opened)
    if channels is None:
        return opened if isinstance(opened, Picture) else pick_channels(opened, None)
    return pick_channels(_as_planes(opened), channels)


def orientation_of(image: Image.Image) -> int:
    try:
        orientation = image.getexif().get(ExifTags.Base.Orientation)
    except (SyntaxError, ValueError):  # damaged EXIF does not spoil the pixels
        return 1
    return int(orientation) if orientation and orientation in range(1, 9) else 1


def _open_file(content: bytes, version: int, *, picking_channels: bool) -> Picture | Planes:
    kind = require_format(content, "the image")
    several = "first frame of an animation"
    if kind == "DICOM":
        from pixelproof.data.images import dicom

        return dicom.read_planes(content, version)
    if kind == "TIFF":
        from pixelproof.data.images import tiff

        planes = tiff.read_planes(content, picking_channels=picking_channels)
        if planes:
            return planes
    if kind in ("TIFF", "HEIC"):
        several = "first page of several"
    module, decoder = _DECODERS[kind]
    image = getattr(importlib.import_module(module), decoder)(io.BytesIO(content))
    require_size(*image.size)
    note = several if getattr(image, "is_animated", False) else None
    if kind == "PNG":
        if content[_PNG_BIT_DEPTH] == 16:
            return replace(_deep_png(content, image), note=note)
        _widen_transparent_grey(image, bits=content[_PNG_BIT_DEPTH])
    if kind == "PNM" and image.mode == "I":  # Pillow holds its 16 bits in 32
        image = image.convert("I;16")
    return _sort_by_depth(image, kind, note)


def _deep_png(content: bytes, header: Image.Image) -> Planes:
    import imagecodecs  # Pillow would drop the low byte of 16-bit colour

    orientation = orientation_of(header) if "exif" in header.info else 1
    values = np.atleast_3d(upright(imagecodecs.png_decode(content), orientation))
    planes = Planes(values=values, format="PNG", profile=header.info.get("icc_profile"))
    return split_opacity(planes) if values.shape[2] in (2, 4) else planes


def _widen_transparent_grey(image: Image.Image, bits: int) -> None:
    """Pillow widens 2-bit and 4-bit greys to 8 bits, but not the one that is transparent."""
    if image.mode == "L" and image.info.get("transparency", 256) < 2**bits:
        image.info["transparency"] *= 255 // (2**bits - 1)


def _sort_by_depth(image: Image.Image, kind: str, note: str | None) -> Picture | Planes:
    if 0 in image.size:
        raise UnreadableImage("no pixels")
    picture = Picture(image=image, format=kind, note=note)
    return _as_planes(picture) if image.mode.startswith(("I", "F")) else picture


def _as_planes(opened: Picture | Planes) -> Planes:
    """The stored values, with no colour management: picked channels are measurements."""
    if isinstance(opened, Planes):
        return opened
    image = opened.image
    image.load()
    if image.mode in ("1", "P", "PA", "CMYK", "YCbCr", "LAB", "HSV"):
        image = image.convert("L" if image.mode == "1" else "RGB")
    values = np.atleast_3d(upright(np.asarray(image), orientation_of(opened.image)))
    return Planes(values=values, format=opened.format, note=opened.note)


def _join(files: Mapping[str, ImageSource], channels: Sequence[str] | None, version: int) -> Planes:
    names = list(files)
    if channels is None and len(names) > 3:
        listed = ", ".join(names)
        raise UnreadableImage(f"{len(names)} channels ({listed}); pick up to three with --channels")
    picked = [names[channel_place(channel, names, len(names))] for channel in channels or names]
    parts = [_as_planes(open_content(files[name].content(), None, version)) for name in picked]
    if len({(part.size, part.deep) for part in parts}) > 1:
        raise UnreadableImage("its channel files differ in size or depth")
    # Microscopes export a channel tinted for display; the brightest component is the signal.
    values = np.stack([part.values[..., :3].max(axis=2) for part in parts], axis=-1)
    notes = ["joined from one file a channel", parts[0].note]
    note = "; ".join(filter(None, notes))
    return Planes(values=values, format=parts[0].format, bits=parts[0].bits, note=note)
