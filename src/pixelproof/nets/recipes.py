"""How to train: the settings, and the ones that suit a small network trained from scratch."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

import torch
from torch import Tensor

from pixelproof.errors import InputError
from pixelproof.nets.augment import relight, shift, tint
from pixelproof.nets.build import Network
from pixelproof.nets.count import values_held
from pixelproof.nets.designs import PLAIN, Regimen

Augment = Callable[[Tensor, torch.Generator], Tensor]

_VALUES_AT_ONCE = 500_000_000  # 2 GB of activations; Linux kills a process that takes too much


@dataclass(frozen=True, kw_only=True)
class Recipe:
    epochs: int
    batch_size: int = 128
    pieces: int = 1  # gradients are accumulated over this many parts of each batch
    learning_rate: float = 0.02  # the peak, under a one-cycle schedule
    optimiser: Literal["adam", "sgd"] = "adam"
    schedule: Literal["one-cycle", "constant"] = "one-cycle"
    weight_decay: float = 0.0
    label_smoothing: float = 0.0
    balanced: bool = False  # weigh classes equally in the loss
    augment: Augment | None = None
    augmented_share: float = 1.0  # of the steps; the last ones see the images as they are
    patience: int | None = None  # keep the best epoch; stop after this many with no improvement
    rate_factors: Mapping[str, float] = field(default_factory=dict)  # by a parameter's name
    longest_gradient: float | None = None  # a longer one is shortened to this
    has_large_products: bool = False  # which a CPU that has bfloat16 computes quicker in it

    def __post_init__(self) -> None:
        if self.epochs < 1 or self.batch_size < 1 or not 0 < self.learning_rate < math.inf:
            raise InputError(
                f"Cannot train for {self.epochs} epochs in batches of {self.batch_size} at rate "
                f"{self.learning_rate}. All three must be above zero."
            )

    def as_json(self) -> dict[str, Any]:
        names = ("epochs", "batch_size", "learning_rate", "optimiser", "schedule", "weight_decay")
        return {name: getattr(self, name) for name in names}


def default_epochs(images: int, regimen: Regimen = PLAIN) -> int:
    """Small sets get more passes, so that they too get enough steps.

    images:  the number of training images.
    regimen: says how often they can be shown.

    >>> default_epochs(300), default_epochs(60_000)
    (60, 12)
    """
    usual = min(60, max(12, math.ceil(2000 * _batch_size(images) / images)))
    return max(usual, min(200, regimen.showings // images))


def from_scratch(network: Network, images: int, epochs: int, regimen: Regimen = PLAIN) -> Recipe:
    """One-cycle AdamW on shifted images. The last steps see them as they are.

    network: the network to train. Its widest unit sets the learning rate.
    images:  the number of training images, which sets the batch size.
    epochs:  the number of passes over them.
    regimen: how they are varied, beyond the shifts.
    """
    batch_size = _batch_size(images)
    # Adam moves every weight about equally far, so a unit with many inputs needs shorter steps.
    widest = max(part[0].numel() for part in network.parameters())
    rate = min(0.02, 0.25 / math.sqrt(widest)) * math.sqrt(batch_size / 128)
    max_shift = round(min(network.input_shape[1:]) / 14)
    augment = partial(_varied, max_shift=max_shift, regimen=regimen)
    held = sum(values_held(network.spec, network.input_shape))
    return Recipe(
        epochs=epochs,
        batch_size=batch_size,
        pieces=math.ceil(batch_size * held / _VALUES_AT_ONCE),
        learning_rate=round(rate, 6),
        weight_decay=0.05,
        balanced=True,
        augment=augment if epochs > 2 else None,  # too few to overfit in
        augmented_share=regimen.augmented_share,
        patience=max(5, epochs // 2),  # accuracy often drops at the peak rate, then recovers
    )


def _varied(
    images: Tensor, generator: torch.Generator, *, max_shift: int, regimen: Regimen
) -> Tensor:
    shifted = shift(images, generator, max_shift=max_shift)
    if not regimen.light:
        return shifted
    relit = relight(shifted, generator, strength=regimen.light)
    return tint(relit, generator, strength=regimen.light / 2)


def _batch_size(images: int) -> int:
    return min(128, max(16, images // 64))
