"""Which processor embeds and trains."""

import ctypes
import os

from pixelproof.errors import InputError


def training_device(name: str | None = None) -> str:
    """`name`, else $PIXELPROOF_DEVICE, else the first present of CUDA, Apple's MPS and the CPU."""
    name, present = _asked(name), _present()
    if name == "auto":
        return present[0]
    if name not in present:
        raise InputError(f'There is no device "{name}" here. Use auto, {", ".join(present)}.')
    return name


def embedding_device(name: str | None = None) -> str:
    """The same for frozen backbones, which use CUDA or else the CPU."""
    name = _asked(name)
    if name == "cpu" or (name == "auto" and not has_nvidia_driver()):
        return "cpu"  # without the seconds that torch takes to import
    device = training_device(name)
    return device if device.startswith("cuda") else "cpu"


def has_nvidia_driver() -> bool:
    try:
        return bool(ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1"))
    except OSError:
        return False


def _asked(name: str | None) -> str:
    return name or os.environ.get("PIXELPROOF_DEVICE") or "auto"


def _present() -> list[str]:
    import torch

    names = []
    if torch.cuda.is_available():
        names += ["cuda", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
    if torch.backends.mps.is_available():
        names.append("mps")
    return [*names, "cpu"]
