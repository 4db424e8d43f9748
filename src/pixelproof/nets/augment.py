"""Random changes to a whole batch at once. Each takes and returns (N, C, H, W)."""

import torch
from torch import Tensor
from torch.nn import functional


def shift(images: Tensor, generator: torch.Generator, *, max_shift: int) -> Tensor:
    """Move each image by up to `max_shift` whole pixels each way, repeating its edge."""
    count, _, height, width = images.shape
    padded = functional.pad(images, [max_shift] * 4, mode="replicate")
    crops = padded.unfold(2, height, 1).unfold(3, width, 1)  # a view: (N, C, down, across, H, W)
    shifts = torch.randint(2 * max_shift + 1, (2, count), generator=generator)
    down, across = shifts.to(images.device)
    return crops[torch.arange(count, device=images.device), :, down, across]


def crop_and_mirror(
    images: Tensor, generator: torch.Generator, *, smallest: float, side: int, mirror: bool = True
) -> Tensor:
    """Crop each image to `smallest` of each side or more, at `side` pixels; mirror half of them."""
    count = len(images)
    sides = smallest + (1 - smallest) * torch.rand(count, 2, generator=generator)
    centres = (1 - sides) * (2 * torch.rand(count, 2, generator=generator) - 1)
    if mirror:
        sides[:, 0] *= 2 * torch.randint(2, (count,), generator=generator) - 1
    affine = torch.cat([torch.diag_embed(sides), centres[..., None]], dim=2)  # (N, 2, 3)
    grid = functional.affine_grid(
        affine.to(images.device), [count, 1, side, side], align_corners=False
    )
    # The grid stays inside the image, so reflection only touches the outer half pixel.
    return functional.grid_sample(images, grid, padding_mode="reflection", align_corners=False)


def relight(images: Tensor, generator: torch.Generator, *, strength: float) -> Tensor:
    """Scale each image's brightness and contrast by up to 1 ± `strength`. Values are 0 to 255."""
    draws = torch.rand(2, len(images), 1, 1, 1, generator=generator).to(images.device)
    brightness, contrast = 1 + strength * (2 * draws - 1)
    mean = images.mean((1, 2, 3), keepdim=True)
    return torch.clamp(brightness * (mean + contrast * (images - mean)), 0, 255)


def tint(images: Tensor, generator: torch.Generator, *, strength: float) -> Tensor:
    """Scale each channel of each image by up to 1 ± `strength`, as another lamp would."""
    draws = torch.rand(*images.shape[:2], 1, 1, generator=generator).to(images.device)
    return torch.clamp(images * (1 + strength * (2 * draws - 1)), 0, 255)
