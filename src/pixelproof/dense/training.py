"""Training the decoder on crops of the stored views."""

from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from pixelproof.data.labels.shapes.annotations import Legend
from pixelproof.dense.crops import Crop, CropSampler
from pixelproof.dense.encoder import CODE_STEP
from pixelproof.dense.geometry import CODE_WIDTH
from pixelproof.dense.losses import box_loss, mask_loss
from pixelproof.dense.network import BoxHead, Decoder, MaskHead, Trunk
from pixelproof.dense.presets import CROPS_A_STEP
from pixelproof.dense.views import ViewStore
from pixelproof.nets.device import memory_layout, quick_products, reuse_freed_memory, seeded
from pixelproof.workers import stop_if_interrupted

_RATE = 0.008
_DECAY = 0.1
_WARM_UP = 0.05  # of the steps
_AVERAGED = 0.05  # of the steps: the span of the moving average of the weights
_LIGHT = 0.15  # the deviation of the random changes of contrast and brightness


class Muon(torch.optim.Optimizer):
    """Momentum whose update is made orthogonal (Jordan et al., 2024). It suits short runs.

    PyTorch's own takes no convolutions and always uses bfloat16, which many processors lack.
    """

    def __init__(self, weights: Iterable[Tensor]) -> None:
        super().__init__(weights, {"lr": _RATE})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weight in group["params"]:
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
            momentum.lerp_(weight.grad, 0.1)
            with quick_products(weight.device):
                update = _orthogonal(weight.grad.lerp(momentum, 0.9).flatten(1))
            weight.mul_(1 - group["lr"] * _DECAY)
            # This size is that of AdamW's updates, so the two share one rate.
            size = 0.2 * max(update.shape) ** 0.5
            weight.sub_(update.reshape(weight.shape), alpha=group["lr"] * size)


def _orthogonal(matrix: Tensor) -> Tensor:
    """By the Newton-Schulz iteration, which brings every singular value near 1."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(4):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=3.4445)
    return matrix


class Training:
    """One run of `steps` steps, which may go on with other views part of the way through."""

    _sampler = CropSampler

    def __init__(
        self,
        store: ViewStore,
        legend: Legend,
        steps: int,
        seed: int,
        device: str = "cpu",
        *,
        rate: float = 1.0,
    ) -> None:
        """`rate` is a factor on the learning rate."""
        self._store, self._steps, self.done = store, steps, 0
        self._device = torch.device(device)
        self._random = np.random.default_rng(seed)
        mean, deviation = map(torch.from_numpy, store.pixel_statistics())
        with seeded(seed):
            trunk = Trunk(CODE_WIDTH, mean, deviation)
            head = (MaskHead if legend.kind == "masks" else BoxHead)(len(legend.classes))
        self._network = Decoder(trunk, head).to(device, memory_format=memory_layout(self._device))  # type: ignore[call-overload]
        self._average: Decoder = deepcopy(self._network)
        matrices = [each.weight for each in trunk.modules() if isinstance(each, nn.Conv2d)]
        others = [p for p in self._network.parameters() if all(p is not each for each in matrices)]
        adam = torch.optim.AdamW(others, _RATE, (0.9, 0.99), weight_decay=_DECAY, fused=True)
        self._optimisers: list[torch.optim.Optimizer] = []
        for optimiser in (Muon(matrices), adam):
            self._add(optimiser, rate)

    def run(self, weights: NDArray[np.float64], steps: int) -> Iterator[float]:
        """Yield each step's loss. `weights` says how often each view is drawn; 0 is never."""
        views = [view for view, weight in zip(self._store.views, weights, strict=True) if weight]
        sampler = self._sampler(self._store, views, weights[weights > 0], self._random)
        reuse_freed_memory()
        with seeded(int(self._random.integers(2**31)), self._device):
            for _ in range(steps):
                stop_if_interrupted()
                yield self._step([sampler.draw() for _ in range(CROPS_A_STEP)])

    def decoder(self, flips: int) -> Decoder:
        """As it is now, with the weights of the last few steps averaged."""
        average = deepcopy(self._average).cpu()
        return Decoder(average.trunk, average.head, flips).eval()

    def _add(self, optimiser: torch.optim.Optimizer, rate: float = 1.0) -> None:
        for group in optimiser.param_groups:
            group["peak"] = rate * group["lr"]
        self._optimisers.append(optimiser)

    def _step(self, crops: Sequence[Crop]) -> float:
        self.done += 1
        progress = self.done / (self._steps + 1)
        loss = self._loss(crops)
        self._backward(loss)
        for optimiser in self._optimisers:
            for group in optimiser.param_groups:
                group["lr"] = group["peak"] * min(progress / _WARM_UP, 1, (1 - progress) / 0.6)
            optimiser.step()
            optimiser.zero_grad()
        share = 1 / min(self.done, 1 + _AVERAGED * self._steps)
        pairs = zip(
            self._average.state_dict().values(), self._network.state_dict().values(), strict=True
        )
        for average, value in pairs:
            if value.is_floating_point():
                average.lerp_(value, share)
        return loss.item()

    def _backward(self, loss: Tensor) -> None:
        loss.backward()

    def _codes(self, crops: Sequence[Crop]) -> Tensor:
        return self._stacked([each.codes for each in crops]).float() * CODE_STEP

    def _stacked(self, arrays: Sequence[Any]) -> Tensor:
        return torch.from_numpy(np.stack(arrays)).to(self._device)

    def _loss(self, crops: Sequence[Crop]) -> Tensor:
        trunk, head = self._network.trunk, self._network.head
        pixels = self._stacked([each.pixels for each in crops])
        flips = self._stacked([each.flips for each in crops])
        gain, shift = _LIGHT * torch.randn(2, len(crops), 1, 1, 1, device=self._device)
        planes = trunk.standardise(pixels).mul_(gain.exp()).add_(shift)
        truths = [each.truth for each in crops]
        codes = self._codes(crops)
        with quick_products(self._device):
            cells = trunk(codes, planes, 1 - 2 * flips.float()).float()
        if isinstance(head, MaskHead):
            return mask_loss(head, cells, planes, truths, self._random)
        return box_loss(head, cells, truths)
