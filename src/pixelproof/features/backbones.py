"""Frozen pretrained networks as feature extractors."""

from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from pixelproof.data import Size
from pixelproof.features.conversion import (
    FLOAT_GRAPH,
    INT8_GRAPH,
    Converted,
    convert,
    pooled_module,
)
from pixelproof.features.extractor import cpu_batch
from pixelproof.features.image_set import ImageSet
from pixelproof.features.registry import backbone_spec
from pixelproof.features.runtime import CpuForward, Forward

Precision = Literal["fp32", "fp16", "int8"]

LAST_BLOCK, ALL_BLOCKS = ("last mean", "last token"), ("mean", "token", "spread")  # of the pieces

_SAMPLE = 6  # images on which a quick precision is compared with fp32
_TOLERATED_ERROR = 0.1  # its squared error, as a share of the variance between those images
_GPU_BATCH = 64
# Of the longer side to the shorter. They are few, because each shape is converted and kept, and
# ordinary photos, which a set often has both ways up, stay square.
_PROPORTIONS = {1.6: 1.8, 2.1: 2.5, 3.2: 4.0, 5.5: 8.0}  # by the least that is rounded to it

# Grouping and a model often want the same backbone, which then starts only once.
_running: WeakValueDictionary[tuple[Path, str, str], Forward] = WeakValueDictionary()


@dataclass(frozen=True, kw_only=True)
class Backbone:
    folder: Path
    about: Converted
    precision: Precision = "fp32"
    device: str = "cpu"
    weights: Path | None = None  # the user's folder of them
    is_cached = True
    forward: Forward = field(init=False, compare=False)

    def __post_init__(self) -> None:
        forward = _running.setdefault((self.folder, self.precision, self.device), self._runtime())
        object.__setattr__(self, "forward", forward)

    @property
    def key(self) -> str:
        return f"{self.about.digest}-{self.precision}"

    @property
    def size(self) -> Size:
        return self.about.size

    @property
    def row(self) -> np.dtype[Any]:
        return np.dtype((np.float32, (sum(self.about.pieces.values()),)))

    @property
    def batch(self) -> int:
        return cpu_batch(self.size) if self.device == "cpu" else _GPU_BATCH

    @property
    def graph_path(self) -> Path:
        """An ONNX model from `pixels` to `pooled` and `patches`."""
        return self.folder / (INT8_GRAPH if self.precision == "int8" else FLOAT_GRAPH)

    def __call__(self, pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
        return self.forward(pixels, ["pooled"])[0]

    def patches(self, pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
        """(N, h, w, C): their mean over h and w is the first C features."""
        return self.forward(pixels, ["patches"])[0]

    def columns(self, *endings: str) -> NDArray[np.intp]:
        """Where the pieces whose names end in one of these ways lie among the features."""
        wanted = [piece.endswith(endings) for piece in self.about.pieces]
        return np.flatnonzero(np.repeat(wanted, list(self.about.pieces.values())))

    def _runtime(self) -> Forward:
        if self.device == "cpu":
            return CpuForward(self.graph_path)
        from pixelproof.features.gpu import CudaForward

        load = partial(pooled_module, self.about, self.weights)
        return CudaForward(load, self.device, half=self.precision == "fp16", key=self.folder)


def open_backbone(
    model: str, *, size: Size | None = None, weights: Path | None = None, device: str = "cpu"
) -> Backbone:
    """The backbone of a registered name or of `timm:NAME`, in fp32, at `size` or its usual one."""
    spec = backbone_spec(model)
    if isinstance(size, int) and spec.needs_whole_patches:
        size = _multiple(size, spec.stride)
    folder, about = convert(spec.weights, size or spec.size, weights)
    return Backbone(folder=folder, about=about, device=device, weights=weights)


def enlarged_side(side: int, image_side: int, stride: int) -> int:
    """`side`, or less for small images, which are enlarged only as far as helps."""
    shrink = 2.5 if image_side <= 40 else 1.5 if image_side <= 80 else 1
    return _multiple(side / shrink, stride)


def input_shape(side: int, aspect: float, stride: int) -> Size:
    """About `side` squared pixels, for images that are `aspect` times as tall as they are wide.

    >>> input_shape(224, 0.75, 14), input_shape(224, 2.5, 14), input_shape(224, 0.56, 14)
    (224, (350, 140), (168, 294))
    """
    reached = [each for least, each in _PROPORTIONS.items() if max(aspect, 1 / aspect) >= least]
    if not reached:
        return side
    long, short = (_multiple(side * reached[-1] ** power, stride) for power in (0.5, -0.5))
    return (long, short) if aspect > 1 else (short, long)


def _multiple(size: float, step: int) -> int:
    return step * max(1, round(size / step))


def select_precision(backbone: Backbone, images: ImageSet) -> Backbone:
    """The backbone in fp16 or int8, unless rounding would blur what sets these images apart.

    It does where all of them look nearly alike, as parts before a fixed camera do.
    """
    if backbone.device != "cpu":
        quick = replace(backbone, precision="fp16")
    elif backbone.about.has_int8:
        quick = replace(backbone, precision="int8")
    else:
        return backbone
    sample = images.take(np.arange(min(_SAMPLE, len(images)))).quietly()
    if backbone.device != "cpu":  # the GPU may be a cluster's
        sample = replace(sample, workers=images.workers)
    sample = sample.without(sample.embed([backbone, quick]))
    if len(sample) < 2:
        return backbone
    exact = sample.features(backbone)
    error = ((sample.features(quick) - exact) ** 2).mean(axis=0)
    return quick if np.mean(error <= _TOLERATED_ERROR * exact.var(axis=0)) > 0.5 else backbone
