"""The same vision transformer in fewer operations, since each is one more pass over memory."""

from typing import Any

import torch
from timm.layers.attention import Attention
from timm.layers.layer_scale import LayerScale
from timm.layers.mlp import Mlp
from torch import Tensor, nn


class LeanAttention(nn.Module):
    """timm's plain attention, with the queries' scale in their weights and fewer transposes."""

    def __init__(self, attention: Attention) -> None:
        super().__init__()
        self.qkv, self.proj, self.heads = attention.qkv, attention.proj, attention.num_heads
        scale = torch.ones(3, self.proj.in_features)
        scale[0] = attention.scale
        _scale_outputs(self.qkv, scale.flatten())

    def forward(self, tokens: Tensor, **no_mask: Any) -> Tensor:
        count, width = int(tokens.shape[1]), self.proj.in_features
        stacked = self.qkv(tokens).reshape(-1, count, 3 * self.heads, width // self.heads)
        queries, keys, values = stacked.transpose(1, 2).split(self.heads, 1)  # (N, heads, T, d)
        mixed = (queries @ keys.transpose(2, 3)).softmax(-1) @ values
        result: Tensor = self.proj(mixed.transpose(1, 2).reshape(-1, count, width))
        return result


def make_lean(transformer: Any) -> None:
    """In place. A block of any other design stays as it is."""
    for block in filter(_is_plain, transformer.blocks):
        block.attn = LeanAttention(block.attn)
        if isinstance(block.ls1, LayerScale):
            _scale_outputs(block.attn.proj, block.ls1.gamma)
            _scale_outputs(block.mlp.fc2, block.ls2.gamma)
            block.ls1 = block.ls2 = nn.Identity()


def _is_plain(block: Any) -> bool:
    attention = getattr(block, "attn", None)
    if type(attention) is not Attention or type(getattr(block, "mlp", None)) is not Mlp:
        return False
    extras = (part for name, part in attention.named_children() if name not in ("qkv", "proj"))
    return hasattr(block, "ls1") and all(isinstance(e, nn.Identity | nn.Dropout) for e in extras)


@torch.no_grad()
def _scale_outputs(layer: nn.Linear, scale: Tensor) -> None:
    layer.weight.mul_(scale[:, None])
    if layer.bias is not None:
        layer.bias.mul_(scale)
