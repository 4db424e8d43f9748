"""One training loop for every network. Images stay in memory as tensors; there is no loader."""

import copy
import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from pixelproof.devices import is_out_of_memory, training_device
from pixelproof.errors import InputError
from pixelproof.nets.device import (
    autocast,
    memory_layout,
    reuse_freed_memory,
    seeded,
    spare_core,
    training_dtype,
)
from pixelproof.nets.history import Ending, Epoch, History, TrainingStep, best_epoch, idle_epochs
from pixelproof.nets.recipes import Recipe
from pixelproof.progress import track

_VALUES_AT_ONCE = 500_000  # when predicting; larger batches fall out of the CPU's cache

Loss = Callable[[Tensor, Tensor], Tensor]  # from a batch's scores and labels to each one's loss


@dataclass(frozen=True)
class Examples:
    inputs: Tensor  # (N, C, H, W) or (N, length), any dtype; made float a batch at a time
    labels: Tensor  # (N,) int64 from 0, or whatever a loss of your own takes

    @classmethod
    def from_images(cls, images: NDArray[np.uint8], labels: NDArray[np.integer]) -> Self:
        return cls(channels_first(images), torch.tensor(labels, dtype=torch.int64))

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: Tensor) -> Self:
        return type(self)(self.inputs[rows], self.labels[rows])


def channels_first(images: NDArray[np.uint8]) -> Tensor:
    """View (N, H, W) or (N, H, W, C) images as (N, C, H, W), without a copy where possible.

    images: uint8, grey or with channels last.
    """
    pixels = torch.from_numpy(np.require(images, requirements=["C", "W"]))
    return pixels.reshape(*images.shape[:3], -1).permute(0, 3, 1, 2)


def channel_statistics(images: Tensor) -> tuple[list[float], list[float]]:
    """Each channel's mean and deviation in uint8 (N, C, H, W), from a spread of the images.

    images: the training images.
    """
    sample = images[:: 1 + images.numel() // 10_000_000].float()
    deviation, mean = torch.std_mean(sample, dim=(0, 2, 3))
    return mean.tolist(), deviation.clamp(min=1).tolist()  # a flat channel has none


def is_grey(images: Tensor) -> bool:
    """Whether all the channels are equal.

    images: (N, C, H, W).
    """
    return all(torch.equal(images[:, 0], channel) for channel in images.unbind(1)[1:])


def fit(
    network: nn.Module,
    training: Examples,
    recipe: Recipe,
    *,
    validation: Examples | None = None,
    loss: Loss | None = None,
    seed: int = 0,
    device: str | None = None,
    on_step: Callable[[TrainingStep], bool | None] | None = None,
    description: str | None = None,
) -> History:
    """Train `network` in place, and leave it on the CPU, ready to predict.

    network:     any module that gives one row of scores for each input.
    training:    the examples to learn from.
    recipe:      the optimiser's settings.
    validation:  examples that are scored after each epoch, for the curves and early stopping.
    loss:        gives each example's loss from the scores and labels; by default cross-entropy.
    seed:        fixes the order of the batches, the augmentation and dropout.
    device:      "cpu", "cuda" or "mps"; by default the best that works.
    on_step:     called after every step; it stops the run by returning True.
    description: labels a progress bar; without one there is none.
    """
    if len(training) < 2:
        raise InputError(f"Training needs at least 2 images, not {len(training)}. Add more.")
    place = torch.device(training_device(device))
    reuse_freed_memory()
    with seeded(seed, place), nullcontext() if recipe.has_large_products else spare_core():
        run = _Run(network, training, validation, recipe, loss, place, seed)
        started = time.perf_counter()  # only now: a first optimiser spends seconds on imports
        steps = run.steps()
        for step in track(steps, description, run.total) if description else steps:
            if on_step is not None and on_step(step):
                run.ending = "interrupted"
                break
        kept_epoch = run.finish()
    return History(
        epochs=tuple(run.epochs),
        kept_epoch=kept_epoch,
        ending=run.ending,
        seconds=time.perf_counter() - started,
        device=place.type,
    )


def predict_scores(network: nn.Module, inputs: Tensor) -> Tensor:
    """(N, classes) float32 scores before softmax, on the CPU. Safe to call from `on_step`.

    network: it is run in evaluation mode, and left in the mode that it had.
    inputs:  (N, C, H, W) or (N, length), of any dtype.
    """
    place = next(network.parameters()).device
    size = max(8, _VALUES_AT_ONCE // math.prod(inputs.shape[1:]))
    was_training = network.training
    network.eval()
    with torch.no_grad():
        scores = [network(_as_floats(batch.to(place))).cpu() for batch in inputs.split(size)]
    network.train(was_training)
    return torch.cat(scores)


class _Run:
    """The state of one call to `fit`."""

    def __init__(
        self,
        network: nn.Module,
        training: Examples,
        validation: Examples | None,
        recipe: Recipe,
        loss: Loss | None,
        device: torch.device,
        seed: int,
    ) -> None:
        self.network = network.to(device, memory_format=memory_layout(device))  # type: ignore[call-overload]
        self.training, self.validation = training, validation
        self.recipe, self.device = recipe, device
        self.dtype = training_dtype(device, has_large_products=recipe.has_large_products)
        self.generator = torch.Generator().manual_seed(seed)
        # Batches of near-equal size, never of one image, which batch norm cannot take.
        self.batches = min(math.ceil(len(training) / recipe.batch_size), len(training) // 2)
        self.pieces = recipe.pieces  # of each batch
        self.total = recipe.epochs * self.batches
        self.optimiser = optimiser_for(network, recipe)
        self.schedule = torch.optim.lr_scheduler.LambdaLR(self.optimiser, self._rate_factor)
        self.scaler = torch.amp.GradScaler(device.type, enabled=self.dtype == torch.float16)
        self.own_loss, self.loss = loss, loss or self._cross_entropy()
        self.epochs: list[Epoch] = []
        self.ending: Ending = "finished"
        self.best_weights: dict[str, Any] | None = None

    def steps(self) -> Iterator[TrainingStep]:
        self.network.train()
        number = 0
        for _ in range(self.recipe.epochs):
            losses = []
            order = torch.randperm(len(self.training), generator=self.generator)
            for rows in order.tensor_split(self.batches):
                number += 1
                losses.append(self._step(rows, number))
                if not math.isfinite(losses[-1]):
                    self.ending = "diverged"
                    return
                epoch = number / self.batches
                yield TrainingStep(number=number, total=self.total, epoch=epoch, loss=losses[-1])
            self._record(losses)
            if self._out_of_patience():
                self.ending = "stopped early"
                return

    def finish(self) -> int:
        """Put the weights to keep in place, and return their epoch."""
        self.network.zero_grad()
        self.network.cpu().eval()
        if self.best_weights is None:
            return len(self.epochs)
        self.network.load_state_dict(self.best_weights)
        return best_epoch(self.epochs)

    def _step(self, rows: Tensor, number: int) -> float:
        recipe = self.recipe
        inputs = self.training.inputs[rows].to(self.device).float()
        labels = self.training.labels[rows].to(self.device)
        if recipe.augment is not None and number <= recipe.augmented_share * self.total:
            inputs = recipe.augment(inputs, self.generator)
        loss = self._gradient_within_memory(inputs, labels)
        if recipe.longest_gradient:
            self.scaler.unscale_(self.optimiser)
            nn.utils.clip_grad_norm_(self.network.parameters(), recipe.longest_gradient)
        self.scaler.step(self.optimiser)
        self.scaler.update()
        self.schedule.step()
        return loss

    def _gradient_within_memory(self, inputs: Tensor, labels: Tensor) -> float:
        """Each time that memory runs out, batches go through in pieces of half the size."""
        while True:
            self.optimiser.zero_grad()
            count = min(self.pieces, len(labels) // 2)
            pieces = zip(inputs.tensor_split(count), labels.tensor_split(count), strict=True)
            try:
                return sum(self._add_gradient(*piece, whole=len(labels)) for piece in pieces)
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
                if count == len(labels) // 2:
                    raise InputError(
                        f"{self.device} has too little free memory to train on two images. Close "
                        "other programs that use it, lower --size, or use --device cpu."
                    ) from error
                self.pieces *= 2

    def _add_gradient(self, inputs: Tensor, labels: Tensor, *, whole: int) -> float:
        with autocast(self.device, self.dtype):
            scores = self.network(_as_floats(inputs))
        loss = self.loss(scores.float(), labels).sum() / whole
        self.scaler.scale(loss).backward()
        return loss.item()

    def _cross_entropy(self) -> Loss:
        classes = predict_scores(self.network, self.training.inputs[:1]).shape[1]
        weights = _class_weights(self.training.labels, classes, self.recipe.balanced, self.device)
        plain = nn.CrossEntropyLoss(reduction="none", label_smoothing=self.recipe.label_smoothing)
        return lambda scores, labels: plain(scores, labels) * weights[labels]

    def _rate_factor(self, done: int) -> float:
        """One cycle: a straight rise over the first fifth of the steps, then a straight fall."""
        if self.recipe.schedule == "constant":
            return 1.0
        progress = (done + 0.5) / self.total
        return max(0.0, min(progress / 0.2, (1 - progress) / 0.8))

    def _record(self, losses: list[float]) -> None:
        loss, accuracy = self._validate()
        mean = sum(losses) / len(losses)
        self.epochs.append(
            Epoch(training_loss=mean, validation_loss=loss, validation_accuracy=accuracy)
        )
        if self.recipe.patience is not None and best_epoch(self.epochs) == len(self.epochs):
            self.best_weights = copy.deepcopy(self.network.state_dict())

    def _validate(self) -> tuple[float | None, float | None]:
        """Loss and accuracy, with the classes weighted as they are in training."""
        if not self.validation:
            return None, None
        labels = self.validation.labels
        scores = predict_scores(self.network, self.validation.inputs)
        if self.own_loss:
            loss = self.own_loss(scores, labels).mean().item()
            return loss if math.isfinite(loss) else None, None
        weights = _class_weights(labels, scores.shape[1], self.recipe.balanced, scores.device)
        loss = cross_entropy(scores, labels, weights).item()
        accuracy = float(np.average(scores.argmax(1) == labels, weights=weights[labels].double()))
        return (loss, round(accuracy, 9)) if math.isfinite(loss) else (None, None)

    def _out_of_patience(self) -> bool:
        patience, is_last = self.recipe.patience, len(self.epochs) == self.recipe.epochs
        return patience is not None and not is_last and idle_epochs(self.epochs) >= patience


def _as_floats(batch: Tensor) -> Tensor:
    layout = memory_layout(batch.device) if batch.ndim == 4 else torch.contiguous_format
    return batch.to(torch.float32, memory_format=layout)


def optimiser_for(network: nn.Module, recipe: Recipe) -> torch.optim.Optimizer:
    """With each parameter at its peak rate.

    network: its parameters that take gradients are trained.
    recipe:  the optimiser's settings.
    """
    alike = defaultdict(list)
    for name, part in network.named_parameters():
        rate = recipe.learning_rate * recipe.rate_factors.get(name, 1.0)
        decay = recipe.weight_decay if part.ndim > 1 else 0.0  # not of biases and norms' scales
        if part.requires_grad:
            alike[rate, decay].append(part)
    groups = [
        {"params": parts, "lr": rate, "weight_decay": decay}
        for (rate, decay), parts in alike.items()
    ]
    if recipe.optimiser == "sgd":
        return torch.optim.SGD(groups, lr=recipe.learning_rate)
    return torch.optim.AdamW(groups, lr=recipe.learning_rate, betas=(0.9, 0.99), fused=True)


def _class_weights(labels: Tensor, classes: int, balanced: bool, device: torch.device) -> Tensor:
    """(classes,) weights whose mean over `labels` is 1."""
    if int(labels.max()) >= classes:
        raise InputError(
            f"The network gives {classes} scores, but there are {int(labels.max()) + 1} classes. "
            f"End it with dense({int(labels.max()) + 1})."
        )
    if not balanced:
        return torch.ones(classes, device=device)
    counts = torch.bincount(labels, minlength=classes)
    return (len(labels) / (counts.count_nonzero() * counts.clamp(min=1))).to(device)
