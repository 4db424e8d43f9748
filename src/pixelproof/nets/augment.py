"""Random changes to a whole batch at once. Each takes and returns (N, C, H, W)."""

import math
from collections.abc import Collection, Mapping

import torch
from torch import Tensor
from torch.nn import functional

# Each leaves the labels of some sets as they are, and changes those of others.
MIRRORS, FLIPS, QUARTER_TURNS = "mirrors", "upside down", "quarter turns"
TURNS, ZOOMS, LIGHT = _GRADED = "small turns", "zooms", "light"
CHANGES = (MIRRORS, FLIPS, QUARTER_TURNS, TURNS, ZOOMS, LIGHT)

# The most of each, either way.
_SHIFT = 0.06  # of a side
_TURN = math.radians(15)
_ZOOM, _STRETCH = 0.2, 0.08  # logarithms of factors
_LIGHT, _TINT = 0.25, 0.05


def shift(images: Tensor, generator: torch.Generator, *, max_shift: int) -> Tensor:
    """Move each image by up to `max_shift` whole pixels each way, repeating its edge."""
    count, _, height, width = images.shape
    padded = functional.pad(images, [max_shift] * 4, mode="replicate")
    crops = padded.unfold(2, height, 1).unfold(3, width, 1)  # a view: (N, C, down, across, H, W)
    shifts = torch.randint(2 * max_shift + 1, (2, count), generator=generator)
    down, across = shifts.to(images.device)
    return crops[torch.arange(count, device=images.device), :, down, across]


def vary(images: Tensor, generator: torch.Generator, *, changes: Collection[str]) -> Tensor:
    """Shift each image a little, and make each of these `CHANGES` to a random degree."""

    def draws(change: str) -> Tensor:
        evenly = 2 * torch.rand(len(images), generator=generator) - 1
        return evenly * (change in changes)

    shifts = _SHIFT * (2 * torch.rand(len(images), 2, generator=generator) - 1)
    degrees = {change: draws(change) for change in CHANGES}
    varied = _warped(images, degrees, shifts, stretch=draws(ZOOMS))
    return changed(varied, generator, change=LIGHT) if LIGHT in changes else varied


def changed(images: Tensor, generator: torch.Generator, *, change: str) -> Tensor:
    """Make one of the `CHANGES` to every image, to see whether a model's answers survive it."""
    if change == LIGHT:
        return tint(relight(images, generator, strength=_LIGHT), generator, strength=_TINT)
    none = torch.zeros(len(images))
    degree = 2 * torch.rand(len(images), generator=generator) - 1
    degrees = dict.fromkeys(CHANGES, none) | {change: degree if change in _GRADED else none + 1}
    return _warped(images, degrees, torch.zeros(len(images), 2), stretch=none)


def _warped(
    images: Tensor, degrees: Mapping[str, Tensor], shifts: Tensor, *, stretch: Tensor
) -> Tensor:
    """A degree is from -1 to 1. A change that has no degrees is made where it is above 0."""
    height, width = images.shape[2:]
    angle = _TURN * degrees[TURNS] + torch.pi / 2 * (degrees[QUARTER_TURNS] > 0)
    cosine, sine = angle.cos(), angle.sin()
    turn = torch.stack([cosine, -sine * height / width, sine * width / height, cosine], dim=1)
    signs = 1 - 2 * (torch.stack([degrees[MIRRORS], degrees[FLIPS]], dim=1) > 0)
    logs = _ZOOM * degrees[ZOOMS][:, None] + _STRETCH * torch.stack([stretch, -stretch], dim=1)
    linear = turn.reshape(-1, 2, 2) * (signs * logs.exp())[:, None]
    affine = torch.cat([linear, 2 * shifts[..., None]], dim=2).to(images.device)
    grid = functional.affine_grid(affine, list(images.shape), align_corners=False)
    # Mirroring at the edge would show things twice, which changes a count.
    return functional.grid_sample(images, grid, padding_mode="border", align_corners=False)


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
