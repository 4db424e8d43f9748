"""A SPEC network's forward pass on one picture, with the arithmetic of any one unit."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.special import softmax
from torch import nn

from pixelproof.nets.build import Network, activations
from pixelproof.nets.count import walk
from pixelproof.nets.geometry import Patch, slides, trace_back
from pixelproof.nets.spec import Layer

Floats = NDArray[np.float32]
Place = tuple[int, ...]  # (channel, row, column) in a feature map, or (index,) in a vector


@dataclass(frozen=True, kw_only=True)
class Unit:
    """One number in one layer, and what it was made from."""

    value: float
    field: Patch  # the input pixels that can affect it
    formula: str  # with the numbers filled in
    inputs: Floats | None = None  # (channels, rows, columns): the values that it read
    weights: Floats | None = None  # as `inputs`

    @property
    def products(self) -> Floats | None:
        return None if self.weights is None or self.inputs is None else self.inputs * self.weights


def as_input(picture: NDArray[np.uint8], network: Network) -> Floats:
    """An (H, W) or (H, W, 3) picture as the network's (C, H, W), the way training read it."""
    channels, height, width = network.input_shape
    image = Image.fromarray(picture).convert("RGB")
    pixels = np.asarray(image.resize((width, height), Image.Resampling.BICUBIC), np.float32)
    planes = pixels.transpose(2, 0, 1)  # (3, H, W)
    return planes.mean(axis=0, keepdims=True) if channels == 1 else planes


class Trace:
    """Every layer's output for one (C, H, W) input of raw pixel values."""

    def __init__(self, network: Network, pixels: Floats) -> None:
        self.network, self.pixels = network, pixels
        self.steps = walk(network.spec, network.input_shape)
        self.outputs = [batch[0] for batch in activations(network, pixels[np.newaxis])]
        scaled = (pixels - network.mean.numpy()) / network.std.numpy()
        self._inputs = [scaled, *self.outputs[:-1]]

    @property
    def probabilities(self) -> Floats:
        closed = self.steps[-1][0].word == "softmax"
        return self.outputs[-1] if closed else np.asarray(softmax(self.outputs[-1]))

    def strongest_unit(self) -> tuple[int, Place]:
        """The highest output of the first layer that has weights."""
        layer = next(n for n, (step, _) in enumerate(self.steps) if step.word in ("conv", "dense"))
        return layer, _unravelled((int(self.outputs[layer].argmax()),), self.outputs[layer].shape)

    def unit(self, layer: int, place: Place) -> Unit:
        """`layer` counts the SPEC's words from 0."""
        explain: dict[str, Callable[[int, Place], tuple[str, Floats | None, Floats | None]]] = {
            "conv": self._convolution,
            "dense": self._dense,
            **dict.fromkeys(("maxpool", "avgpool", "blurpool", "globalavg"), self._pooling),
        }
        word, value = self.steps[layer][0].word, float(self.outputs[layer][place])
        formula, inputs, weights = explain.get(word, self._one_to_one)(layer, place)
        return Unit(
            value=value,
            field=self._field(layer, place),
            formula=f"{formula} = {value:.3f}",
            inputs=inputs,
            weights=weights,
        )

    def _field(self, layer: int, place: Place) -> Patch:
        while len(place) == 1:  # walk back to the last feature map
            step, shape = self.steps[layer]
            if step.word in ("dense", "globalavg", "softmax"):
                _, rows, columns = [s for _, s in self.steps[: layer + 1] if len(s) == 3][-1]
                return trace_back(self.steps[:layer], (0, rows), (0, columns))
            place, layer = _unravelled(place, shape), layer - 1
        _, row, column = place
        return trace_back(self.steps[: layer + 1], (row, row + 1), (column, column + 1))

    def _convolution(self, layer: int, place: Place) -> tuple[str, Floats, Floats]:
        window = _window(self.steps[layer][0], self._inputs[layer], place)
        return self._weighted_sum(layer, place[0], window)

    def _dense(self, layer: int, place: Place) -> tuple[str, Floats, Floats]:
        # A flattened vector is easier to read as the maps that it came from.
        values = self._inputs[layer]
        maps = [each for each in self._inputs[: layer + 1] if each.ndim == 3][-1]
        shape = maps.shape if maps.size == values.size else (1, 1, values.size)
        return self._weighted_sum(layer, place[0], values.reshape(shape))

    def _weighted_sum(self, layer: int, unit: int, inputs: Floats) -> tuple[str, Floats, Floats]:
        weights, *biases = (p.detach().numpy()[unit] for p in self._module(layer).parameters())
        weights = weights.reshape(inputs.shape)
        total = f"{(inputs * weights).sum():.3f} (sum of {inputs.size:,} products)"
        added = "".join(f"\n{'−' if bias < 0 else '+'} {abs(bias):.3f} (bias)" for bias in biases)
        return total + added, inputs, weights

    def _pooling(self, layer: int, place: Place) -> tuple[str, Floats, None]:
        step, channel = self.steps[layer][0], self._inputs[layer][place[0], np.newaxis]
        window = channel if step.word == "globalavg" else _window(step, channel, place)
        kind = {"maxpool": "largest", "blurpool": "centre-weighted mean"}.get(step.word, "mean")
        return f"the {kind} of {window.size:,} values", window, None

    def _one_to_one(self, layer: int, place: Place) -> tuple[str, None, None]:
        step, shape = self.steps[layer]
        source = _unravelled(place, shape) if step.word == "flatten" else place
        given = f"{self._inputs[layer][source]:.3f}"
        if step.word == "batchnorm":
            state = {k: v.numpy() for k, v in self._module(layer).state_dict().items() if v.ndim}
            scale, shift, mean, variance = (
                f"{state[name][place[0]]:.3f}"
                for name in ("weight", "bias", "running_mean", "running_var")
            )
            return f"{scale} × ({given} − {mean}) / √{variance} + {shift}", None, None
        formulas = {
            "relu": f"max(0, {given})",
            "sigmoid": f"1 / (1 + exp(−({given})))",
            "softmax": f"exp({given}) / the sum of every score's exp",
            "flatten": f"the value at {list(source)}, moved into one long row",
            "dropout": f"{given}, since dropout acts only in training",
        }
        return formulas[step.word], None, None

    def _module(self, layer: int) -> nn.Module:
        return self.network.layers[layer]


def _unravelled(place: Place, shape: tuple[int, ...]) -> Place:
    return tuple(int(index) for index in np.unravel_index(place[0], shape))


def _window(step: Layer, maps: Floats, place: Place) -> Floats:
    """What a windowed layer reads for one output: (channels, kernel, kernel) at most."""
    (down, across), (_, row, column) = slides(step, maps.shape), place
    if step.word == "maxpool":  # its padding can never win, so it is left out
        top, bottom = down.covered(row, row + 1)
        left, right = across.covered(column, column + 1)
        return maps[:, top:bottom, left:right]
    padding = ((0, 0), (down.before, down.after), (across.before, across.after))
    padded = np.pad(maps, padding, "edge") if step.word == "blurpool" else np.pad(maps, padding)
    top, left = row * step.stride, column * step.stride
    return padded[:, top : top + step.kernel, left : left + step.kernel]
