"""What a candidate declares about itself, for the report and for `evidence.json`."""

from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec

from pixelproof.data import Size, sides
from pixelproof.nets.history import History

Kind = Literal["baseline", "head", "network", "fine-tuned", "decoder"]


@dataclass(frozen=True)
class Pretrained:
    name: str
    licence: str


@dataclass(frozen=True, kw_only=True)
class Description:
    kind: Kind  # a head sits on fixed features; a network is trained from scratch
    summary: str  # a few words
    method: str = ""  # a noun phrase for a paper
    size: Size | None = None  # its working resolution
    pretrained: tuple[Pretrained, ...] = ()
    details: dict[str, Any] = field(default_factory=dict)  # the chosen settings, as they are saved

    @property
    def is_trained(self) -> bool:
        """Whether each fit is a whole training run, and so too slow to repeat freely."""
        return self.kind in ("network", "fine-tuned", "decoder")

    @property
    def history(self) -> History | None:
        return msgspec.convert(self.details.get("history"), History | None)


def resized(size: Size) -> str:
    height, width = sides(size)
    return f"images resized to {width} × {height} pixels"
