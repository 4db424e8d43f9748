"""The cheap pass over a set of images: what each one is, and the value range that they share."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from io import BufferedReader
from typing import cast

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from pixelproof.data.images import depth
from pixelproof.data.images.decoding import decode, read_image, require_fitting_depth
from pixelproof.data.images.opening import Picture, blaming, open_content
from pixelproof.data.images.options import DecodeOptions
from pixelproof.data.images.planes import Planes, channel_place
from pixelproof.data.images.video import FRAMES, MemoryClip, deep_planes, is_video, video_size
from pixelproof.data.storage.formats import ends_properly
from pixelproof.data.storage.sources import (
    ChannelFiles,
    Content,
    ImageSource,
    MemorySource,
    StoredFile,
    UnreadableImage,
)
from pixelproof.errors import InputError
from pixelproof.progress import track
from pixelproof.workers import Threads, Workers, core_count

_BATCH = 32
_MAX_THREADS = 4  # each may hold a whole stack


@dataclass(frozen=True, kw_only=True)
class ImageInfo:
    digest: str  # hex SHA-256 of the content alone
    width: int  # once upright
    height: int
    format: str
    deep: bool  # more than 8 bits a channel
    note: str | None = None  # which part of the file was used, if not simply all of it
    taken: datetime | None = None  # by the camera's clock


@dataclass(frozen=True, kw_only=True)
class Survey:
    facts: tuple[ImageInfo | UnreadableImage, ...]  # one per source
    decoding: DecodeOptions


@dataclass(frozen=True)
class _Inspection:
    facts: ImageInfo | UnreadableImage
    extent: NDArray[np.float64] | None = None  # of a deep image
    full_scale: float = 0
    is_16_bit: bool = False  # unsigned, of which it may use fewer


def survey(
    sources: Sequence[ImageSource], decoding: DecodeOptions, workers: Workers | None = None
) -> Survey:
    """Hash and measure every image, and settle how the set is read.

    An ordinary 8-bit file is decoded only if it seems cut short, so `decode` may still find one
    damaged. A reading that an earlier survey settled, such as a run's, comes back unchanged.
    """
    is_settled = decoding.depth is not None or decoding.value_range is not None
    if not is_settled:
        decoding = _with_channel_names(decoding, sources)
    workers = workers or Threads(min(_MAX_THREADS, core_count()))
    found = workers.map(partial(_inspect_each, decoding, is_settled), sources, _BATCH)
    inspections = list(track(found, "Checking images", len(sources)))
    facts = tuple(each.facts for each in inspections)
    return Survey(
        facts=facts, decoding=decoding if is_settled else _with_range(decoding, inspections)
    )


def _inspect_each(
    decoding: DecodeOptions, is_settled: bool, sources: Sequence[ImageSource]
) -> list[_Inspection]:
    return [_inspect(source, decoding, is_settled) for source in sources]


def _inspect(source: ImageSource, decoding: DecodeOptions, is_settled: bool) -> _Inspection:
    try:
        with blaming(source):
            if is_video(source):
                return _inspect_video(source, decoding, is_settled)
            content = source.content()
            opened = open_content(content, decoding.channels, decoding.version)
            require_fitting_depth(content, opened, decoding)
            facts = _facts(content, opened)
            if isinstance(opened, Picture):
                if isinstance(content, bytes) and not ends_properly(content):
                    decode(source, decoding, at_least=1)
            elif opened.deep:
                return _inspect_deep(facts, opened, decoding, is_settled)
            return _Inspection(facts)
    except UnreadableImage as error:
        return _Inspection(
            UnreadableImage(error.reason, error.name)
        )  # a traceback would hold the file


def _inspect_video(file: StoredFile, decoding: DecodeOptions, is_settled: bool) -> _Inspection:
    width, height = video_size(file)
    planes = deep_planes(file) if decoding.version > 1 else None
    facts = ImageInfo(
        digest=content_digest(file, decoding),
        width=width,
        height=height,
        format="video",
        deep=planes is not None,
        note=f"a video, by {FRAMES} frames spread over it",
    )
    if planes is not None:
        return _inspect_deep(facts, planes, decoding, is_settled)
    if decoding.version > 1:
        depth.require_8_bits_fit(decoding)
    return _Inspection(facts)


def _inspect_deep(
    facts: ImageInfo, planes: Planes, decoding: DecodeOptions, is_settled: bool
) -> _Inspection:
    if is_settled:
        depth.require_fit(planes, decoding)
        return _Inspection(facts)
    return _Inspection(
        facts, depth.extent(planes), planes.full_scale, planes.values.dtype == np.uint16
    )


def _facts(content: Content, opened: Picture | Planes) -> ImageInfo:
    width, height = opened.size
    return ImageInfo(
        digest=_digest(content, opened),
        width=width,
        height=height,
        format=opened.format,
        deep=isinstance(opened, Planes) and opened.deep,
        note=opened.note,
        taken=_capture_time(opened.image) if isinstance(opened, Picture) else None,
    )


def _capture_time(image: Image.Image) -> datetime | None:
    if "exif" not in image.info:  # Pillow would decode a whole PNG to look for it
        return None
    try:
        stamp = image.getexif().get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal]
        return datetime.strptime(str(stamp)[:19], "%Y:%m:%d %H:%M:%S")
    except Exception:  # absent, unset or damaged EXIF does not spoil the pixels
        return None


def snapshot(source: ImageSource) -> ImageSource:
    """The image as it is now, which no later change to its file reaches. A video is too large."""
    if is_video(source) or isinstance(source, MemoryClip):
        return source
    with blaming(source):
        content = source.content()
    if isinstance(content, Mapping):
        return ChannelFiles(source.name, {name: snapshot(each) for name, each in content.items()})
    return MemorySource(content, source.name)


def content_digest(source: ImageSource, decoding: DecodeOptions) -> str:
    """What `survey` would give as its digest now."""
    with blaming(source):
        if is_video(source):
            with source.open() as stream:
                return hashlib.file_digest(cast(BufferedReader, stream), "sha256").hexdigest()
        content = source.content()
        if isinstance(content, bytes):
            return hashlib.sha256(content).hexdigest()
        return _digest(content, open_content(content, decoding.channels, decoding.version))


def _digest(content: Content, opened: Picture | Planes) -> str:
    if isinstance(content, bytes):
        return hashlib.sha256(content).hexdigest()
    if isinstance(opened, Picture):  # its palette, profile and orientation count as well
        values = read_image(opened.image)
    else:
        values = opened.values if isinstance(content, Mapping | Image.Image) else content
    digest = hashlib.sha256(f"{np.atleast_3d(values).shape} {values.dtype.str}".encode())
    digest.update(np.ascontiguousarray(values).data)
    return digest.hexdigest()


def _with_channel_names(decoding: DecodeOptions, sources: Sequence[ImageSource]) -> DecodeOptions:
    """Pin the channels of joined files by name, so that a missing file shifts no other."""
    sets = Counter(tuple(each.channels) for each in sources if isinstance(each, ChannelFiles))
    if not sets:
        return decoding
    names = max(sets, key=lambda names: (sets[names], len(names)))
    if decoding.channels is None and len(names) > 3:
        raise InputError(
            f"The images have {len(names)} channels ({', '.join(names)}). "
            "Pick up to three with --channels."
        )
    places = [channel_place(each, names, len(names)) for each in decoding.channels or names]
    return replace(decoding, channels=tuple(names[place] for place in places))


def _with_range(decoding: DecodeOptions, inspections: Sequence[_Inspection]) -> DecodeOptions:
    deep = [(each, each.extent) for each in inspections if each.extent is not None]
    if not deep:
        return replace(decoding, depth="8-bit")
    peaks = [(int(each.full_scale), extent.max()) for each, extent in deep if each.is_16_bit]
    common = depth.common_full_scale(peaks)
    decoding = replace(decoding, full_scale=common)
    value_range = depth.shared_range(
        [
            extent * (common / each.full_scale) if common and each.is_16_bit else extent
            for each, extent in deep
        ]
    )
    if not any(isinstance(each.facts, ImageInfo) and not each.facts.deep for each in inspections):
        return replace(decoding, value_range=value_range, depth="deep")
    # A 16-bit export among 8-bit photos is on their scale already: stretching would set it apart.
    white = max(each.full_scale for each in inspections)
    if depth.fills_its_type(float(np.min(value_range)), float(np.max(value_range)), white):
        value_range = ((0, white),)
    return replace(decoding, value_range=value_range, depth="mixed")
