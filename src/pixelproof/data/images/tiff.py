"""TIFF files: which axes are channels, depth and time, and the planes that follow from that."""

import io
import math
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from pixelproof.data.images.planes import Planes, require_size, split_likely_opacity, upright
from pixelproof.data.limits import MAX_BYTES
from pixelproof.data.storage.sources import UnreadableImage

FIRST_PAGE = "first page of several"
_FIRST_TIME_POINT = "first frame of a time series"
_PROJECTION = "maximum projection of a z-stack"
_PAGES_AS_DEPTH = f"{_PROJECTION} (if its pages are channels, pick them with --channels)"
_PAGES_AS_CHANNELS = "pages read as channels"

_UNNAMED_AXES = "IQ"
_NARROW = 16  # pixels
_GREY = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
_PILLOW_COMPRESSIONS = (
    *(COMPRESSION.NONE, COMPRESSION.LZW, COMPRESSION.PACKBITS),
    *(COMPRESSION.DEFLATE, COMPRESSION.ADOBE_DEFLATE),
)


def read_planes(content: bytes, *, picking_channels: bool) -> Planes | None:
    """The image in a TIFF file, or None for an ordinary picture, which Pillow reads better."""
    with tifffile.TiffFile(io.BytesIO(content)) as file:
        _require_developed(file, content)
        series, axes = _layout(file)
        page = series[0].keyframe
        _require_whole(series, len(content))
        if _is_picture(page, axes, file.is_imagej, picking_channels):
            return None
        arrays = [each.asarray(maxworkers=1) for each in series]
        stored = np.stack(arrays) if len(arrays) > 1 else arrays[0]
        values, notes = _flatten(stored, axes, picking_channels)
        if len(file.series) > len(series):
            notes.append(FIRST_PAGE)
        planes = Planes(
            values=upright(_with_black_at_zero(values, page), page.tags.valueof("Orientation", 1)),
            format="TIFF",
            names=_channel_names(file, values.shape[2]),
            bits=page.bitspersample if values.dtype.kind == "u" else None,
            profile=page.iccprofile,
            note="; ".join(notes) or None,
        )
    has_alpha = _has_alpha(page) and values.shape[2] == page.samplesperpixel
    return split_likely_opacity(planes) if has_alpha and not picking_channels else planes


def _layout(file: tifffile.TiffFile) -> tuple[list[Any], str]:
    """The series that make up the first image, and its axes in tifffile's letters."""
    first, *others = file.series
    if first.kind != "shaped":  # only tifffile's own files need a second look
        return [first], first.axes
    alike = all((each.shape, each.dtype) == (first.shape, first.dtype) for each in others)
    if others and alike and first.axes == "YX":  # written one plane at a time
        return list(file.series), "IYX"
    # It stores H x W x C as H narrow pages, unless C is 3 or 4.
    if first.axes.endswith("QYX") and first.shape[-1] < min(*first.shape[-3:-1], _NARROW):
        return [first], first.axes.removesuffix("QYX") + "YXC"
    return [first], first.axes


def _require_developed(file: tifffile.TiffFile, content: bytes) -> None:
    # Raw files are TIFF inside, and would otherwise be read as their small preview.
    first = file.pages.first
    if first.is_dng or content[8:10] == b"CR" or (first.is_reduced and first.subifds):
        raise UnreadableImage("a camera raw file; export it as TIFF or JPEG")


def _require_whole(series: list[Any], length: int) -> None:
    first = series[0]
    page = first.keyframe
    require_size(page.imagewidth, page.imagelength)
    if len(series) * math.prod(first.shape) * first.dtype.itemsize > MAX_BYTES:
        raise UnreadableImage(f"over the limit of {MAX_BYTES / 1e9:g} GB once unpacked")
    ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))
    # tifffile would fill in the pages that a cut file has lost, or leave them out.
    if max(ends) > length or _points_past_end(first.parent) or any(p is None for p in first):
        raise UnreadableImage("truncated, or continued in another file")


def _points_past_end(file: Any) -> bool:
    """Whether the last page that could be found names a next one, which is lost."""
    file.filehandle.seek(file.pages.next_page_offset)
    offset = file.filehandle.read(file.tiff.offsetsize)
    order = "little" if file.byteorder == "<" else "big"
    return bool(int.from_bytes(offset, order) >= file.filehandle.size)  # type: ignore[arg-type]


def _is_picture(page: Any, axes: str, is_imagej: bool, picking_channels: bool) -> bool:
    is_stack = bool(set(axes) - set("YXS"))
    if page.photometric == PHOTOMETRIC.PALETTE and is_imagej:
        return not is_stack  # ImageJ's palette is a display setting over measured values
    if page.bitspersample < 8 or page.photometric not in (*_GREY, PHOTOMETRIC.RGB):
        return True
    colours = 3 if page.photometric == PHOTOMETRIC.RGB else 1
    return bool(
        page.dtype == np.uint8
        and page.compression in _PILLOW_COMPRESSIONS
        and page.samplesperpixel == colours + _has_alpha(page)
        and not (is_stack or picking_channels or page.parent.is_bigtiff)
    )


def _has_alpha(page: Any) -> bool:
    return tuple(page.extrasamples) in ((EXTRASAMPLE.ASSOCALPHA,), (EXTRASAMPLE.UNASSALPHA,))


def _flatten(
    values: NDArray[Any], axes: str, picking_channels: bool
) -> tuple[NDArray[Any], list[str]]:
    """Reduce any axes to H x W x C, and say what was done."""
    notes = []
    for place in reversed(range(len(axes))):  # from the end, so that earlier places stay valid
        if axes[place] in "YXCS":
            continue
        length = values.shape[place]
        note = _treatment(axes, place, length, picking_channels)
        if note in (_PROJECTION, _PAGES_AS_DEPTH):
            values = np.fmax.reduce(values, axis=place)
        elif note != _PAGES_AS_CHANNELS:
            values = values.take(0, axis=place)
        remaining = "C" if note == _PAGES_AS_CHANNELS else ""
        axes = axes[:place] + remaining + axes[place + 1 :]
        if length > 1:
            notes.append(note)
    values = np.moveaxis(values, (axes.index("Y"), axes.index("X")), (0, 1))
    return values.reshape(*values.shape[:2], -1), notes


def _treatment(axes: str, place: int, length: int, picking_channels: bool) -> str:
    if axes[place] == "Z":
        return _PROJECTION
    if axes[place] == "T":
        return _FIRST_TIME_POINT
    if axes[place] not in _UNNAMED_AXES or "S" in axes or length == 1:
        return FIRST_PAGE
    # The file does not say what its grey pages are. Up to three fit without losing any.
    if "C" not in axes and (length <= 3 or picking_channels):
        return _PAGES_AS_CHANNELS
    return _PAGES_AS_DEPTH


def _with_black_at_zero(values: NDArray[Any], page: Any) -> NDArray[Any]:
    if page.photometric == PHOTOMETRIC.MINISWHITE and values.dtype.kind == "u":
        return np.asarray(2**page.bitspersample - 1 - values)
    return values


def _channel_names(file: tifffile.TiffFile, count: int) -> tuple[str, ...]:
    if not file.ome_metadata:
        return ()
    channels = ElementTree.fromstring(file.ome_metadata).findall("{*}Image[1]/{*}Pixels/{*}Channel")
    names = tuple(channel.get("Name", "") for channel in channels)
    return names if len(names) == count and all(names) else ()
