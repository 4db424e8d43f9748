"""Which processor embeds, trains and predicts."""

import ctypes
import os
import re
from functools import cache

from pixelproof.errors import InputError
from pixelproof.progress import note

_LEAST_MEMORY = 512 * 2**20  # bytes
_OUT_OF_MEMORY = re.compile("out ?of ?memory|alloc(ation)?_failed", re.IGNORECASE)


def training_device(name: str | None = None) -> str:
    """`name`, else $PIXELPROOF_DEVICE, else CUDA or Apple's MPS if it works, else the CPU."""
    name, present = asked_device(name), _present()
    if name == "auto":
        return _first_working(present[0])
    if name not in present:
        raise InputError(f'There is no device "{name}" here. Use auto, {", ".join(present)}.')
    if fault := _fault(name):
        raise InputError(f"The device {name} does not work: {fault} Use --device cpu.")
    return name


@cache
def _first_working(best: str) -> str:
    if fault := _fault(best):
        note(f"Using the CPU, because {best} does not work: {fault}")
        return "cpu"
    return best


@cache
def _fault(device: str) -> str | None:
    """A GPU that PyTorch lists may still be too old for its build, or full."""
    import torch

    if device == "cpu":
        return None
    try:
        room = torch.empty(_LEAST_MEMORY, dtype=torch.uint8, device=device)
        image = room[:64].float().reshape(1, 1, 8, 8)
        (torch.nn.functional.conv2d(image, image[..., :1, :1]) @ image).cpu()
    except (RuntimeError, AssertionError) as error:
        return str(error).partition("\n")[0].rstrip(".") + "."
    return None


def is_out_of_memory(error: RuntimeError) -> bool:
    """The driver and its libraries report it as plain errors, each in its own words."""
    return bool(_OUT_OF_MEMORY.search(f"{type(error).__name__}: {error}"))


def embedding_device(name: str | None = None) -> str:
    """The same for frozen backbones, which use CUDA or else the CPU."""
    name = asked_device(name)
    if name == "cpu" or (name == "auto" and not has_nvidia_driver()):
        return "cpu"  # without the seconds that torch takes to import
    device = training_device(name)
    return device if device.startswith("cuda") else "cpu"


def prediction_device(name: str | None = None) -> str:
    """What is asked for a saved model, which uses CUDA or else the CPU: also "auto"."""
    name = asked_device(name)
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", name):
        raise InputError(f'There is no device "{name}". Use auto, cpu, cuda or cuda:N.')
    return "cpu" if name == "mps" else name


def has_nvidia_driver() -> bool:
    try:
        return bool(ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1"))
    except OSError:
        return False


def asked_device(name: str | None) -> str:
    return name or os.environ.get("PIXELPROOF_DEVICE") or "auto"


def _present() -> list[str]:
    import torch

    names = []
    if torch.cuda.is_available():
        names += ["cuda", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
    if torch.backends.mps.is_available():
        names.append("mps")
    return [*names, "cpu"]
