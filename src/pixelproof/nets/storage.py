"""A network as one safetensors file, with the SPEC and input shape that reopen it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from safetensors import SafetensorError, safe_open

from pixelproof.errors import InputError
from pixelproof.nets.spec import Shape, parse_shape, shape_text

if TYPE_CHECKING:
    from torch import Tensor

    from pixelproof.nets.build import Network


@dataclass(frozen=True, kw_only=True)
class Header:
    """What a saved network is. Reading it needs no torch."""

    spec: str
    input_shape: Shape


def network_bytes(network: "Network") -> bytes:
    """The content of its `.safetensors` file.

    network: the network to save.
    """
    return weights_bytes(
        network.state_dict(), spec=network.spec, input=shape_text(network.input_shape)
    )


def weights_bytes(tensors: Mapping[str, "Tensor"], **metadata: str) -> bytes:
    """The content of a `.safetensors` file.

    tensors:  by name, as a module's `state_dict` gives them.
    metadata: text to store in the file's header.
    """
    from safetensors.torch import save

    return save(
        {name: each.detach().cpu().contiguous() for name, each in tensors.items()}, metadata
    )


def network_file(model: str) -> str:
    """Where a run folder keeps a model's network. Windows allows no colon in a file's name.

    model: the model's name.

    >>> network_file("finetune:dinov2")
    'networks/finetune-dinov2.safetensors'
    """
    return f"networks/{model.replace(':', '-')}.safetensors"


def read_header(path: Path) -> Header:
    """A saved network's SPEC and input shape.

    path: a `.safetensors` file from a run's `networks` folder.
    """
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
        return Header(spec=metadata["spec"], input_shape=parse_shape(metadata["input"]))
    except (SafetensorError, KeyError):
        raise InputError(_not_ours(path)) from None


def load_network(path: Path) -> "Network":
    """The saved network, on the CPU and ready to predict.

    path: a `.safetensors` file from a run's `networks` folder.
    """
    from safetensors.torch import load_file

    from pixelproof.nets.build import Network

    header = read_header(path)
    network = Network(header.spec, header.input_shape)
    try:
        network.load_state_dict(load_file(path))
    except RuntimeError:
        raise InputError(_not_ours(path)) from None
    return network.eval()


def _not_ours(path: Path) -> str:
    return (
        f"{path} is damaged, or is not a network that pixelproof built from a SPEC. "
        "Give such a file from a run's networks folder, or the run folder itself."
    )
