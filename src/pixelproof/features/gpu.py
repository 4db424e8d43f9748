"""A frozen backbone on a CUDA GPU, in PyTorch."""

import pickle
import threading
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import torch
from numpy.typing import NDArray

from pixelproof.devices import is_out_of_memory
from pixelproof.errors import InputError
from pixelproof.features.runtime import Arrays

_OUTPUTS = ("pooled", "patches")
_turn = threading.Lock()  # one for all backbones, because cuDNN's flags belong to the process
_modules: WeakValueDictionary[Hashable, torch.nn.Module] = WeakValueDictionary()


class CudaForward:
    """Threads decode side by side, and take turns on the GPU. It travels whole to a worker."""

    wants_gpu = True

    def __init__(
        self, load: Callable[[], torch.nn.Module], device: str, *, half: bool, key: Hashable = None
    ) -> None:
        """Those with the same `key` share one module, whatever their precision."""
        self._load, self._half_on_gpu, self._key = load, half, (key or object(), device)
        if device != "cpu" and not torch.cuda.is_available():
            device, half = "cpu", False  # only its cluster has GPUs, and it embeds a few images
        self._device, self._half = torch.device(device), half
        self._module: torch.nn.Module | None = None
        self._most: int | None = None  # images at once, since memory ran out

    def __call__(self, pixels: NDArray[np.uint8], outputs: Sequence[str]) -> Arrays:
        with _turn:
            while True:
                size = min(len(pixels), self._most or len(pixels))
                try:
                    parts = torch.from_numpy(pixels).split(size)
                    results = [self._finite(part, outputs) for part in parts]
                    return [np.concatenate(each) for each in zip(*results, strict=True)]
                except RuntimeError as error:
                    if not is_out_of_memory(error):
                        raise
                    if size == 1:
                        raise InputError(
                            f"{self._device} has too little free memory for one image. Close other "
                            "programs that use it, lower --size, or use --device cpu."
                        ) from error
                    self._most = size // 2

    def __reduce__(self) -> tuple[Any, ...]:
        load = partial(pickle.loads, pickle.dumps(self._load()))
        # Ray shows a worker its own GPU alone, so the index is left behind.
        return partial(CudaForward, half=self._half_on_gpu), (load, "cuda")

    def _finite(self, pixels: torch.Tensor, outputs: Sequence[str]) -> Arrays:
        values = self._run(pixels, outputs, half=self._half)
        overflowed = self._half and not all(np.isfinite(each).all() for each in values)
        return self._run(pixels, outputs, half=False) if overflowed else values

    def _run(self, pixels: torch.Tensor, outputs: Sequence[str], *, half: bool) -> Arrays:
        if (module := _modules.get(self._key)) is None:
            module = _modules[self._key] = self._load().eval().to(self._device)
        self._module = module  # keeps it alive
        with (
            torch.inference_mode(),
            torch.autocast(self._device.type, torch.float16, enabled=half),
            # cuDNN plans for seconds in each new thread and for each new size of batch.
            torch.backends.cudnn.flags(enabled=False),
        ):
            values = module(pixels.to(self._device))
        return [values[_OUTPUTS.index(name)].float().cpu().numpy() for name in outputs]
