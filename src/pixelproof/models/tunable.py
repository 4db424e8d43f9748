"""A pretrained backbone under a linear head, as a module to train and as a model to save."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from pixelproof.data import Size, sides
from pixelproof.features.export import to_onnx
from pixelproof.features.extractor import Thumbnail
from pixelproof.features.graphs import GraphBuilder
from pixelproof.features.image_set import ImageSet
from pixelproof.features.lean import make_lean
from pixelproof.features.pooling import Normalise, has_class_token, last_grid
from pixelproof.models.base import FittedModel, Outputs, Precomputed, RegionMap
from pixelproof.models.head import Head
from pixelproof.nets.device import quick_products
from pixelproof.nets.storage import network_file, weights_bytes
from pixelproof.nets.training import channels_first, predict_scores

_THUMBNAIL = "thumbnail"  # its own name for its input, which in a blend it shares


class Tunable(nn.Module):
    """Takes (N, 3, H, W) in 0 to 255. Its head sees the mean patch, and any class token."""

    def __init__(self, backbone: Any, size: tuple[int, int]) -> None:
        """It gives its features until it has a head."""
        super().__init__()
        backbone.reset_classifier(0)
        self.backbone, self.size = backbone, size
        self.normalise = Normalise(backbone.pretrained_cfg)
        self.head: nn.Module = nn.Identity()
        self.eval()

    def with_head(self, start: Head, features: NDArray[np.float32]) -> "Tunable":
        """A copy. A head that is already fitted sends back no wild gradients."""
        tunable = deepcopy(self)
        tunable.head = _StandardisedHead(start, features)
        return tunable

    def train(self, mode: bool = True) -> Self:
        """Batch norm keeps its statistics: those of small batches would shift every answer."""
        super().train(mode)
        for module in self.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.eval()
        return self

    def features_and_patches(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """(N, D), and (N, rows, columns, C), whose mean is the first C of those D."""
        image = self.normalise(images.permute(0, 2, 3, 1))
        if tuple(image.shape[2:]) != self.size:
            image = functional.interpolate(image, self.size, mode="bilinear")
        if not has_class_token(self.backbone):
            grid = last_grid(self.backbone, image)
            return grid.mean((2, 3)), grid.permute(0, 2, 3, 1)
        tokens = self.backbone.forward_features(image)
        patches = tokens[:, self.backbone.num_prefix_tokens :]
        features = torch.cat([patches.mean(1), tokens[:, 0]], dim=1)
        return features, patches.reshape(-1, *self.backbone.patch_embed.grid_size, tokens.shape[2])

    def forward(self, images: Tensor) -> Tensor:
        outputs: Tensor = self.head(self.features_and_patches(images)[0])
        return outputs


class _StandardisedHead(nn.Module):
    """On standardised features, so that one learning rate suits every backbone and set."""

    centre: Tensor
    scale: Tensor

    def __init__(self, start: Head, features: NDArray[np.float32]) -> None:
        super().__init__()
        centre, deviation = features.mean(axis=0), features.std(axis=0)
        scale = np.maximum(deviation, 0.1 * deviation.mean() + 1e-6)
        self.register_buffer("centre", torch.tensor(centre))
        self.register_buffer("scale", torch.tensor(scale)[:, None])
        self.weights = nn.Parameter(torch.tensor(start.weights).float() * self.scale)
        self.bias = nn.Parameter(torch.tensor(start(centre)).float())

    def forward(self, features: Tensor) -> Tensor:
        with torch.autocast(features.device.type, enabled=False):  # a value needs all its digits
            return (features.float() - self.centre) @ (self.weights / self.scale) + self.bias


class _Parts(nn.Module):
    """From `pixels`, uint8 (N, H, W, 3), to `outputs`, `features` and `regions`."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        features, patches = self.network.features_and_patches(pixels.permute(0, 3, 1, 2).float())
        head, (rows, columns, channels) = self.network.head, map(int, patches.shape[1:])
        weights = (head.weights / head.scale)[:channels] / (rows * columns)
        return head(features), features, (patches - head.centre[:channels]) @ weights


@contextmanager
def placed(network: nn.Module, device: str) -> Iterator[None]:
    """Networks wait on the CPU, since a GPU may not hold one for each fold."""
    network.to(device)
    try:
        yield
    finally:
        network.cpu()


@dataclass(frozen=True, kw_only=True)
class TunedModel(FittedModel):
    network: Tunable
    name: str
    weights_name: str  # timm's, of the backbone
    size: Size  # of its input
    device: str
    is_rough: bool  # whether it may answer in bfloat16, as a model that is never saved may
    backbone = None  # no frozen one, which the other members of a blend could share

    @property
    def parameters(self) -> int:
        return sum(part.numel() for part in self.network.parameters())

    @property
    def files(self) -> Mapping[str, bytes]:
        """Under timm's own names, so that the weights load into its model."""
        head: Any = self.network.head
        tensors = self.network.backbone.state_dict()
        tensors |= {"centre": head.centre, "weights": head.weights / head.scale, "bias": head.bias}
        about = {"backbone": self.weights_name, "size": json.dumps(self.network.size)}
        return {network_file(self.name): weights_bytes(tensors, **about)}

    @property
    def precomputed(self) -> Precomputed:
        return {_THUMBNAIL: lambda images: images.features(Thumbnail(self.size))}

    def outputs(self, images: ImageSet) -> Outputs:
        return self.outputs_of(channels_first(images.features(Thumbnail(self.size))))

    def outputs_of(self, images: Tensor) -> Outputs:
        precision = quick_products(torch.device(self.device)) if self.is_rough else nullcontext()
        with placed(self.network, self.device), precision:
            return predict_scores(self.network, images).float().numpy()

    def features(self, images: ImageSet) -> NDArray[np.float32]:
        return self._part(1, images)

    def regions(self, images: ImageSet) -> list[RegionMap]:
        return list(self._part(2, images))

    def graph(self) -> onnx.ModelProto:
        network = deepcopy(self.network)
        if has_class_token(network.backbone):
            make_lean(network.backbone)
        model = to_onnx(_Parts(network), self.size, ["outputs", "features", "regions"])
        for node in model.graph.node:
            node.input[:] = [_THUMBNAIL if each == "pixels" else each for each in node.input]
        GraphBuilder(model, "tuned", at_start=True).add("Identity", "pixels", name=_THUMBNAIL)
        blank = torch.zeros((1, *sides(self.size), 3), dtype=torch.uint8)
        _, features, regions = _Parts(network)(blank)
        GraphBuilder(model, "tuned").set_model_outputs(regions.shape[1:], features.shape[1])
        return model

    def _part(self, number: int, images: ImageSet) -> NDArray[np.float32]:
        parts, thumbnail = _Parts(self.network), Thumbnail(self.size)
        batches = torch.tensor(images.features(thumbnail)).split(max(8, thumbnail.batch))
        with placed(parts, self.device), torch.no_grad():
            return torch.cat([parts(e.to(self.device))[number].cpu() for e in batches]).numpy()
