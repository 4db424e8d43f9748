"""What the user asked for, checked before any work starts."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from pixelproof.data import Layout
from pixelproof.devices import embedding_device
from pixelproof.errors import InputError

SMALLEST_SIZE, LARGEST_SIZE = 8, 2048


@dataclass(frozen=True, kw_only=True)
class Settings:
    layout: Layout = field(default_factory=Layout)
    channels: tuple[str, ...] | None = None
    corrections: Path | None = None
    groups: str | None = None
    split: str = "related"
    models: tuple[str, ...] = ()
    net: str | None = None
    size: int | None = None
    epochs: int | None = None
    catch: tuple[str, float] | None = None
    seed: int = 0
    stress: bool = False
    test: bool = True
    pictures: bool = True
    cache: bool = True
    weights: Path | None = None
    device: str | None = None
    ray: str | None = None

    def __post_init__(self) -> None:
        if self.split not in ("related", "random"):
            raise InputError(f"There is no split named {self.split!r}. Use related or random.")
        if self.split == "random" and self.groups:
            raise InputError("--split random ignores groups. Leave out either it or --groups.")
        if self.size is not None and not SMALLEST_SIZE <= self.size <= LARGEST_SIZE:
            raise InputError(
                f"--size is {self.size}. Use {SMALLEST_SIZE} to {LARGEST_SIZE} pixels."
            )
        if self.epochs is not None and self.epochs < 1:
            raise InputError(f"--epochs is {self.epochs}. Use 1 or more.")
        if not 0 <= self.seed < 2**31:
            raise InputError(f"--seed is {self.seed}. Use a number from 0 to {2**31 - 1}.")
        if self.device is not None:
            embedding_device(self.device)

    @property
    def embedding_device(self) -> str:
        return "cpu" if self.ray else embedding_device(self.device)  # Ray's workers use their CPUs

    def to_json(self) -> dict[str, Any]:
        paths = {"corrections": self.corrections, "weights": self.weights}
        flat = asdict(self) | {name: path and str(path.absolute()) for name, path in paths.items()}
        del flat["layout"], flat["ray"]
        return asdict(self.layout) | flat


def names(value: str | Sequence[str | int] | None) -> tuple[str, ...] | None:
    """A list of names, given as a sequence or as text with commas.

    >>> names("pixels, dinov2")
    ('pixels', 'dinov2')
    """
    items = value.split(",") if isinstance(value, str) else value or ()
    return tuple(filter(None, (str(item).strip() for item in items))) or None


def parse_catch(text: str | None) -> tuple[str, float] | None:
    """
    >>> parse_catch("defective=0.95")
    ('defective', 0.95)
    """
    if text is None:
        return None
    label, _, number = text.rpartition("=")
    problem = InputError(
        f"--catch is {text!r}. Give a class and a share above 0 and up to 1, as in defective=0.95."
    )
    try:
        share = float(number)
    except ValueError:
        raise problem from None
    if not label or not 0 < share <= 1:
        raise problem
    return label, share
