"""The decoder: from patch features and pixels to a mask's logits, or to a box in each cell."""

import math
from functools import reduce

import torch
from torch import Tensor, nn
from torch.nn import functional

from pixelproof.dense.encoder import CODE_LIMIT
from pixelproof.dense.geometry import CELL, PATCH

_WIDTH = 96  # channels on the patch grid
CELL_WIDTH = 48
_STEM_WIDTH = 24
_PIXEL_WIDTH = 24
_PIXEL_KERNEL = 5
_DROPOUT = 0.1
_USUAL_BOX = 3.0 * PATCH  # pixels
_FLIPS: tuple[tuple[int, ...], ...] = ((), (0, 1), (1,), (0,))
_RARE = -4.0  # the logit from which the search for objects starts


def _convolution(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    padding = kernel // 2 if kernel > stride else 0
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.change = _convolution(width, width)

    def forward(self, planes: Tensor) -> Tensor:
        change: Tensor = self.change(planes)
        return planes + change


def _doubled(coarse: Tensor, like: Tensor) -> Tensor:
    larger = functional.interpolate(coarse, scale_factor=2.0, mode="nearest")
    return larger[:, :, : like.shape[2], : like.shape[3]]


class Trunk(nn.Module):
    """Features for each cell, of which a patch has four.

    Flipping the grid of features is free, but leaves each patch describing its unflipped self.
    So the first layer is told of the flips, and learns which features change their sign with them.
    """

    mean: Tensor
    deviation: Tensor

    def __init__(self, features: int, mean: Tensor, deviation: Tensor) -> None:
        """`mean` and `deviation` are of the training pixels' three channels."""
        super().__init__()
        self.register_buffer("mean", mean)
        self.register_buffer("deviation", deviation)
        self.even = nn.Parameter(torch.randn(features, _WIDTH) / math.sqrt(3 * features))
        self.odd = nn.Parameter(torch.zeros(2, features, _WIDTH))
        self.first = nn.Sequential(nn.BatchNorm2d(_WIDTH), _Residual(_WIDTH))
        self.half_size = _convolution(_WIDTH, _WIDTH, stride=2)
        self.quarter_size = nn.Sequential(_convolution(_WIDTH, _WIDTH, stride=2), _Residual(_WIDTH))
        self.wide = _Residual(_WIDTH)
        self.split = nn.Sequential(
            _Residual(_WIDTH), _convolution(_WIDTH, 4 * CELL_WIDTH, 1), nn.PixelShuffle(2)
        )
        self.stem = _convolution(3, _STEM_WIDTH, CELL, CELL)
        self.join = _convolution(CELL_WIDTH + _STEM_WIDTH, CELL_WIDTH)
        self.last = _Residual(CELL_WIDTH)

    def standardise(self, pixels: Tensor) -> Tensor:
        """(N, H, W, 3) levels to (N, 3, H, W)."""
        # By whole rows, since three values at a time are too few for vector instructions.
        mean, deviation = (each.repeat(pixels.shape[2]) for each in (self.mean, self.deviation))
        rows = (pixels.flatten(2).float() - mean) / deviation
        return rows.reshape(pixels.shape).permute(0, 3, 1, 2)

    def forward(self, codes: Tensor, planes: Tensor, signs: Tensor) -> Tensor:
        """`codes` is (N, rows, columns, C). `signs` (N or 1, 2) is -1 for each flipped axis."""
        if self.training:
            codes = codes * (torch.rand_like(codes[:, :1, :1]) > _DROPOUT) / (1 - _DROPOUT)
        matrices = self.even + (signs[:, :, None, None] * self.odd).sum(1)  # (N, C, width)
        mixed = (codes.flatten(1, 2) @ matrices).reshape(*codes.shape[:3], _WIDTH)
        patches = self.first(mixed.permute(0, 3, 1, 2))
        half = self.half_size(patches)
        half = self.wide(half + _doubled(self.quarter_size(half), half))
        cells = self.split(patches + _doubled(half, patches))
        result: Tensor = self.last(cells + self.join(torch.cat([cells, self.stem(planes)], 1)))
        return result


class BoxHead(nn.Module):
    """For each cell, each class's logit and then a box: its centre's shift, and its log size."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.outputs = nn.Conv2d(CELL_WIDTH, classes + 4, 1)
        with torch.no_grad():
            self.outputs.weight.mul_(0.1)
            self.outputs.bias = nn.Parameter(torch.tensor([_RARE] * classes + [0.0] * 4))

    def forward(self, cells: Tensor) -> tuple[Tensor, Tensor]:
        """Logits (N, classes, h, w), and boxes (N, 4, h, w) measured from their cell's centre."""
        outputs = self.outputs(cells).float()
        sizes = _USUAL_BOX * outputs[:, -2:].clamp(-4, 4).exp()
        centres = outputs[:, -4:-2] * sizes / 4
        return outputs[:, :-4], torch.cat([centres - sizes / 2, centres + sizes / 2], 1)


class MaskHead(nn.Module):
    """Each pixel's logits: those of the cells around it, corrected from the pixels around it.

    No layer after the first looks at a neighbour, so training needs only a sample of the pixels.
    """

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.coarse = nn.Conv2d(CELL_WIDTH, _PIXEL_WIDTH + classes, 1)
        self.local = nn.Conv2d(3, _PIXEL_WIDTH, _PIXEL_KERNEL)
        self.correction = nn.Sequential(
            nn.ReLU(),
            nn.Conv2d(_PIXEL_WIDTH, _PIXEL_WIDTH, 1),
            nn.ReLU(),
            nn.Conv2d(_PIXEL_WIDTH, classes, 1),
        )

    def forward(self, coarse: Tensor, planes: Tensor) -> Tensor:
        """(N, classes, H, W), from what `self.coarse` gives for the cells."""
        guide, logits = (
            functional.interpolate(each, scale_factor=CELL, mode="bilinear")
            for each in (coarse[:, :_PIXEL_WIDTH], coarse[:, _PIXEL_WIDTH:])
        )
        result: Tensor = logits + self.correction(self.local(_padded(planes)) + guide)
        return result

    def at(self, cells: Tensor, planes: Tensor, places: Tensor) -> Tensor:
        """The same at `places` (N, P, 2), which are rows and columns: (N, classes, P)."""
        count, _, height, width = planes.shape
        unit = (2 * places.flip(2) + 1) / places.new_tensor([width, height]) - 1
        coarse = functional.grid_sample(
            self.coarse(cells).float(), unit[:, :, None], padding_mode="border", align_corners=False
        )
        windows = _padded(planes).unfold(2, _PIXEL_KERNEL, 1).unfold(3, _PIXEL_KERNEL, 1)
        images = torch.arange(count, device=places.device)[:, None]
        around = windows[images, :, places[..., 0], places[..., 1]].flatten(2)  # (N, P, 3 k k)
        local = functional.linear(around, self.local.weight.flatten(1), self.local.bias)
        hidden = local.transpose(1, 2)[..., None] + coarse[:, :_PIXEL_WIDTH]
        result: Tensor = coarse[:, _PIXEL_WIDTH:] + self.correction(hidden)
        return result[..., 0]


def _padded(planes: Tensor) -> Tensor:
    return functional.pad(planes, [_PIXEL_KERNEL // 2] * 4, mode="replicate")


class Decoder(nn.Module):
    """The mean of its answers for the image flipped in several ways, from one set of features."""

    def __init__(self, trunk: Trunk, head: BoxHead | MaskHead, flips: int = len(_FLIPS)) -> None:
        super().__init__()
        self.trunk, self.head, self._flips = trunk, head, _FLIPS[:flips]

    def forward(self, codes: Tensor, pixels: Tensor) -> tuple[Tensor, ...]:
        """A mask's logits, or the logits and the boxes of the cells."""
        codes = codes.clamp(-CODE_LIMIT, CODE_LIMIT)  # as the stored ones are
        planes = self.trunk.standardise(pixels)
        answers = [self._flipped(codes, planes, axes) for axes in self._flips]
        means = [reduce(torch.add, each) / len(answers) for each in zip(*answers, strict=True)]
        # The pixels cost the most, so they are visited once, after the cells are averaged.
        return (self.head(*means, planes),) if isinstance(self.head, MaskHead) else tuple(means)

    def _flipped(self, codes: Tensor, planes: Tensor, axes: tuple[int, ...]) -> tuple[Tensor, ...]:
        """`axes` holds 0 to reverse the rows, and 1 to reverse the columns."""

        def flip(values: Tensor, first: int = 2) -> Tensor:
            return values.flip([first + axis for axis in axes]) if axes else values

        down, across = (-1.0 if axis in axes else 1.0 for axis in (0, 1))
        cells = self.trunk(flip(codes, first=1), flip(planes), torch.tensor([[down, across]]))
        if isinstance(self.head, MaskHead):
            return (flip(self.head.coarse(cells)),)
        logits, boxes = map(flip, self.head(cells))
        # The left edge of a mirrored box is the right edge of the true one.
        edges = [(edge + 2) % 4 if 1 - edge % 2 in axes else edge for edge in range(4)]
        return logits, boxes[:, edges] * torch.tensor([across, down] * 2).view(4, 1, 1)
