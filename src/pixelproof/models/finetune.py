"""`finetune`: MobileNetV3-Small trained further, starting from its fitted linear head."""

from dataclasses import dataclass, replace
from typing import Any, Self

import torch
from torch import Tensor, nn

from pixelproof.data import sides
from pixelproof.devices import training_device
from pixelproof.errors import InputError
from pixelproof.features.backbones import Backbone
from pixelproof.features.extractor import Thumbnail
from pixelproof.features.pooling import Normalise
from pixelproof.features.registry import SMALL
from pixelproof.features.weights import load_pretrained
from pixelproof.models.base import Candidate, Context, TrainingSet
from pixelproof.models.description import Description, Pretrained, resized
from pixelproof.models.head import Head, fit_heads
from pixelproof.models.trained import FittedNetwork, NetworkLearner, tensors_of
from pixelproof.nets.augment import crop_and_mirror, relight
from pixelproof.nets.recipes import Recipe
from pixelproof.nets.storage import weights_bytes

_EPOCHS = 10
_RATE = 8e-4
_HEAD_C = 0.01
_FROZEN_STAGES = 2  # edges and colours carry over, and their large maps are the slowest to train
_STRONG_CROP, _GENTLE_CROP = 0.5, 0.93  # the least that is kept of each side
_CROP_SIZE = 5 / 7  # of the working size: things keep about their scale, at half the work
_MOST_BYTES = 4 * 2**30


def finetune_candidate(context: Context, *, strong: bool = False) -> Candidate:
    """`strong` augmentation mirrors and crops deeply, which can change an image's label."""
    training_device(context.options.device)
    backbone = replace(context, side=None, aspect=1).backbone(SMALL)
    needed = len(context.images) * Thumbnail(backbone.size).row.itemsize
    if needed > _MOST_BYTES:
        fitting = int(max(sides(backbone.size)) * (_MOST_BYTES / needed) ** 0.5)
        raise InputError(
            f"finetune keeps its images in memory, and at {backbone.size} pixels these need "
            f"{needed / 2**30:.1f} GB. Use --size {fitting} or less, or a frozen model."
        )
    learner = FineTuner("finetune", context.options, backbone, strong)
    return Candidate([backbone, Thumbnail(backbone.size)], learner.cross_validate)


class Tunable(nn.Module):
    """A backbone's mean features under a linear head. Takes (N, 3, H, W) in 0 to 255."""

    centre: Tensor

    def __init__(self, backbone: Any, start: Head) -> None:
        super().__init__()
        self.normalise = Normalise(backbone.pretrained_cfg)
        # Under timm's own names, so that the saved weights load into its model.
        self.conv_stem, self.bn1, self.blocks = backbone.conv_stem, backbone.bn1, backbone.blocks
        self._frozen().requires_grad_(False)
        self.register_buffer("centre", torch.tensor(start.mean))
        self.weights = nn.Parameter(torch.tensor(start.weights))
        self.bias = nn.Parameter(torch.tensor(start.bias))
        self.eval()

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self._frozen().eval()  # frozen layers keep their batch norm statistics too
        return self

    def features(self, images: Tensor) -> Tensor:
        stem = self.bn1(self.conv_stem(self.normalise(images.permute(0, 2, 3, 1))))
        maps: Tensor = self.blocks(stem)
        return maps.mean((2, 3))

    def head(self, features: Tensor) -> Tensor:
        return (features - self.centre) @ self.weights + self.bias

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.features(images))

    def _frozen(self) -> nn.Module:
        return nn.Sequential(self.conv_stem, self.bn1, *self.blocks[:_FROZEN_STAGES])


@dataclass(frozen=True)
class FineTuner(NetworkLearner):
    backbone: Backbone
    strong: bool

    def epochs(self, examples: TrainingSet) -> int:
        return self.options.epochs or _EPOCHS

    def train(
        self, examples: TrainingSet, stopping: TrainingSet | None, epochs: int
    ) -> FittedNetwork:
        about, network = self.backbone.about, self.starting_point(examples)
        recipe, learning = self._recipe(epochs), tensors_of(examples, self.backbone.size)
        watched = tensors_of(stopping, self.backbone.size) if stopping else None
        history = self.run_recipe(network, recipe, examples, learning, watched)
        details = {"backbone": about.name, "licence": about.licence, "mirrored": self.strong}
        return FittedNetwork(
            network=network,
            name=self.name,
            size=about.size,
            history=history,
            description=Description(
                kind="fine-tuned",
                summary="a pretrained network, trained further",
                method=f"{about.name}, fine-tuned on {resized(about.size)}",
                size=about.size,
                pretrained=(Pretrained(about.name, about.licence),),
                details=details | recipe.as_json(),
            ),
            weights=weights_bytes(network, backbone=about.name, size=str(about.size)),
        )

    def starting_point(self, examples: TrainingSet) -> Tunable:
        """A head that is already fitted sends back no wild gradients to wreck the features."""
        features = examples.images.features(self.backbone, self.backbone.columns("last mean"))
        (head,) = fit_heads(features, examples.targets, examples.head_objective, [_HEAD_C])
        return Tunable(load_pretrained(self.backbone.about.name, self.options.weights_folder), head)

    def _recipe(self, epochs: int) -> Recipe:
        return Recipe(
            epochs=epochs,
            batch_size=32,
            learning_rate=_RATE,
            weight_decay=0.05,
            balanced=True,
            label_smoothing=0.1,
            augment=self._augment,
            augmented_share=0.9,  # batch norm ends on whole images, as it will meet them
            patience=max(3, epochs // 2),
        )

    def _augment(self, images: Tensor, generator: torch.Generator) -> Tensor:
        whole = max(sides(self.backbone.size))
        side = max(round(_CROP_SIZE * whole), min(whole, 96)) if self.strong else whole
        smallest = _STRONG_CROP if self.strong else _GENTLE_CROP
        crops = crop_and_mirror(images, generator, smallest=smallest, side=side, mirror=self.strong)
        return relight(crops, generator, strength=0.15)
