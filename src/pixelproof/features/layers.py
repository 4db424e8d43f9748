"""A pretrained backbone opened up: the maps at each depth, and what drives one unit."""

import threading
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from huggingface_hub import try_to_load_from_cache
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter
from timm.data.imagenet_info import ImageNetInfo
from torch import Tensor

from pixelproof.data import resize
from pixelproof.features.pooling import Normalise
from pixelproof.features.weights import DINOV2, MOBILENET, load_pretrained

Floats = NDArray[np.float32]

# timm's name, the input's side, and the stages or blocks to show.
_BACKBONES = {
    "mobilenet": (MOBILENET, 224, [0, 1, 2, 3, 4]),
    "dinov2": (DINOV2, 224, [0, 2, 5, 8, 11]),
}


@dataclass(frozen=True, kw_only=True)
class Insides:
    pixels: NDArray[np.uint8]  # (size, size, 3), as the backbone saw them
    maps: dict[str, Floats]  # (channels, height, width) by layer name, shallowest first
    labels: dict[str, float]  # its own likeliest labels; empty where it was trained with none


class OpenBackbone:
    def __init__(self, name: str) -> None:
        timm_name, self.size, self._indices = _BACKBONES[name]
        self._network = load_pretrained(timm_name, None, self.size).requires_grad_(False)
        self._normalise = Normalise(self._network.pretrained_cfg)
        info = self._network.feature_info
        self._names = [info[index]["module"] for index in self._indices]
        self.parameters: int = sum(part.numel() for part in self._network.parameters())

    def look(self, picture: NDArray[np.uint8]) -> Insides:
        """`picture` is (H, W, 3) sRGB of any size."""
        pixels = resize(picture, self.size)
        last, maps = self._network.forward_intermediates(self._image(pixels), indices=self._indices)
        named = {name: each[0].numpy() for name, each in zip(self._names, maps, strict=True)}
        return Insides(pixels=pixels, maps=named, labels=self._labels(last))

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
        if not self._network.num_classes:
            return {}
        best, names = self._network.forward_head(features)[0].softmax(0).topk(5), ImageNetInfo()
        return {
            names.index_to_description(index).split(",")[0]: chance
            for chance, index in zip(best.values.tolist(), best.indices.tolist(), strict=True)
        }


_opening = threading.Lock()
_opened = cache(OpenBackbone)


def open_layers(name: str) -> OpenBackbone:
    """`mobilenet` or `dinov2`, loaded once for every caller. The first use may download it."""
    with _opening:
        return _opened(name)


def is_downloaded(name: str) -> bool:
    found = try_to_load_from_cache(f"timm/{_BACKBONES[name][0]}", "model.safetensors")
    return isinstance(found, str)


def liveliest(maps: Floats, count: int) -> NDArray[np.intp]:
    """The channels that vary most across the picture, in their own order.

    >>> liveliest(np.array([[[0, 1]], [[5, 5]], [[0, 9]]], np.float32), 2).tolist()
    [0, 2]
    """
    return np.sort(np.argsort(-maps.std(axis=(1, 2)), kind="stable")[:count])


def standardised(maps: Floats) -> Floats:
    """Each map in deviations from its own mean, up to three, so that faint ones show too."""
    centred = maps - maps.mean(axis=(1, 2), keepdims=True)
    return np.asarray(centred / (centred.std(axis=(1, 2), keepdims=True) + 1e-12)).clip(-3, 3)
