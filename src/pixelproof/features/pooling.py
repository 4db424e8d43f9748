"""A pretrained network cut down to a feature extractor, as a PyTorch module."""

import math
from typing import Any

import torch
from timm.models.vision_transformer import VisionTransformer
from torch import Tensor, nn

from pixelproof.features.lean import make_lean


class Normalise(nn.Module):
    """uint8 (N, H, W, 3) to the float (N, 3, H, W) that the weights were trained on."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, specification: dict[str, Any]) -> None:
        super().__init__()
        self.register_buffer("mean", 255 * torch.tensor(specification["mean"]).view(1, -1, 1, 1))
        self.register_buffer(
            "deviation", 255 * torch.tensor(specification["std"]).view(1, -1, 1, 1)
        )

    def forward(self, pixels: Tensor) -> Tensor:
        return (pixels.permute(0, 3, 1, 2).float() - self.mean) / self.deviation


class Pooled(nn.Module):
    """Gives `pooled` (N, D), and `patches` (N, h, w, C), whose mean is the first C of those D."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.normalise = Normalise(network.pretrained_cfg)
        self.network = network
        self.is_transformer = has_class_token(network)
        if self.is_transformer:
            make_lean(network)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        pieces, patches = self.pieces(pixels)
        return torch.cat(list(pieces.values()), dim=1), patches

    def pieces(self, pixels: Tensor) -> tuple[dict[str, Tensor], Tensor]:
        """The named pieces of `pooled`, in order, and the patches."""
        image = self.normalise(pixels)
        if self.is_transformer:
            return self._transformer_pieces(image)
        grid = last_grid(self.network, image)  # (N, C, h, w)
        return {"last mean": grid.mean((2, 3))}, grid.permute(0, 2, 3, 1)

    def _transformer_pieces(self, image: Tensor) -> tuple[dict[str, Tensor], Tensor]:
        depth = len(self.network.blocks)
        blocks = self.network.forward_intermediates(
            image,
            indices=[depth * sixths // 6 - 1 for sixths in (3, 4, 5, 6)],
            return_prefix_tokens=True,
            norm=True,
            output_fmt="NLC",
            intermediates_only=True,
        )
        patches = torch.cat([each for each, _ in blocks], dim=2)  # (N, h * w, 4C)
        # A product averages several times faster than the runtime's mean over a middle axis.
        averaging = torch.full((1, int(patches.shape[1])), 1 / int(patches.shape[1])).to(patches)
        mean = averaging @ patches
        pooled = {
            "mean": mean[:, 0],
            "token": torch.cat([tokens[:, 0] for _, tokens in blocks], dim=1),
            "spread": (averaging @ (patches - mean).square())[:, 0].sqrt(),  # tells textures apart
        }
        width = self.network.embed_dim
        pieces: dict[str, Tensor] = {}
        for kind, values in pooled.items():
            pieces |= {f"earlier {kind}": values[:, :-width], f"last {kind}": values[:, -width:]}
        rows, columns = self.network.patch_embed.dynamic_feat_size(image.shape[2:])
        return pieces, patches.reshape(-1, int(rows), int(columns), len(blocks) * width)


def last_grid(network: Any, image: Tensor) -> Tensor:
    """The last feature maps of any timm model, as (N, C, h, w)."""
    output: Tensor = network.forward_features(image)
    if isinstance(output, list):  # branches at several scales, which only its own head joins
        joined: Tensor = network.forward_head(output, pre_logits=True)
        return joined[:, :, None, None]
    if output.ndim == 3:  # (N, tokens, C), where a class token or the like may come first
        side = math.isqrt(int(output.shape[1]) - getattr(network, "num_prefix_tokens", 0))
        tokens = output[:, -side * side :]
        return tokens.transpose(1, 2).reshape(-1, int(tokens.shape[2]), side, side)
    channels_last = getattr(network, "output_fmt", "NCHW") == "NHWC"
    return output.permute(0, 3, 1, 2) if channels_last else output


def has_class_token(network: Any) -> bool:
    return isinstance(network, VisionTransformer) and bool(network.has_class_token)
