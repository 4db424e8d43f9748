"""How a processor trains: its precision, its memory and its random state."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


def training_dtype(device: torch.device, *, has_large_products: bool = False) -> torch.dtype:
    """Half precision on CUDA; bfloat16 where the GPU has it, since it needs no loss scaling."""
    if device.type == "cpu" and has_large_products:
        return torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else torch.float32
    if device.type != "cuda":
        return torch.float32
    native = torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if native else torch.float16


def autocast(device: torch.device, dtype: torch.dtype) -> torch.autocast:
    kind = "cpu" if device.type == "cpu" else "cuda"
    return torch.autocast(kind, dtype, enabled=dtype != torch.float32)


def quick_products(device: torch.device) -> torch.autocast:
    """In bfloat16 where the processor has it. Never in float16, whose loss must be scaled."""
    dtype = training_dtype(device, has_large_products=True)
    return autocast(device, dtype if dtype == torch.bfloat16 else torch.float32)


def memory_layout(device: torch.device) -> torch.memory_format:
    """Channels last is much faster on a CPU.

    With it, cuDNN plans depthwise convolutions for ten seconds at each new size of batch, and on
    MPS batch norm crashes or gets wrong gradients.
    """
    return torch.channels_last if device.type == "cpu" else torch.contiguous_format


def reuse_freed_memory() -> None:
    """Avoid page faults on every training step.

    glibc hands large freed blocks back to the system, until it has seen a larger one freed
    (up to 32 MB; see M_MMAP_THRESHOLD in mallopt(3)). Elsewhere this does nothing.
    """
    torch.empty(31 * 2**20, dtype=torch.uint8)


@contextmanager
def spare_core() -> Iterator[None]:
    """Leave a core to other programs, since each small operation waits for its slowest thread."""
    threads = torch.get_num_threads()
    torch.set_num_threads(max(1, threads - 1))
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Make what runs inside repeatable, and leave the caller's random state as it was."""
    device = device or torch.device("cpu")
    gpus = [] if device.type == "cpu" else [device]
    cudnn = torch.backends.cudnn
    was_deterministic, cudnn.deterministic = cudnn.deterministic, True
    try:
        with torch.random.fork_rng(gpus, device_type=device.type if gpus else "cuda"):
            torch.manual_seed(seed)
            yield
    finally:
        cudnn.deterministic = was_deterministic
