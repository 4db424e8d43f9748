"""The record of one training run."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

Ending = Literal["finished", "stopped early", "interrupted", "diverged"]


@dataclass(frozen=True, kw_only=True)
class TrainingStep:
    """One descent step, as `fit` passes it to `on_step`."""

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
    kept_epoch: int  # whose weights the network ends with, from 1
    ending: Ending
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


def best_epoch(epochs: Sequence[Epoch]) -> int:
    """From 1: the highest validation accuracy, then the lowest loss. 0 if none was validated."""
    scores = {
        number: (epoch.validation_accuracy, -epoch.validation_loss)
        for number, epoch in enumerate(epochs, start=1)
        if epoch.validation_loss is not None
    }
    return max(scores, key=scores.__getitem__, default=0)


def idle_epochs(epochs: Sequence[Epoch]) -> int:
    """How many epochs have passed since validation accuracy or loss last improved."""
    losses = {
        number: epoch.validation_loss
        for number, epoch in enumerate(epochs, start=1)
        if epoch.validation_loss is not None
    }
    lowest = min(losses, key=losses.__getitem__, default=len(epochs))
    return len(epochs) - max(lowest, best_epoch(epochs))
