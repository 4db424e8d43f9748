"""What every trained network shares: one grouped fold, an inner split for stopping, a refit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from pixelproof.data import Size
from pixelproof.errors import InputError
from pixelproof.features.export import to_onnx
from pixelproof.features.extractor import Extractor, Thumbnail
from pixelproof.features.image_set import ImageSet
from pixelproof.models.base import Outputs, Precomputed, TrainingSet
from pixelproof.models.description import Description
from pixelproof.models.occlusion import occlusion_map
from pixelproof.nets.history import History
from pixelproof.nets.training import Loss, channels_first, predict_scores
from pixelproof.splits.folds import make_folds
from pixelproof.stats.ids import Mask, Rows

_INNER_FOLDS = 10
_FEWEST_FOR_STOPPING = 40  # a smaller inner split would stop on noise, and waste scarce images


class Trainer(Protocol):
    """How one kind of network is made and trained."""

    @property
    def extractors(self) -> Sequence[Extractor]: ...

    def epochs(self, examples: TrainingSet) -> int: ...

    def train(
        self, examples: TrainingSet, stopping: TrainingSet | None, epochs: int, title: str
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
    size: Size
    grey: bool
    history: History
    description: Description
    weights: bytes  # as a safetensors file
    shows_pixels: bool
    name: str = ""

    @property
    def files(self) -> Mapping[str, bytes]:
        return {f"networks/{self.name}.safetensors": self.weights}

    @property
    def precomputed(self) -> Precomputed:
        return {"pixels": lambda images: images.features(Thumbnail(self.size))}

    @property
    def parameters(self) -> int:
        return sum(part.numel() for part in self.network.parameters())

    def outputs(self, images: ImageSet) -> Outputs:
        return self.outputs_of(images.features(Thumbnail(self.size)))

    def outputs_of(self, pixels: NDArray[np.uint8]) -> Outputs:
        return self._run(pixels, with_head=True)

    def features(self, images: ImageSet) -> NDArray[np.float32]:
        return self._run(images.features(Thumbnail(self.size)), with_head=False)

    def graph(self) -> onnx.ModelProto:
        part = _Part(self.network, grey=self.grey, with_head=True)
        return to_onnx(_Graph(part), self.size, ["outputs", "features"])

    def _run(self, pixels: NDArray[np.uint8], *, with_head: bool) -> NDArray[np.float32]:
        part = _Part(self.network, grey=self.grey, with_head=with_head)
        return predict_scores(part, channels_first(pixels)).numpy()


def loss_of(examples: TrainingSet) -> Loss | None:
    """The objective's loss, for torch. None for class ids, whose loss is the loop's own."""
    objective = examples.objective
    if examples.targets.ndim == 1 and examples.targets.dtype.kind == "i":
        return None

    def loss(scores: Tensor, labels: Tensor) -> Tensor:
        targets = labels.cpu().numpy()
        losses, gradient = objective.loss(scores.detach().cpu().numpy(), targets)
        value, slope, share = (
            torch.tensor(each, dtype=scores.dtype, device=scores.device)
            for each in (losses, gradient, objective.sample_weights(targets))
        )
        return share * (value + (slope * (scores - scores.detach())).sum(1))  # the sum is 0

    return loss


def labels_of(examples: TrainingSet) -> Tensor:
    labels = torch.tensor(examples.targets)
    return labels.float() if labels.is_floating_point() else labels  # MPS has no float64


def pixels_of(images: ImageSet, size: Size) -> torch.Tensor:
    """uint8 (N, 3, height, width)."""
    return channels_first(images.features(Thumbnail(size)))


@dataclass(frozen=True)
class NetworkCandidate:
    name: str
    trainer: Trainer

    @property
    def extractors(self) -> Sequence[Extractor]:
        return self.trainer.extractors

    def cross_validate(self, examples: TrainingSet) -> "NetworkValidation":
        return NetworkValidation(self, examples, *self.hold_out(examples, "Training"))

    def hold_out(
        self, examples: TrainingSet, verb: str, usable: Mask | None = None
    ) -> tuple[FittedNetwork, Outputs]:
        """A network trained without the first fold, and its outputs on that fold."""
        held = examples.fold_masks()[0]
        learning = examples.take(~held if usable is None else ~held & usable)
        fitted = self.train(*_inner_split(learning), self.trainer.epochs(examples), verb)
        outputs = examples.blank_outputs()
        outputs[held] = fitted.outputs(examples.images.take(held))
        return fitted, outputs

    def train(
        self, examples: TrainingSet, stopping: TrainingSet | None, epochs: int, verb: str
    ) -> FittedNetwork:
        fitted = self.trainer.train(examples, stopping, epochs, f"{verb} {self.name}")
        if fitted.history.ending == "diverged":
            raise InputError(
                f"The loss of {self.name} overflowed. Leave it out of --models or, in a network "
                "of your own, add batchnorm or use fewer layers."
            )
        return replace(fitted, name=self.name)


@dataclass(frozen=True)
class NetworkValidation:
    candidate: NetworkCandidate
    examples: TrainingSet
    on_fold: FittedNetwork
    outputs: Outputs

    @property
    def description(self) -> Description:
        fitted = self.on_fold
        more = {"size": fitted.size, "history": fitted.history.as_json()}
        return replace(fitted.description, details=fitted.description.details | more)

    def repeat(self, examples: TrainingSet, usable: Mask | None = None) -> Outputs:
        return self.candidate.hold_out(examples, "Retraining", usable)[1]

    def rescore(self, rows: Rows, altered: ImageSet) -> Outputs:
        return self.on_fold.outputs(altered)

    def regions(self, rows: Rows) -> list[NDArray[np.float32]]:
        pictures = self.examples.images.take(rows).features(Thumbnail(self.on_fold.size))
        return [occlusion_map(self.on_fold.outputs_of, pixels) for pixels in pictures]

    def predictor(self) -> FittedNetwork:
        return self.on_fold

    def refit(self) -> FittedNetwork:
        history, epochs = self.on_fold.history, self.candidate.trainer.epochs(self.examples)
        # A cycle that ran to its end is repeated whole: its last epochs differ only by noise.
        if history.ending != "finished" or 2 * history.kept_epoch <= epochs:
            epochs = history.kept_epoch
        return self.candidate.train(self.examples, None, epochs, "Refitting")


def _inner_split(examples: TrainingSet) -> tuple[TrainingSet, TrainingSet | None]:
    """Images to learn from, and whole groups that say when to stop."""
    inner = make_folds(examples.strata, examples.groups, examples.seed, most=_INNER_FOLDS) == 0
    if inner.sum() < _FEWEST_FOR_STOPPING or inner.mean() > 1 / 3:
        return examples, None
    return examples.take(~inner), examples.take(inner)
