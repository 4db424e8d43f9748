"""What every trained network shares: one grouped fold, an inner split for stopping, a refit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from pixelproof.features.export import to_onnx
from pixelproof.features.extractor import Extractor, Thumbnail
from pixelproof.features.image_set import ImageSet
from pixelproof.models.base import Examples, Logits
from pixelproof.nets.history import History
from pixelproof.nets.training import channels_first, predict_scores
from pixelproof.splits.folds import make_folds

_INNER_FOLDS = 10
_FEWEST_FOR_STOPPING = 40  # a smaller inner split would stop on noise, and waste scarce images


class Trainer(Protocol):
    """How one kind of network is made and trained."""

    @property
    def extractors(self) -> Sequence[Extractor]: ...

    def epochs(self, examples: Examples) -> int: ...

    def train(
        self, examples: Examples, stopping: Examples | None, epochs: int, task: str
    ) -> "FittedNetwork": ...


class _Part(nn.Module):
    """A network's `features`, and perhaps its `head`, on RGB images that it may want in grey."""

    def __init__(self, network: Any, *, grey: bool, with_head: bool) -> None:
        super().__init__()
        self.network, self.grey, self.with_head = network, grey, with_head
        self.eval()

    def features(self, images: Tensor) -> Tensor:
        features: Tensor = self.network.features(images.mean(1, True) if self.grey else images)
        return features

    def forward(self, images: Tensor) -> Tensor:
        features = self.features(images)
        return self.network.head(features) if self.with_head else features


class _Graph(nn.Module):
    def __init__(self, part: _Part) -> None:
        super().__init__()
        self.part = part

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        features = self.part.features(pixels.permute(0, 3, 1, 2).float())  # from (N, S, S, 3)
        return self.part.network.head(features), features


@dataclass(frozen=True, kw_only=True)
class FittedNetwork:
    network: nn.Module  # with `features(images)` and `head(features)`
    size: int
    grey: bool
    history: History
    details: dict[str, Any]
    file: bytes  # what the run folder keeps of it

    @property
    def parameters(self) -> int:
        return sum(part.numel() for part in self.network.parameters())

    def logits(self, images: ImageSet) -> Logits:
        return self._run(images, with_head=True)

    def features(self, images: ImageSet) -> NDArray[np.float32]:
        return self._run(images, with_head=False)

    def graph(self) -> onnx.ModelProto:
        part = _Part(self.network, grey=self.grey, with_head=True)
        return to_onnx(_Graph(part), self.size, ["logits", "features"])

    def _run(self, images: ImageSet, *, with_head: bool) -> NDArray[np.float32]:
        part = _Part(self.network, grey=self.grey, with_head=with_head)
        return predict_scores(part, pixels_of(images, self.size)).numpy()


def pixels_of(images: ImageSet, size: int) -> torch.Tensor:
    """uint8 (N, 3, size, size)."""
    return channels_first(images.features(Thumbnail(size)))


@dataclass(frozen=True)
class TrainedModel:
    name: str
    trainer: Trainer

    @property
    def extractors(self) -> Sequence[Extractor]:
        return self.trainer.extractors

    def validate(self, examples: Examples) -> "TrainedTrial":
        return TrainedTrial(self.name, self.trainer, examples)


class TrainedTrial:
    """One network, trained without the first fold and scored on it."""

    def __init__(self, name: str, trainer: Trainer, examples: Examples) -> None:
        self._name, self._trainer, self._examples = name, trainer, examples
        self._epochs = trainer.epochs(examples)
        self._on_fold, self.logits = self._hold_out(examples, f"Training {name}")
        self._refitted: FittedNetwork | None = None

    @property
    def details(self) -> dict[str, Any]:
        history = self._on_fold.history.as_json()
        return self._on_fold.details | {"size": self._on_fold.size, "history": history}

    def repeat(self, examples: Examples) -> Logits:
        return self._hold_out(examples, f"Training {self._name} again")[1]

    def rescore(self, rows: NDArray[np.intp], altered: ImageSet) -> Logits:
        return self._on_fold.logits(altered)

    def runner_up(self) -> FittedNetwork:
        return self._on_fold

    def winner(self) -> FittedNetwork:
        if self._refitted is None:
            history = self._on_fold.history
            # A cycle that ran to its end is repeated whole: its last epochs differ only by noise.
            whole = history.ending == "finished" and 2 * history.kept_epoch > self._epochs
            epochs = self._epochs if whole else history.kept_epoch
            task = f"Refitting {self._name}"
            self._refitted = self._trainer.train(self._examples, None, epochs, task)
        return self._refitted

    def files(self) -> dict[str, bytes]:
        file = (self._refitted or self._on_fold).file
        return {f"networks/{self._name}.safetensors": file}

    def _hold_out(self, examples: Examples, task: str) -> tuple[FittedNetwork, Logits]:
        held = examples.fold_masks()[0]
        fitted = self._trainer.train(*_inner_split(examples.take(~held)), self._epochs, task)
        logits = examples.blank_logits()
        logits[held] = fitted.logits(examples.images.take(held))
        return fitted, logits


def _inner_split(examples: Examples) -> tuple[Examples, Examples | None]:
    """Images to learn from, and whole groups that say when to stop."""
    inner = make_folds(examples.labels, examples.groups, examples.seed, most=_INNER_FOLDS) == 0
    if inner.sum() < _FEWEST_FOR_STOPPING or inner.mean() > 1 / 3:
        return examples, None
    return examples.take(~inner), examples.take(inner)
