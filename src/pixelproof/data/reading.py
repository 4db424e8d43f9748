"""The settings that turn a file into 8-bit pixels."""

from dataclasses import asdict, dataclass
from typing import Any, Self

ValueRange = tuple[tuple[float, float], ...]  # (low, high) for each channel, or one pair for all


@dataclass(frozen=True, kw_only=True)
class Reading:
    """Stored in a run and in cache keys, so that new images are read as the old ones were."""

    value_range: ValueRange | None = None
    channels: tuple[str, ...] | None = None
    channel_pattern: str | None = None

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        pairs, channels = stored["value_range"], stored["channels"]
        return cls(
            value_range=pairs and tuple((low, high) for low, high in pairs),
            channels=channels and tuple(channels),
            channel_pattern=stored["channel_pattern"],
        )
