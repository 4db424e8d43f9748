"""What goes into an experiment and what comes out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pixelproof.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, kw_only=True)
class Settings:
    data: str = "mnist"
    seeds: int = 3
    epochs: int | None = None  # None: the experiment's own
    images: int | None = None  # the most to train on; None: all
    device: str | None = None

    def __post_init__(self) -> None:
        for name, least in (("seeds", 1), ("epochs", 1), ("images", 2)):
            if (value := getattr(self, name)) is not None and value < least:
                raise InputError(
                    f"An experiment cannot run with {value} {name}. Use {least} or more."
                )


@dataclass(frozen=True, kw_only=True)
class Result:
    question: str
    method: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    conclusion: str  # worded from the figures of this run
    measurements: Mapping[str, Any]  # those figures, as JSON
    figures: Mapping[str, "Figure"]

    def as_json(self) -> dict[str, Any]:
        words = {"question": self.question, "method": self.method, "conclusion": self.conclusion}
        return words | dict(self.measurements)
