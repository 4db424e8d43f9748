"""Images deeper than 8 bits: finding their value range, and mapping it to 0..255."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixelproof.data.images.options import DecodeOptions, ValueRange
from pixelproof.data.images.planes import Planes
from pixelproof.data.storage.sources import UnreadableImage

_SAMPLE_PIXELS = 100_000
_FAR_SPANS = 3  # an image this many typical ranges beyond the others does not widen the range
_OTHER_SCALE = 8  # a 12-bit image saved at 16 bits is 16 times too bright


def extent(planes: Planes) -> NDArray[np.float64]:
    """The lowest and highest value of each channel, C x 2, leaving out hot and dead pixels."""
    return np.array([_plane_extent(plane) for plane in np.moveaxis(planes.values, -1, 0)])


def _plane_extent(plane: NDArray[Any]) -> tuple[float, float]:
    finite = np.isfinite(plane)
    if not finite.any():
        raise UnreadableImage("no finite values")
    values = plane[finite]
    low, high = np.percentile(values[:: 1 + values.size // _SAMPLE_PIXELS].astype(float), [2, 98])
    if min(plane.shape) >= 3:
        low, high = _with_patches(
            plane if finite.all() else np.where(finite, plane, low), low, high
        )
    margin = (high - low) / 4  # room for the tails of ordinary noise
    kept = values[(values >= low - margin) & (values <= high + margin)]
    return float(kept.min()), float(kept.max())


def _with_patches(plane: NDArray[Any], low: float, high: float) -> tuple[float, float]:
    """Widen a range to hold small bright or dark objects. Unlike a hot pixel, they fill 3 x 3."""
    darkest = min(low, float(_over_3x3(np.maximum, plane).min()))
    brightest = max(high, float(_over_3x3(np.minimum, plane).max()))
    # A spot's peak stands above its own 3 x 3, among neighbours that are mostly bright too.
    peaks = plane[1:-1, 1:-1][_over_3x3(np.add, (plane > high).astype(np.uint8)) >= 5].astype(float)
    return darkest, float(peaks[peaks <= 2 * brightest - darkest].max(initial=brightest))


def _over_3x3(combine: Callable[..., NDArray[Any]], plane: NDArray[Any]) -> NDArray[Any]:
    rows = combine(combine(plane[:-2], plane[1:-1]), plane[2:])
    return combine(combine(rows[:, :-2], rows[:, 1:-1]), rows[:, 2:])


def shared_range(extents: Sequence[NDArray[np.float64]]) -> ValueRange:
    """One range a channel that holds all the images' extents, but for a few far outside."""
    channels = max(map(len, extents))
    # A grey image among coloured ones counts in every channel.
    widened = [each.repeat(channels, axis=0) if len(each) == 1 else each for each in extents]
    return tuple(
        _channel_range(*np.transpose([each[channel] for each in widened if channel < len(each)]))
        for channel in range(channels)
    )


def _channel_range(lows: NDArray[np.float64], highs: NDArray[np.float64]) -> tuple[float, float]:
    # So few may be outliers that a rare class which is simply brighter still counts.
    outliers = max(1, len(lows) // 50) if len(lows) >= 10 else 0
    low, high = np.sort(lows)[outliers], np.sort(highs)[-1 - outliers]
    # A dim, even background has a tiny span, next to which any real signal would seem far.
    margin = _FAR_SPANS * max(high - low, abs(high)) or np.inf
    low, high = lows[lows >= low - margin].min(), highs[highs <= high + margin].max()
    padding = 0.0 if low < high else max(0.5, abs(high) * 1e-6)
    return float(low - padding), float(high + padding)


def fills_its_type(low: float, high: float, full_scale: float) -> bool:
    """Whether values run from black to white as in a photo, so that their type gives the scale.

    Sensors store up to 14 bits in 16, which reaches a quarter of the way.
    """
    return low >= 0 and full_scale / 4 < high <= full_scale


def to_8_bits(planes: Planes, decoding: DecodeOptions) -> NDArray[np.uint8]:
    """H x W x C. No image is stretched over its own range: its brightness may be the evidence."""
    if not planes.deep:
        return planes.values
    require_fit(planes, decoding)
    if decoding.value_range is None:
        return _by_type(planes)
    return _rescale(_at_common_depth(planes, decoding).values, decoding.value_range)


def common_full_scale(peaks: Sequence[tuple[int, float]]) -> int | None:
    """From each 16-bit image's full scale and highest value: the full scale to bring all to.

    None where the deepest images only keep smaller numbers in a larger type, as scanners do, so
    that values compare as they are stored.
    """
    if not peaks:
        return None
    least, most = min(peaks)[0], max(peaks)[0]
    typical_peak = np.median([peak for full_scale, peak in peaks if full_scale == most])
    return most if typical_peak > (least if least < most else most / 4) else None


def _at_common_depth(planes: Planes, decoding: DecodeOptions) -> Planes:
    common = decoding.full_scale
    if common is None or planes.values.dtype != np.uint16 or planes.full_scale == common:
        return planes
    if planes.full_scale > common and extent(planes).max() <= common:  # as 12 bits saved in 16
        return planes
    scaled = planes.values * np.float32(common / planes.full_scale)
    return replace(planes, values=scaled.round().astype(np.uint16))


def require_fit(planes: Planes, decoding: DecodeOptions) -> None:
    """Refuse a deep image that `decoding` would turn plain black or white."""
    if decoding.value_range is None:
        _require_photo(planes)
    elif decoding.depth is not None:  # a range that the caller chose may clip all it likes
        _require_same_scale(_at_common_depth(planes, decoding), decoding.value_range)


def stretched(planes: Planes) -> NDArray[np.uint8]:
    """For viewing one image alone: grey and float over their own range, colour by its type."""
    if planes.values.shape[2] == 3 and planes.values.dtype.kind == "u":
        return _by_type(planes)
    extents = extent(planes)
    return _rescale(planes.values, shared_range([np.array([[extents.min(), extents.max()]])]))


def accepts_8_bits(decoding: DecodeOptions) -> bool:
    """Not where there is no telling how an 8-bit file's values relate to the model's."""
    if decoding.depth != "deep" or decoding.value_range is None:
        return True
    low, high = np.min(decoding.value_range), np.max(decoding.value_range)
    return any(abs(low) + abs(high - white) < 0.1 * white for white in (1, 255, 65535))


def require_8_bits_fit(decoding: DecodeOptions) -> None:
    if decoding.value_range and not accepts_8_bits(decoding):
        low, high = np.min(decoding.value_range), np.max(decoding.value_range)
        raise UnreadableImage(
            f"8-bit, but the model learned from deeper images (values {low:g} to {high:g}); "
            "give the original file"
        )


def _require_photo(planes: Planes) -> None:
    if planes.profile and planes.values.dtype.kind == "u":  # a profile defines black and white
        return
    extents = extent(planes)
    low, high = extents.min(), extents.max()
    if not fills_its_type(low, high, planes.full_scale):
        raise UnreadableImage(
            f"{planes.values.dtype.name} values from {low:g} to {high:g}, but the model learned "
            "from 8-bit images; convert it as those were, or train on deep images"
        )


def _require_same_scale(planes: Planes, value_range: ValueRange) -> None:
    step = 1 + min(planes.size) // 64
    sample = np.nan_to_num(planes.values[::step, ::step].astype(float))
    top = float(np.abs(value_range).max())
    is_fraction = planes.values.dtype.kind == "f" and 0 < np.abs(sample).max() <= 1
    if np.median(sample) > _OTHER_SCALE * top or (is_fraction and top > 255):
        low, high = np.min(value_range), np.max(value_range)
        raise UnreadableImage(f"values on another scale than the others' {low:g} to {high:g}")


def _by_type(planes: Planes) -> NDArray[np.uint8]:
    if planes.values.dtype.kind == "u":  # the top byte, as image libraries take it
        return np.asarray(planes.values >> (int(planes.full_scale).bit_length() - 8), np.uint8)
    return _rescale(planes.values, ((0, planes.full_scale),))


def _rescale(values: NDArray[Any], value_range: ValueRange) -> NDArray[np.uint8]:
    channels, pairs = values.shape[2], len(value_range)
    if 1 not in (channels, pairs) and channels != pairs:
        raise UnreadableImage(f"{channels} channels, but the value range is for {pairs}")
    result = np.empty((*values.shape[:2], max(channels, pairs)), np.uint8)
    for channel in range(result.shape[2]):  # one at a time, to spare memory
        low, high = value_range[channel % pairs]
        plane = values[..., channel % channels].astype(np.result_type(values.dtype, np.float32))
        np.clip(plane, low, high, out=plane)
        plane -= low
        plane *= 255 / (high - low)
        result[..., channel] = np.nan_to_num(plane, copy=False).round().clip(0, 255)
    return result
