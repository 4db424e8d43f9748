"""Turn a SPEC into a PyTorch network."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from pixelproof.errors import InputError
from pixelproof.nets.count import count, require_trainable, walk
from pixelproof.nets.device import seeded
from pixelproof.nets.geometry import slides
from pixelproof.nets.spec import Layer, Shape, shape_text


class Network(nn.Module):
    """A SPEC's layers, one module for each, behind the input scaling (x - mean) / std.

    Calling it on (N, *input_shape) raw values gives class scores. A closing softmax is left out
    of that call, because the loss applies its own.

    spec:        the layers, such as "conv(8,5) relu flatten dense(10)".
    input_shape: (channels, height, width) or (length,).
    mean:        subtracted from the input: one number, or one for each channel.
    std:         then divides it; one number, or one for each channel.
    seed:        draws the initial weights.
    """

    mean: Tensor
    std: Tensor

    def __init__(
        self,
        spec: str,
        input_shape: Shape,
        *,
        mean: float | Sequence[float] = 0.0,
        std: float | Sequence[float] = 1.0,
        seed: int = 0,
    ) -> None:
        super().__init__()
        self.summary = count(spec, input_shape)
        require_trainable(spec, input_shape)
        self.spec, self.input_shape = self.summary.network, input_shape
        steps = walk(spec, input_shape)
        with seeded(seed):
            self.layers = nn.Sequential(*(_module(layer, shape) for layer, shape in steps))
        self._scoring = _scoring_order([layer.word for layer, _ in steps])
        self.register_buffer("mean", _per_channel(mean, input_shape))
        self.register_buffer("std", _per_channel(std, input_shape))

    def scale(self, inputs: Tensor) -> Tensor:
        return (inputs - self.mean) / self.std

    def features(self, inputs: Tensor) -> Tensor:
        """What the last layer is given."""
        return self._run(self.scale(inputs), self._scoring[:-1])

    def head(self, features: Tensor) -> Tensor:
        return self._run(features, self._scoring[-1:])

    def forward(self, inputs: Tensor) -> Tensor:
        return self.head(self.features(inputs))

    def _run(self, values: Tensor, indices: list[int]) -> Tensor:
        layers = list(self.layers)
        for index in indices:
            values = layers[index](values)
        return values


def activations(network: Network, inputs: NDArray[np.generic]) -> tuple[NDArray[np.float32], ...]:
    """Every layer's output for (N, *input_shape) raw inputs: one (N, *shape) array a layer.

    network: it is run in evaluation mode, and left in the mode that it had.
    inputs:  values before the network's own scaling, channels first.
    """
    if inputs.shape[1:] != network.input_shape:
        raise InputError(
            f"This network takes N x {shape_text(network.input_shape)}, not "
            f"{shape_text(inputs.shape)}. Resize the images and put channels first."
        )
    was_training, outputs = network.training, []
    network.eval()
    with torch.no_grad():
        values = network.scale(torch.tensor(inputs.astype(np.float32), device=network.mean.device))
        for layer in network.layers:
            values = layer(values)
            outputs.append(values.cpu().numpy())
    network.train(was_training)
    return tuple(outputs)


def first_weights(network: Network) -> NDArray[np.float32]:
    """The first layer's weights as pictures: (filters or units, channels, height, width).

    network: one whose first layer with weights is a convolution, or is dense on the input.
    """
    weight = next(part for part in network.parameters() if part.ndim > 1).detach().cpu()
    pictures = weight if weight.ndim == 4 else weight.reshape(len(weight), *network.input_shape)
    return pictures.numpy().copy()


class BlurPool(nn.Module):
    """Blur each channel with a triangle filter, then keep every `stride`-th pixel.

    After Zhang, "Making Convolutional Networks Shift-Invariant Again", 2019.
    """

    weight: Tensor

    def __init__(self, channels: int, stride: int) -> None:
        super().__init__()
        self.stride = stride
        ramp = (stride - torch.arange(1 - stride, stride).abs()) / stride**2  # 1/4, 1/2, 1/4
        weight = torch.outer(ramp, ramp).repeat(channels, 1, 1, 1)  # (C, 1, K, K)
        self.register_buffer("weight", weight, persistent=False)

    def forward(self, maps: Tensor) -> Tensor:
        padded = nn.functional.pad(maps, [self.stride - 1] * 4, mode="replicate")
        return nn.functional.conv2d(
            padded, self.weight, stride=self.stride, groups=len(self.weight)
        )


def _scoring_order(words: list[str]) -> list[int]:
    """Indices of the layers to run. ReLU commutes with max pooling, and is cheaper after it."""
    order = list(range(len(words) - (words[-1] == "softmax")))
    for index in range(len(order) - 1):
        if words[index : index + 2] == ["relu", "maxpool"]:
            order[index], order[index + 1] = index + 1, index
    return order


def _per_channel(values: float | Sequence[float], shape: Shape) -> Tensor:
    column = torch.tensor(values, dtype=torch.float32).expand(shape[0])
    return column.reshape(-1, *[1] * (len(shape) - 1)).clone()  # (C, 1, 1) or (length,)


def _module(layer: Layer, shape: Shape) -> nn.Module:
    if layer.word in ("conv", "maxpool", "avgpool"):
        return _windowed(layer, shape)
    makers: dict[str, Callable[[], nn.Module]] = {
        "dense": lambda: nn.Linear(shape[0], layer.width, bias=layer.bias),
        "blurpool": lambda: BlurPool(shape[0], layer.stride),
        "globalavg": lambda: nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten()),
        "batchnorm": lambda: (nn.BatchNorm2d if len(shape) == 3 else nn.BatchNorm1d)(shape[0]),
        "dropout": lambda: nn.Dropout(layer.rate),
        "softmax": lambda: nn.Softmax(dim=1),
        "flatten": nn.Flatten,
        "relu": nn.ReLU,
        "sigmoid": nn.Sigmoid,
    }
    return makers[layer.word]()


def _windowed(layer: Layer, shape: Shape) -> nn.Module:
    down, across = slides(layer, shape)
    even = down.before == down.after and across.before == across.after
    window = (layer.kernel, layer.stride, (down.before, across.before) if even else (0, 0))
    module: nn.Module
    if layer.word == "conv":
        module = nn.Conv2d(shape[0], layer.width, *window, bias=layer.bias)
    else:
        module = nn.MaxPool2d(*window) if layer.word == "maxpool" else nn.AvgPool2d(*window)
    if even:
        return module
    filling = torch.finfo(torch.float16).min if layer.word == "maxpool" else 0.0
    sides = (across.before, across.after, down.before, down.after)
    return nn.Sequential(nn.ConstantPad2d(sides, filling), module)
