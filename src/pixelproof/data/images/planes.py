"""Pixels as measured: any depth and any number of channels, not yet a picture."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixelproof.data.limits import MAX_PIXELS
from pixelproof.data.names import folded
from pixelproof.data.storage.sources import UnreadableImage

TOO_MANY_PIXELS = (
    f"over the limit of {MAX_PIXELS // 10**6} megapixels; reduce it or cut it into tiles"
)


@dataclass(frozen=True, kw_only=True)
class Planes:
    values: NDArray[Any]  # H x W x C, upright
    format: str
    opacity: NDArray[np.uint8] | None = None  # H x W
    names: tuple[str, ...] = ()  # of the channels, where the file gives them
    bits: int | None = None  # where the file uses fewer than its type holds
    profile: bytes | None = None  # ICC
    note: str | None = None

    @property
    def deep(self) -> bool:
        return bool(self.values.dtype != np.uint8)

    @property
    def size(self) -> tuple[int, int]:
        return self.values.shape[1], self.values.shape[0]

    @property
    def full_scale(self) -> float:
        """The value that stands for white, if the image uses all that its type allows."""
        if self.values.dtype.kind == "f":
            return 1.0
        return float(2**self.bits - 1 if self.bits else np.iinfo(self.values.dtype).max)


def planes_of_array(array: NDArray[Any], format: str = "array") -> Planes:
    """Read H x W, H x W x C, or PyTorch's C x H x W."""
    if array.ndim not in (2, 3) or array.size == 0 or array.dtype.kind not in "buif":
        raise UnreadableImage(
            f"an array of {array.dtype} with shape {array.shape}, not H x W or H x W x C numbers"
        )
    if array.ndim == 2:
        array = array[..., np.newaxis]
    elif array.shape[2] > 4 and array.shape[0] < min(array.shape[1:]):
        array = np.moveaxis(array, 0, -1)
    require_size(array.shape[1], array.shape[0])
    values = array * np.uint8(255) if array.dtype == bool else array
    return Planes(values=values, format=format)


def require_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise UnreadableImage(f"{width} x {height} pixels, {TOO_MANY_PIXELS}")


def split_opacity(planes: Planes) -> Planes:
    """Take the last channel as alpha."""
    alpha = np.nan_to_num(planes.values[..., -1] * np.float32(255 / planes.full_scale))
    opacity = alpha.clip(0, 255).round().astype(np.uint8)
    return replace(planes, values=planes.values[..., :-1], opacity=opacity)


def split_likely_opacity(planes: Planes) -> Planes:
    """Take the last channel as alpha, unless it looks like a measurement.

    Libraries save any four channels as RGBA. True alpha is fully opaque over part of the image.
    """
    opaque = np.mean(planes.values[..., -1] == planes.full_scale)
    return split_opacity(planes) if opaque > 0.01 or not planes.deep else planes


def upright(values: NDArray[Any], orientation: int) -> NDArray[Any]:
    """Undo an EXIF orientation, from 1 to 8."""
    if orientation in (5, 6, 7, 8):
        values = values.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        values = values[:, ::-1]
    return values[::-1] if orientation in (3, 4, 7, 8) else values


def pick_channels(planes: Planes, wanted: Sequence[str] | None) -> Planes:
    """Keep the `wanted` channels, or all of them where there are at most three."""
    count = planes.values.shape[2]
    if wanted is None:
        if count > 3:
            choice = ", ".join(planes.names) or f"1 to {count}"
            raise UnreadableImage(f"{count} channels ({choice}); pick up to three with --channels")
        return planes
    places = [channel_place(channel, planes.names, count) for channel in wanted]
    return replace(planes, values=planes.values[..., places], names=(), profile=None)


def channel_place(channel: str, names: Sequence[str], count: int) -> int:
    """The index of a channel that is given by name, or by number from 1."""
    known = [folded(name) for name in names]
    if folded(channel) in known:
        return known.index(folded(channel))
    # Where channels are named 1 and 3, "2" is a missing channel and not the second one.
    named_by_number = any(name.isdecimal() for name in names)
    if channel.isdecimal() and 1 <= int(channel) <= count and not named_by_number:
        return int(channel) - 1
    choice = ", ".join(names or map(str, range(1, count + 1)))
    raise UnreadableImage(f"no channel {channel}; its channels are {choice}")
