"""The cheap pass over a set of images: what each one is, and the value range that they share."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pixelproof.data import depth
from pixelproof.data.decoding import decode, read_image, require_fitting_depth
from pixelproof.data.formats import ends_properly
from pixelproof.data.opening import Picture, blaming, open_content
from pixelproof.data.planes import Planes, channel_place
from pixelproof.data.reading import Reading
from pixelproof.data.sources import ChannelFiles, Content, ImageSource, UnreadableImage
from pixelproof.errors import InputError
from pixelproof.progress import track
from pixelproof.workers import Threads, Workers, core_count

_BATCH = 32
_MAX_THREADS = 4  # each may hold a whole stack


@dataclass(frozen=True, kw_only=True)
class Facts:
    digest: str  # hex SHA-256 of the content alone
    width: int  # once upright
    height: int
    format: str
    deep: bool  # more than 8 bits a channel
    note: str | None = None  # which part of the file was used, if not simply all of it


@dataclass(frozen=True, kw_only=True)
class Survey:
    facts: tuple[Facts | UnreadableImage, ...]  # one per source
    reading: Reading


@dataclass(frozen=True)
class _Look:
    facts: Facts | UnreadableImage
    extent: NDArray[np.float64] | None = None  # of a deep image
    full_scale: float | None = None


def survey(
    sources: Sequence[ImageSource], reading: Reading, workers: Workers | None = None
) -> Survey:
    """Hash and measure every image, and settle how the set is read.

    An ordinary 8-bit file is decoded only if it seems cut short, so `decode` may still find one
    damaged. A reading that an earlier survey settled, such as a run's, comes back unchanged.
    """
    is_settled = reading.depth is not None or reading.value_range is not None
    if not is_settled:
        reading = _with_channel_names(reading, sources)
    workers = workers or Threads(min(_MAX_THREADS, core_count()))
    found = workers.map(partial(_look_at_each, reading, is_settled), sources, _BATCH)
    looks = list(track(found, "Checking images", len(sources)))
    facts = tuple(look.facts for look in looks)
    return Survey(facts=facts, reading=reading if is_settled else _with_range(reading, looks))


def _look_at_each(
    reading: Reading, is_settled: bool, sources: Sequence[ImageSource]
) -> list[_Look]:
    return [_look_at(source, reading, is_settled) for source in sources]


def _look_at(source: ImageSource, reading: Reading, is_settled: bool) -> _Look:
    try:
        with blaming(source):
            content = source.content()
            opened = open_content(content, reading.channels)
            require_fitting_depth(content, opened, reading)
            facts = _facts(content, opened)
            if isinstance(opened, Picture):
                if isinstance(content, bytes) and not ends_properly(content):
                    decode(source, reading, at_least=1)
            elif opened.deep and is_settled:
                depth.require_fit(opened, reading)
            elif opened.deep:
                return _Look(facts, depth.extent(opened), opened.full_scale)
            return _Look(facts)
    except UnreadableImage as error:
        return _Look(UnreadableImage(error.reason, error.name))  # a traceback would hold the file


def _facts(content: Content, opened: Picture | Planes) -> Facts:
    width, height = opened.size
    return Facts(
        digest=_digest(content, opened),
        width=width,
        height=height,
        format=opened.format,
        deep=isinstance(opened, Planes) and opened.deep,
        note=opened.note,
    )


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


def _with_channel_names(reading: Reading, sources: Sequence[ImageSource]) -> Reading:
    """Pin the channels of joined files by name, so that a missing file shifts no other."""
    sets = Counter(tuple(each.channels) for each in sources if isinstance(each, ChannelFiles))
    if not sets:
        return reading
    names = max(sets, key=lambda names: (sets[names], len(names)))
    if reading.channels is None and len(names) > 3:
        raise InputError(
            f"The images have {len(names)} channels ({', '.join(names)}). "
            "Pick up to three with --channels."
        )
    places = [channel_place(each, names, len(names)) for each in reading.channels or names]
    return replace(reading, channels=tuple(names[place] for place in places))


def _with_range(reading: Reading, looks: Sequence[_Look]) -> Reading:
    extents = [look.extent for look in looks if look.extent is not None]
    if not extents:
        return replace(reading, depth="8-bit")
    value_range = depth.shared_range(extents)
    if not any(isinstance(look.facts, Facts) and not look.facts.deep for look in looks):
        return replace(reading, value_range=value_range, depth="deep")
    # A 16-bit export among 8-bit photos is on their scale already: stretching would set it apart.
    white = max(look.full_scale or 0 for look in looks)
    if depth.fills_its_type(float(np.min(value_range)), float(np.max(value_range)), white):
        value_range = ((0, white),)
    return replace(reading, value_range=value_range, depth="mixed")
