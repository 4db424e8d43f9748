"""Which processor trains a network, and at what precision."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from pixelproof.errors import InputError


def choose_device(name: str | None = None) -> torch.device:
    """`name`, else $PIXELPROOF_DEVICE, else the first present of CUDA, Apple's MPS and the CPU."""
    name = name or os.environ.get("PIXELPROOF_DEVICE") or "auto"
    present = _present()
    if name == "auto":
        return torch.device(present[0])
    if name not in present:
        raise InputError(f'There is no device "{name}" here. Use auto, {", ".join(present)}.')
    return torch.device(name)


def _present() -> list[str]:
    names = []
    if torch.cuda.is_available():
        names += ["cuda", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
    if torch.backends.mps.is_available():
        names.append("mps")
    return [*names, "cpu"]


def training_dtype(device: torch.device) -> torch.dtype:
    """Half precision on CUDA; bfloat16 where the card has it, since it needs no loss scaling."""
    if device.type != "cuda":
        return torch.float32
    native = torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if native else torch.float16


def reuse_freed_memory() -> None:
    """Spare each training step its page faults.

    glibc hands large freed blocks back to the system, until it has seen a larger one freed
    (up to 32 MB; see M_MMAP_THRESHOLD in mallopt(3)). Elsewhere this does nothing.
    """
    torch.empty(31 * 2**20, dtype=torch.uint8)


@contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Make what runs inside repeatable, and leave the caller's random state as it was."""
    device = device or torch.device("cpu")
    cards = [] if device.type == "cpu" else [device]
    cudnn = torch.backends.cudnn
    was_deterministic, cudnn.deterministic = cudnn.deterministic, True
    try:
        with torch.random.fork_rng(cards, device_type=device.type if cards else "cuda"):
            torch.manual_seed(seed)
            yield
    finally:
        cudnn.deterministic = was_deterministic
