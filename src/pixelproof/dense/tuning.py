"""Fine-tuning the encoder, under a decoder that has already learned from its frozen features."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from timm.layers.pos_embed import resample_abs_pos_embed
from torch import Tensor

from pixelproof.data.labels.shapes.annotations import Legend
from pixelproof.dense.crops import Crop, ZoomingSampler
from pixelproof.dense.encoder import BLOCKS, CODE_LIMIT
from pixelproof.dense.geometry import LARGEST_TILE
from pixelproof.dense.network import Decoder
from pixelproof.dense.presets import CROP_SIDE
from pixelproof.dense.training import Training
from pixelproof.dense.views import ViewStore
from pixelproof.features.pooling import Normalise
from pixelproof.nets.augment import LIGHT, changed
from pixelproof.nets.device import quick_products
from pixelproof.nets.training import optimiser_for
from pixelproof.nets.tuning import choose_attention, tuning_recipe

_DECODER_RATE = 0.25  # of the rate at which it learned


class Tuning(Training):
    """Trains `backbone` in place. Each crop's features come from its pixels, not from the store."""

    _sampler = ZoomingSampler

    def __init__(
        self,
        store: ViewStore,
        legend: Legend,
        steps: int,
        seed: int,
        device: str,
        *,
        backbone: Any,
        start: Decoder,
    ) -> None:
        super().__init__(store, legend, steps, seed, device, rate=_DECODER_RATE)
        self._network.load_state_dict(start.state_dict())
        choose_attention(backbone, device, CROP_SIDE**2)
        self._backbone, self._recipe = backbone.to(device).train(), tuning_recipe(backbone)
        self._normalise = Normalise(backbone.pretrained_cfg).to(device)
        self._matrix = torch.tensor(store.projection.matrix, dtype=torch.float32, device=device)
        self._offset = torch.tensor(store.projection.offset, dtype=torch.float32, device=device)
        self._generator = torch.Generator().manual_seed(seed)
        grids = [each.plan.window.grid for each in store.views]
        self._tile = np.minimum(np.median(grids, axis=0).astype(int), LARGEST_TILE)
        self._add(optimiser_for(backbone, self._recipe))

    def _backward(self, loss: Tensor) -> None:
        super()._backward(loss)
        longest = self._recipe.longest_gradient or math.inf
        torch.nn.utils.clip_grad_norm_(self._backbone.parameters(), longest)

    def _codes(self, crops: Sequence[Crop]) -> Tensor:
        axes = [tuple(np.flatnonzero(crop.flips).tolist()) for crop in crops]
        pixels = np.stack([np.flip(c.pixels, own) for c, own in zip(crops, axes, strict=True)])
        images = torch.from_numpy(pixels).to(self._device).permute(0, 3, 1, 2).float()
        images = changed(images, self._generator, change=LIGHT)
        with quick_products(self._device):
            patches = self._patches(self._normalise(images.permute(0, 2, 3, 1)))
        codes = (patches.float() @ self._matrix + self._offset).clamp(-CODE_LIMIT, CODE_LIMIT)
        return torch.stack([each.flip(own) for each, own in zip(codes, axes, strict=True)])

    def _patches(self, images: Tensor) -> Tensor:
        """As the encoder's graph gives them, for a crop from anywhere in a tile."""
        backbone = self._backbone
        grid = backbone.patch_embed.proj(images).permute(0, 2, 3, 1)
        count, rows, columns, width = grid.shape
        tile = np.maximum(self._tile, (rows, columns))
        positions = resample_abs_pos_embed(backbone.pos_embed, tile.tolist())
        top, left = self._random.integers(tile - (rows, columns) + 1)
        grid = grid + positions[0, 1:].reshape(*tile, width)[top:, left:][:rows, :columns]
        first = (backbone.cls_token + positions[:, :1]).expand(count, -1, -1)
        tokens, kept = torch.cat([first, grid.flatten(1, 2)], dim=1), []
        for number, block in enumerate(backbone.blocks):
            tokens = block(tokens)
            if number in BLOCKS:
                kept.append(backbone.norm(tokens[:, 1:]))
        return torch.cat(kept, dim=2).reshape(count, rows, columns, -1)
