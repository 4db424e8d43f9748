"""A pretrained backbone's feature maps at each depth, and the saliency of one unit."""

import json
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from huggingface_hub import try_to_load_from_cache
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.torch import load_file
from scipy.ndimage import gaussian_filter
from torch import Tensor

from pixelproof.data import Size, resize
from pixelproof.features.pooling import Normalise, has_class_token
from pixelproof.features.registry import BACKBONES, spec_of_weights
from pixelproof.features.weights import imagenet_labels, load_pretrained

Floats = NDArray[np.float32]

_SIDE = 224


@dataclass(frozen=True, kw_only=True)
class Activations:
    pixels: NDArray[np.uint8]  # (size, size, 3), as the backbone saw them
    maps: dict[str, Floats]  # (channels, height, width) by layer name, shallowest first
    labels: dict[str, float]  # its own likeliest labels; empty where it was trained with none


@dataclass(frozen=True)
class Published:
    name: str  # of a registered backbone
    weights: Path | None = None  # the user's folder of them

    def is_on_disk(self) -> bool:
        spec = BACKBONES[self.name]
        found = try_to_load_from_cache(
            f"timm/{spec.weights}", "model.safetensors", revision=spec.revision
        )
        return self.weights is not None or isinstance(found, str)

    def open(self) -> "OpenBackbone":
        spec = BACKBONES[self.name]
        network = load_pretrained(spec.weights, self.weights, _SIDE)
        labels = imagenet_labels() if network.num_classes else []
        return OpenBackbone(network, _SIDE, list(spec.stages), network.forward_head, labels)


@dataclass(frozen=True)
class Tuned:
    """The file that `finetune` left in a run."""

    file: Path
    classes: tuple[str, ...]

    def is_on_disk(self) -> bool:
        return self.file.is_file()

    def open(self) -> "OpenBackbone":
        with safe_open(self.file, "pt") as stored:
            about = stored.metadata()
        spec, size = spec_of_weights(about["backbone"]), json.loads(about["size"])
        size = size if isinstance(size, int) else tuple(size)
        sized: dict[str, Any] = {"img_size": size} if spec.needs_whole_patches else {}
        tensors, network = load_file(self.file), timm.create_model(spec.weights, **sized).eval()
        network.load_state_dict(tensors, strict=False)  # its own head takes the place of timm's

        def head(last: Tensor) -> Tensor:
            if has_class_token(network):
                features = torch.cat([last[:, 1:].mean(1), last[:, 0]], dim=1)
            else:
                features = last.mean((2, 3))
            return (features - tensors["centre"]) @ tensors["weights"] + tensors["bias"]

        return OpenBackbone(network, size, list(spec.stages), head, self.classes)


class OpenBackbone:
    def __init__(
        self,
        network: Any,
        size: Size,
        indices: list[int],
        head: Callable[[Tensor], Tensor],
        labels: Sequence[str],
    ) -> None:
        self._network, self.size, self._indices = network.requires_grad_(False), size, indices
        self._head, self._label_names = head, labels
        self._normalise = Normalise(network.pretrained_cfg)
        self._names = [network.feature_info[index]["module"] for index in indices]

    def forward(self, picture: NDArray[np.uint8]) -> Activations:
        """`picture` is (H, W, 3) sRGB of any size."""
        pixels = resize(picture, self.size)
        last, maps = self._network.forward_intermediates(self._image(pixels), indices=self._indices)
        named = {name: each[0].numpy() for name, each in zip(self._names, maps, strict=True)}
        return Activations(pixels=pixels, maps=named, labels=self._labels(last))

    def influence(self, pixels: NDArray[np.uint8], layer: int, place: tuple[int, ...]) -> Floats:
        """(size, size) in [0, 1]: how strongly each pixel moves one unit, by its gradient."""
        image = self._image(pixels).requires_grad_()
        (maps,) = self._network.forward_intermediates(
            image, indices=[self._indices[layer]], intermediates_only=True, stop_early=True
        )
        (gradient,) = torch.autograd.grad(maps[0][place], image)
        # Strides leave a fine checker in a gradient, which says nothing about the picture.
        strength = gaussian_filter(gradient[0].abs().sum(dim=0).numpy(), sigma=3)
        return np.asarray(strength / max(strength.max(), 1e-30))

    def _image(self, pixels: NDArray[np.uint8]) -> Tensor:
        image: Tensor = self._normalise(torch.tensor(pixels[np.newaxis]))
        return image

    def _labels(self, features: Tensor) -> dict[str, float]:
        if not self._label_names:
            return {}
        best = self._head(features)[0].softmax(0).topk(min(5, len(self._label_names)))
        names = [self._label_names[index] for index in best.indices.tolist()]
        return dict(zip(names, best.values.tolist(), strict=True))


_opening = threading.Lock()


def open_layers(source: Published | Tuned) -> OpenBackbone:
    """Loaded once for every caller. The first use of a published one may download it."""
    with _opening:
        return _opened(source)


@cache
def _opened(source: Published | Tuned) -> OpenBackbone:
    return source.open()


def most_varying(maps: Floats, count: int) -> NDArray[np.intp]:
    """The channels that vary most across the picture, in their own order.

    >>> most_varying(np.array([[[0, 1]], [[5, 5]], [[0, 9]]], np.float32), 2).tolist()
    [0, 2]
    """
    return np.sort(np.argsort(-maps.std(axis=(1, 2)), kind="stable")[:count])


def standardised(maps: Floats) -> Floats:
    """Each map in deviations from its own mean, up to three, so that faint ones show too."""
    centred = maps - maps.mean(axis=(1, 2), keepdims=True)
    return np.asarray(centred / (centred.std(axis=(1, 2), keepdims=True) + 1e-12)).clip(-3, 3)
