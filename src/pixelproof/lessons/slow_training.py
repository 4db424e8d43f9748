"""Training slow enough to watch, on the 1,797 digits that scikit-learn ships."""

import math
import threading
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.datasets import load_digits
from torch.nn.functional import cross_entropy, interpolate, pad

from pixelproof.nets.build import Network, first_weights
from pixelproof.nets.designs import DIGIT_SHAPE, design
from pixelproof.nets.history import History, TrainingStep
from pixelproof.nets.recipes import Recipe
from pixelproof.nets.training import Examples, fit, predict_scores

NETWORKS = {"cnn": design("cnn"), "mlp": design("mlp"), "linear": "flatten dense(10)"}
INPUT_SCALES = {"0 to 1": (0.0, 255.0), "-1 to 1": (127.5, 127.5), "0 to 255": (0.0, 1.0)}
GUESSING_LOSS = math.log(10)
_STEPS_BETWEEN_SNAPSHOTS = 5


@dataclass(frozen=True, kw_only=True)
class Lesson:
    network: str = "cnn"
    rate: float = 0.1
    input_scale: str = "0 to 1"
    shuffled: bool = False  # every image's pixels are reordered in the same way
    epochs: int = 6

    def untrained(self) -> Network:
        mean, std = INPUT_SCALES[self.input_scale]
        return Network(NETWORKS[self.network], DIGIT_SHAPE, mean=mean, std=std)


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    """The network at one moment. Loss and accuracy are on digits that it does not learn from."""

    epoch: float
    loss: float
    accuracy: float
    dead_share: float  # of a ReLU layer's units that are zero for every digit; the worst layer's
    weights: NDArray[np.float32]  # of the first layer: (units, 1, height, width)


@cache
def lesson_digits(*, shuffled: bool) -> tuple[Examples, Examples]:
    """Digits to learn from and a fifth held out, enlarged from 8 x 8 to MNIST's format."""
    digits = load_digits()
    small = torch.tensor(digits.images[:, np.newaxis] * 255 / 16, dtype=torch.float32)
    images = pad(interpolate(small, size=20, mode="bicubic").clamp(0, 255), [4] * 4)
    if shuffled:
        order = np.random.default_rng(0).permutation(math.prod(DIGIT_SHAPE))
        images = images.flatten(1)[:, order].reshape(images.shape)
    examples = Examples(images.to(torch.uint8), torch.tensor(digits.target, dtype=torch.int64))
    learning, held_out = torch.arange(len(examples)).tensor_split([len(examples) * 4 // 5])
    return examples.take(learning), examples.take(held_out)


def take_snapshot(network: Network, held_out: Examples, epoch: float) -> Snapshot:
    peaks: list[torch.Tensor] = []  # of each ReLU layer: every unit's largest output

    def record(_module: object, _inputs: object, output: torch.Tensor) -> None:
        peaks.append(output.amax([0, *range(2, output.ndim)]))

    with ExitStack() as hooks:
        for layer in network.layers:
            if isinstance(layer, torch.nn.ReLU):
                hooks.enter_context(layer.register_forward_hook(record))
        scores = predict_scores(network, held_out.inputs)  # these digits are one batch
    return Snapshot(
        epoch=epoch,
        loss=cross_entropy(scores, held_out.labels).item(),
        accuracy=(scores.argmax(1) == held_out.labels).double().mean().item(),
        dead_share=max(((peak <= 0).float().mean().item() for peak in peaks), default=0.0),
        weights=first_weights(network),
    )


def learn(
    lesson: Lesson,
    on_snapshot: Callable[[Snapshot], None],
    stop: threading.Event,
    pause: float = 0.0,
) -> History:
    """Plain gradient descent until `stop` is set, resting `pause` seconds after each step."""
    network, (learning, held_out) = lesson.untrained(), lesson_digits(shuffled=lesson.shuffled)
    recipe = Recipe(
        epochs=lesson.epochs,
        batch_size=32,
        learning_rate=lesson.rate,
        optimiser="sgd",
        schedule="constant",
    )

    def on_step(step: TrainingStep) -> bool:
        if step.number % _STEPS_BETWEEN_SNAPSHOTS == 0 or step.number == step.total:
            snapshot = take_snapshot(network, held_out, step.epoch)
            if math.isfinite(snapshot.loss):
                on_snapshot(snapshot)
        return stop.wait(pause)

    on_snapshot(take_snapshot(network, held_out, 0.0))
    return fit(network, learning, recipe, device="cpu", on_step=on_step)
