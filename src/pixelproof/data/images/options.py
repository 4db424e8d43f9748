"""The settings that turn a file into 8-bit pixels."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any, Literal, Self

import numpy as np

from pixelproof.errors import InputError

ValueRange = tuple[tuple[float, float], ...]  # (low, high) for each channel, or one pair for all
Depth = Literal["8-bit", "deep", "mixed"]

# Raise it when a file would give other pixels, and keep the earlier reading for stored runs.
DECODER_VERSION = 2


@dataclass(frozen=True, kw_only=True)
class DecodeOptions:
    """Stored in a run and in cache keys, so that new images are read as the old ones were."""

    value_range: ValueRange | None = None  # the values of a deep image that become 0 and 255
    channels: tuple[str, ...] | None = None  # names, or numbers counted from 1
    channel_pattern: str | None = None
    depth: Depth | None = None  # of the surveyed images; once set, no survey moves the range
    full_scale: int | None = (
        None  # white at the range's bit depth, which other depths are scaled to
    )
    version: int = DECODER_VERSION

    def __post_init__(self) -> None:
        # Equal settings must be equal objects, whether they came from JSON or from an option.
        if self.value_range is not None:
            object.__setattr__(self, "value_range", as_value_range(self.value_range))
        if self.channels is not None:
            object.__setattr__(self, "channels", _as_channels(self.channels))

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {
            "value_range": self.value_range and [list(pair) for pair in self.value_range],
            "channels": self.channels and list(self.channels),
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        """Read what `to_json` gave, which may be stored among other keys."""
        stored = {"version": 1} | stored  # formats 1 and 2 do not store it
        return cls(**{each.name: stored[each.name] for each in fields(cls) if each.name in stored})


def as_value_range(given: Sequence[float] | Sequence[Sequence[float]]) -> ValueRange:
    """Check `(low, high)`, or one such pair a channel.

    >>> as_value_range((0, 4095))
    ((0.0, 4095.0),)
    """
    refusal = InputError(
        f"The value range {given} is not usable. Give (low, high) with low below high, "
        "or one such pair for each of up to three channels."
    )
    try:
        pairs = tuple((float(low), float(high)) for low, high in np.atleast_2d(given))
    except (TypeError, ValueError) as error:
        raise refusal from error
    if not (1 <= len(pairs) <= 3 and all(-np.inf < low < high < np.inf for low, high in pairs)):
        raise refusal
    return pairs


def _as_channels(given: str | Sequence[str | int]) -> tuple[str, ...]:
    listed = given.split(",") if isinstance(given, str) else given
    channels = tuple(str(channel).strip() for channel in listed)
    if not (1 <= len(channels) <= 3 and all(channels)):
        raise InputError(
            f"--channels takes one to three channels, not '{','.join(channels)}'. "
            "Give names, or numbers counted from 1, as in --channels 1,2,4."
        )
    return channels
