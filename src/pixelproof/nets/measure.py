"""Count any `torch.nn.Module` by watching one forward pass."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.overrides import TorchFunctionMode
from torch.utils.flop_counter import FlopCounterMode

from pixelproof.errors import InputError
from pixelproof.nets.count import MOST_VALUES, LayerCount, Summary
from pixelproof.nets.device import seeded
from pixelproof.nets.spec import Shape, longest_side, shape_text

_CLAMPS = {"relu", "relu6", "hardtanh", "hardswish", "hardsigmoid", "threshold"}


def measure(module: nn.Module, input_shape: Shape, name: str | None = None) -> Summary:
    """One row for each call of an innermost module, in running order. `module` is not changed.

    MACs come from PyTorch's FLOP counter, and receptive fields from gradients.
    """
    name = name or type(module).__name__
    if math.prod(input_shape) > MOST_VALUES:
        raise InputError(
            f"{name} is counted by running it, and an input of {shape_text(input_shape)} is over "
            f"the limit of {MOST_VALUES:,} values. Give a smaller one."
        )
    module = copy.deepcopy(module).float().cpu().eval()
    with seeded(0), torch.enable_grad():
        inputs = torch.rand(1, *input_shape, requires_grad=True)
        try:
            calls = _watch(module, inputs)
        except (RuntimeError, AssertionError, ValueError, TypeError) as error:
            cause = str(error).partition("\n")[0].rstrip(".")
            raise InputError(
                f"{name} does not run on an input of {shape_text(input_shape)}: {cause}. "
                "Give the shape that it takes, with no batch axis."
            ) from error
        rows = _rows(calls, inputs)
    unused = sum(part.numel() for part in module.parameters()) - sum(r.parameters for r in rows)
    if unused:
        rows.append(
            LayerCount(
                name="(never called)", shape=(), parameters=unused, receptive_field=0, macs=0
            )
        )
    return Summary(network=name, input=input_shape, layers=tuple(rows))


@dataclass(frozen=True, kw_only=True)
class _Call:
    name: str
    shape: Shape
    parameters: int
    macs: int
    unit: Tensor | None  # the middle value of its output, still tied to the input


class _Watcher:
    """Hooks that give each parameter and each multiplication to exactly one row."""

    def __init__(self, counter: FlopCounterMode) -> None:
        self.counter = counter
        self.calls: list[_Call] = []
        self.open: list[tuple[int, int]] = []  # FLOPs and rows when each running module began
        self.counted: set[int] = set()

    def enter(self, _module: nn.Module, _inputs: Any) -> None:
        self.open.append((self.counter.get_total_flops(), len(self.calls)))

    def leave(self, name: str, module: nn.Module, _inputs: Any, output: Any) -> None:
        flops_before, rows_before = self.open.pop()
        inner = self.calls[rows_before:]
        macs = (self.counter.get_total_flops() - flops_before) // 2 - sum(c.macs for c in inner)
        # A module may use its children's weights without calling them, as attention does.
        own = {id(p): p.numel() for p in module.parameters(recurse=not inner)}
        parameters = sum(size for key, size in own.items() if key not in self.counted)
        self.counted.update(own)
        if isinstance(module, nn.Identity) or (inner and not parameters and not macs):
            return
        label = f"{name} ({type(module).__name__})" if name else type(module).__name__
        if any(call.parameters or call.macs for call in inner):
            label += ", its own share"
        else:  # such as a batch norm with its activation inside: one layer, to its user
            del self.calls[rows_before:]
        tensor = _first_tensor(output)
        shape = () if tensor is None else tuple(tensor.shape[1:])
        self.calls.append(
            _Call(name=label, shape=shape, parameters=parameters, macs=macs, unit=_middle(tensor))
        )


class _PassGradients(TorchFunctionMode):
    """Replace ReLU and max pooling, whose zero gradients would hide part of a receptive field."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        name, kwargs = getattr(func, "__name__", ""), kwargs or {}
        if name.strip("_") in _CLAMPS and args:
            return functional.leaky_relu(args[0], 0.1)
        output = func(*args, **kwargs)
        if name == "max_pool2d":
            return _window_mean(*args, **kwargs)
        if name == "adaptive_max_pool2d":
            return functional.adaptive_avg_pool2d(args[0], output.shape[-2:])
        return output


def _window_mean(
    maps: Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
    **_: Any,
) -> Tensor:
    if dilation not in (1, (1, 1)):  # average pooling has no such form
        return functional.max_pool2d(maps, kernel_size, stride, padding, dilation, ceil_mode)
    return functional.avg_pool2d(maps, kernel_size, stride or kernel_size, padding, ceil_mode)


def _watch(module: nn.Module, inputs: Tensor) -> list[_Call]:
    counter = FlopCounterMode(display=False)
    watcher = _Watcher(counter)
    for name, part in module.named_modules():
        part.register_forward_pre_hook(watcher.enter)
        part.register_forward_hook(partial(watcher.leave, name))
    with counter, sdpa_kernel(SDPBackend.MATH), _PassGradients():  # fused attention is not counted
        module(inputs)
    return watcher.calls


def _rows(calls: list[_Call], inputs: Tensor) -> list[LayerCount]:
    rows: list[LayerCount] = []
    whole = longest_side(inputs.shape[1:])
    for call in calls:
        recent = [row.receptive_field for row in rows[-8:]]
        # Each field costs a backward pass; once several layers see everything, so do the rest.
        field = whole if recent == [whole] * 8 else _field(call.unit, inputs)
        if len(call.shape) == 1 and recent:  # a vector's middle value may be an image's corner
            field = max(field, recent[-1])
        rows.append(
            LayerCount(
                name=call.name,
                shape=call.shape,
                parameters=call.parameters,
                receptive_field=field,
                macs=call.macs,
            )
        )
    return rows


def _field(unit: Tensor | None, inputs: Tensor) -> int:
    """The longer side of the input patch where the unit's gradient is not zero."""
    if unit is None or not unit.requires_grad:
        return 0
    (gradient,) = torch.autograd.grad(unit, inputs, retain_graph=True, allow_unused=True)
    if gradient is None or not gradient.any():
        return 0
    places = gradient[0].nonzero()  # (count, axes)
    return longest_side(tuple((places.amax(0) - places.amin(0) + 1).tolist()))


def _middle(tensor: Tensor | None) -> Tensor | None:
    if tensor is None or tensor.numel() == 0:
        return None
    return tensor[tuple(size // 2 for size in tensor.shape)].clone()


def _first_tensor(output: Any) -> Tensor | None:
    if isinstance(output, Tensor):
        return output
    if not isinstance(output, dict | tuple | list):
        return None
    parts = output.values() if isinstance(output, dict) else output
    return next((found for found in map(_first_tensor, parts) if found is not None), None)
