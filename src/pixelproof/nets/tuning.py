"""The recipe by which any pretrained backbone is trained further, under a head or a decoder."""

from collections.abc import Mapping
from typing import Any

import torch
from timm.layers.attention import Attention
from timm.models import group_parameters
from timm.models.vision_transformer import VisionTransformer
from torch import nn

from pixelproof.nets.device import training_dtype
from pixelproof.nets.recipes import Recipe

# Of the last layer. Adam moves all weights alike, and a transformer's are the smaller.
_TRANSFORMER_RATE, _CONVOLUTION_RATE = 8e-5, 2e-4
_FIRST_LAYER = 0.2  # its rate over the last one's: edges and colours mostly carry over
_MOST_PLAIN_PATCHES = 1000  # plain attention keeps a number for each pair of them


def tuning_recipe(backbone: Any, *, prefix: str = "", epochs: int = 1) -> Recipe:
    """AdamW, at a rate that rises from the first layer to the last.

    backbone: a timm model.
    prefix:   what the names of its parameters start with, in the module that is trained.
    epochs:   the number of passes over the images.
    """
    is_transformer = isinstance(backbone, VisionTransformer)
    depths = _depths(backbone)
    return Recipe(
        epochs=epochs,
        batch_size=16,
        learning_rate=_TRANSFORMER_RATE if is_transformer else _CONVOLUTION_RATE,
        weight_decay=0.05,
        rate_factors={prefix + name: _FIRST_LAYER ** (1 - depth) for name, depth in depths.items()},
        longest_gradient=1.0,
        has_large_products=is_transformer,
    )


def choose_attention(backbone: nn.Module, device: str, patches: int) -> None:
    """In bfloat16 on a CPU, a step with plain attention takes a quarter less time than a fused one.

    backbone: a timm model, which is changed in place.
    device:   where it will be trained.
    patches:  of each image.
    """
    dtype = training_dtype(torch.device(device), has_large_products=True)
    if device == "cpu" and dtype == torch.bfloat16 and patches <= _MOST_PLAIN_PATCHES:
        for module in backbone.modules():
            if isinstance(module, Attention):
                module.fused_attn = False  # type: ignore[misc]


def _depths(backbone: nn.Module) -> Mapping[str, float]:
    """From 0 for the parameters of the first layer to 1 for those of the last."""
    matcher = backbone.group_matcher(coarse=False)  # type: ignore[operator]
    layers: dict[str, int] = group_parameters(backbone, matcher, reverse=True)
    last = max(1, *layers.values())
    return {name: layer / last for name, layer in layers.items()}
