"""What every trained network shares: few grouped folds, an inner split for stopping, a refit."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from pixelproof.data import Size
from pixelproof.errors import InputError
from pixelproof.features.export import to_onnx
from pixelproof.features.extractor import Thumbnail
from pixelproof.features.image_set import ImageSet
from pixelproof.models.base import FittedModel, Fold, Outputs, Precomputed, RegionMap, TrainingSet
from pixelproof.models.description import Description
from pixelproof.models.occlusion import occlusion_map
from pixelproof.models.tuning_plan import FOLDS_OF_A_SMALL_SET, SMALL_SET
from pixelproof.models.validation import CrossValidation, Learner
from pixelproof.nets.history import History
from pixelproof.nets.recipes import Recipe
from pixelproof.nets.storage import network_file
from pixelproof.nets.training import Examples, Loss, channels_first, fit, predict_scores
from pixelproof.options import Options
from pixelproof.splits.folds import make_folds
from pixelproof.stats.ids import Mask

_INNER_FOLDS = 10
_FEWEST_FOR_STOPPING = 40  # a smaller inner split would stop on noise, and waste scarce images


class _Features(nn.Module):
    """A network's `features`, on RGB images that it may want in grey."""

    def __init__(self, network: Any, *, grey: bool) -> None:
        super().__init__()
        self.network, self.grey = network, grey
        self.eval()

    def forward(self, images: Tensor) -> Any:
        return self.network.features(images.mean(1, True) if self.grey else images)


class _Outputs(_Features):
    def forward(self, images: Tensor) -> Any:
        return self.network.head(super().forward(images))


class _Graph(_Features):
    def forward(self, images: Tensor) -> Any:
        features = super().forward(images.permute(0, 3, 1, 2).float())  # from (N, S, S, 3)
        return self.network.head(features), features


@dataclass(frozen=True, kw_only=True)
class FittedNetwork(FittedModel):
    network: nn.Module  # with `features(images)` and `head(features)`
    name: str
    size: Size
    history: History
    description: Description
    weights: bytes  # as a safetensors file
    grey: bool = False
    shows_pixels: bool = False

    @property
    def files(self) -> Mapping[str, bytes]:
        return {network_file(self.name): self.weights}

    @property
    def precomputed(self) -> Precomputed:
        return {"pixels": lambda images: images.features(Thumbnail(self.size))}

    @property
    def parameters(self) -> int:
        return sum(part.numel() for part in self.network.parameters())

    def outputs(self, images: ImageSet) -> Outputs:
        return self.outputs_of(images.features(Thumbnail(self.size)))

    def outputs_of(self, pixels: NDArray[np.uint8]) -> Outputs:
        return self._run(_Outputs, pixels)

    def regions(self, images: ImageSet) -> list[RegionMap]:
        pixels = images.features(Thumbnail(self.size))
        return [occlusion_map(self.outputs_of, each) for each in pixels]

    def features(self, images: ImageSet) -> NDArray[np.float32]:
        return self.features_of(images.features(Thumbnail(self.size)))

    def features_of(self, pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
        return self._run(_Features, pixels)

    def graph(self) -> onnx.ModelProto:
        return to_onnx(_Graph(self.network, grey=self.grey), self.size, ["outputs", "features"])

    def _run(self, part: type[_Features], pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
        return predict_scores(part(self.network, grey=self.grey), channels_first(pixels)).numpy()


def _loss_of(examples: TrainingSet) -> Loss | None:
    """The objective's loss, for torch. None for class ids, whose loss is the loop's own."""
    objective = examples.head_objective
    if examples.targets.ndim == 1 and examples.targets.dtype.kind == "i":
        return None

    def loss(scores: Tensor, labels: Tensor) -> Tensor:
        targets = labels.cpu().numpy()
        losses, gradient = objective.network_loss(scores.detach().cpu().numpy(), targets)
        value, slope, share = (
            torch.tensor(each, dtype=scores.dtype, device=scores.device)
            for each in (losses, gradient, objective.sample_weights(targets))
        )
        return share * (value + (slope * (scores - scores.detach())).sum(1))  # the sum is 0

    return loss


def tensors_of(examples: TrainingSet, size: Size) -> Examples:
    """With uint8 (N, 3, height, width) inputs."""
    labels = torch.tensor(examples.targets)
    if labels.is_floating_point():
        labels = labels.float()  # MPS has no float64
    return Examples(channels_first(examples.images.features(Thumbnail(size))), labels)


@dataclass(frozen=True)
class NetworkLearner(Learner[FittedNetwork]):
    """A subclass says how one kind of network is made, and trains it with `run_recipe`."""

    name: str
    options: Options
    verb: str = field(default="Training", kw_only=True)  # for the progress bar

    @abstractmethod
    def epochs(self, examples: TrainingSet) -> int: ...

    @abstractmethod
    def train(
        self, examples: TrainingSet, stopping: TrainingSet | None, epochs: int
    ) -> FittedNetwork: ...

    def choose_folds(self, examples: TrainingSet, folds: Sequence[Fold]) -> Sequence[Fold]:
        is_small = len(examples) < SMALL_SET
        return merged_folds(examples, folds, FOLDS_OF_A_SMALL_SET) if is_small else folds[:1]

    def fit(self, examples: TrainingSet, learning: Sequence[Mask]) -> list[FittedNetwork]:
        epochs = self.epochs(examples)
        return [self.train(*_inner_split(examples.take(mask)), epochs) for mask in learning]

    def refit(self, validation: CrossValidation[FittedNetwork]) -> FittedNetwork:
        history, epochs = validation.models[0].history, self.epochs(validation.examples)
        # A cycle that ran to its end is repeated whole: its last epochs differ only by noise.
        if history.ending != "finished" or 2 * history.kept_epoch <= epochs:
            epochs = history.kept_epoch
        return replace(self, verb="Refitting").train(validation.examples, None, epochs)

    def describe(self, validation: CrossValidation[FittedNetwork]) -> Description:
        fitted = validation.models[0]
        more = {"size": fitted.size, "history": fitted.history.as_json()}
        return replace(fitted.description, details=fitted.description.details | more)


def run_recipe(
    network: nn.Module,
    recipe: Recipe,
    examples: TrainingSet,
    learning: Examples,
    stopping: Examples | None = None,
    *,
    device: str | None,
    title: str,
) -> History:
    """Train on the task's own loss."""
    history = fit(
        network,
        learning,
        recipe,
        validation=stopping,
        loss=_loss_of(examples),
        seed=examples.seed,
        device=device,
        description=title,
    )
    if history.ending == "diverged":
        raise InputError(
            f"{title}: the loss overflowed. Leave that model out of --models or, in a network "
            "of your own, add batchnorm or use fewer layers."
        )
    return history


def merged_folds(examples: TrainingSet, folds: Sequence[Fold], count: int) -> Sequence[Fold]:
    """Fewer and larger folds that hold out the same images, unless a label would go unlearned."""
    merged = [
        Fold(
            np.all([each.learning for each in folds[start::count]], axis=0),
            np.any([each.held for each in folds[start::count]], axis=0),
        )
        for start in range(min(count, len(folds)))
    ]

    def fewest_strata(some: Sequence[Fold]) -> int:
        return min(len(np.unique(examples.strata[each.learning])) for each in some)

    return merged if fewest_strata(merged) == fewest_strata(folds) else folds


def _inner_split(examples: TrainingSet) -> tuple[TrainingSet, TrainingSet | None]:
    """Images to learn from, and whole groups that say when to stop."""
    inner = make_folds(examples.strata, examples.groups, examples.seed, most=_INNER_FOLDS) == 0
    if inner.sum() < _FEWEST_FOR_STOPPING or inner.mean() > 1 / 3:
        return examples, None
    return examples.take(~inner), examples.take(inner)
