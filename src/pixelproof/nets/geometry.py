"""Where a sliding window lands: output sizes, padding and receptive fields."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from pixelproof.errors import InputError
from pixelproof.nets.spec import WINDOWED, Layer, Shape


@dataclass(frozen=True, kw_only=True)
class Slide:
    """A sliding window's positions along one axis of `size` pixels."""

    size: int
    kernel: int
    stride: int
    before: int  # padding
    after: int

    @property
    def positions(self) -> int:
        return (self.size + self.before + self.after - self.kernel) // self.stride + 1

    @property
    def dropped(self) -> int:
        """How many pixels at the far edge no window reaches."""
        return max(0, self.size - self.covered(0, self.positions)[1])

    def covered(self, start: int, stop: int) -> tuple[int, int]:
        """The input range under outputs `start` to `stop`; ends are exclusive, as in a slice."""
        first = start * self.stride - self.before
        last = (stop - 1) * self.stride - self.before + self.kernel
        return min(max(first, 0), self.size), max(min(last, self.size), 0)


@dataclass(frozen=True, kw_only=True)
class Patch:
    """A rectangle of the input image: `image[top:bottom, left:right]`."""

    top: int
    bottom: int
    left: int
    right: int

    @property
    def side(self) -> int:
        return max(self.bottom - self.top, self.right - self.left)


def slides(layer: Layer, shape: Shape) -> tuple[Slide, Slide]:
    """A windowed layer's vertical and horizontal positions on a (C, H, W) input."""
    down, across = (_slide(layer, size) for size in shape[1:])
    if layer.word != "conv" and down.before > layer.kernel // 2:
        raise InputError(
            f"Padding {down.before} is over half of the {layer.kernel}-pixel window. "
            f"Use padding {layer.kernel // 2} or less."
        )
    if min(down.positions, across.positions) < 1:
        raise InputError(_misfit(layer, min(shape[1:]), down.before))
    return down, across


def _slide(layer: Layer, size: int) -> Slide:
    if layer.padding == "same":  # an odd pixel goes after, as in PyTorch and Keras
        span = (math.ceil(size / layer.stride) - 1) * layer.stride + layer.kernel
        total = max(span - size, 0)
    else:
        total = 2 * layer.padding
    before = total // 2
    return Slide(
        size=size, kernel=layer.kernel, stride=layer.stride, before=before, after=total - before
    )


def _misfit(layer: Layer, size: int, padding: int) -> str:
    needed = math.ceil((layer.kernel - size) / 2)
    return (
        f"A {layer.kernel}-pixel kernel does not fit a {size}-pixel input with padding {padding}. "
        f"Use padding={needed}, a kernel of at most {size + 2 * padding}, or a larger input."
    )


def trace_back(
    steps: Sequence[tuple[Layer, Shape]], rows: tuple[int, int], columns: tuple[int, int]
) -> Patch:
    """The input pixels behind a block of outputs; `steps` pairs layers with their input shapes."""
    for layer, shape in reversed(steps):
        if layer.word in WINDOWED:
            down, across = slides(layer, shape)
            rows, columns = down.covered(*rows), across.covered(*columns)
    return Patch(top=rows[0], bottom=rows[1], left=columns[0], right=columns[1])
