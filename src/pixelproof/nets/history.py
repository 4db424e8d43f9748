"""The record of one training run."""

from dataclasses import asdict, dataclass
from typing import Any, Literal


@dataclass(frozen=True, kw_only=True)
class Step:
    """One descent step, as a listener is told of it."""

    number: int  # from 1
    total: int
    epoch: float  # passes over the data so far
    loss: float  # on this step's batch


@dataclass(frozen=True, kw_only=True)
class Epoch:
    training_loss: float  # the mean over its batches, as they were augmented
    validation_loss: float | None
    validation_accuracy: float | None


@dataclass(frozen=True, kw_only=True)
class History:
    epochs: tuple[Epoch, ...]
    kept_epoch: int  # whose weights the network ends with, from 1; 0 is the starting weights
    ending: Literal["finished", "stopped early", "interrupted", "diverged"]
    seconds: float
    device: str

    @property
    def still_improving(self) -> bool:
        """Whether the last epoch lowered the best validation loss by over 1%."""
        losses = [e.validation_loss for e in self.epochs if e.validation_loss is not None]
        if self.ending != "finished" or len(losses) < 2:
            return False
        return losses[-1] < 0.99 * min(losses[:-1])

    def as_json(self) -> dict[str, Any]:
        epochs = [asdict(epoch) for epoch in self.epochs]
        return asdict(self) | {"epochs": epochs, "still_improving": self.still_improving}
