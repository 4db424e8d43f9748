"""The options as keywords of `train`, with their types and their documentation."""

from collections.abc import Callable, Iterable, Sequence
from inspect import Parameter, cleandoc, signature
from pathlib import Path
from typing import Any, Literal, TypedDict, TypeVar

from pixelproof.data import Layout
from pixelproof.options import INFO, Options

Function = TypeVar("Function", bound=Callable[..., Any])


class Keywords(TypedDict, total=False):
    """The forms in which `train` takes each option, for editors and type checkers to show."""

    layout: Layout | None
    task: str | None
    good: str | None
    pixel_size: str | None
    preset: Literal["fast", "balanced", "best"]
    time_limit: float | None
    models: str | Sequence[str] | None
    net: str | None
    size: int | None
    epochs: int | None
    weights: str | Path | None
    groups: str | Iterable[Any] | None
    group_precision: Literal["int8", "fp32"] | None
    split: Literal["related", "random"]
    split_like: str | Path | None
    positive: str | None
    catch: str | tuple[str, float] | None
    false_alarms: float | None
    stress: bool
    test: bool
    seed: int
    device: str | None
    ray: str | None
    cache: bool
    pictures: bool
    corrections: str | Path | None
    channels: str | Sequence[str | int] | None
    channel_pattern: str | None
    classes: str | None
    class_level: int | None
    label_pattern: str | None
    path_column: str | None
    label_column: str | None
    split_column: str | None


def documenting_options(function: Function) -> Function:
    """Show each option in the signature and the docstring of a function that takes `**options`."""
    *own, _ = signature(function).parameters.values()
    defaults = {"layout": None} | vars(Options())
    keywords = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=defaults[name], annotation=kind)
        for name, kind in Keywords.__annotations__.items()
    ]
    vars(function)["__signature__"] = signature(function).replace(parameters=[*own, *keywords])
    lines = [
        f"{name}: if False: {info.help}" if defaults[name] is True else f"{name}: {info.help}"
        for name, info in INFO.items()
    ]
    function.__doc__ = "\n".join([cleandoc(function.__doc__ or ""), *lines])
    return function
