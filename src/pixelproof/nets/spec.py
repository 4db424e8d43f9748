"""Read a network SPEC, such as `conv(8,5) relu maxpool(2) flatten dense(10)`."""

import difflib
import re
from dataclasses import dataclass, replace
from typing import Any, Literal

from pixelproof.errors import InputError

Shape = tuple[int, ...]  # (channels, height, width) or (length,); never a batch axis

# Each word's arguments in order, and how many of them must be given.
_ARGUMENTS: dict[str, tuple[tuple[str, ...], int]] = {
    "conv": (("filters", "kernel", "stride", "padding", "bias"), 2),
    "dense": (("units", "bias"), 1),
    "maxpool": (("kernel", "stride", "padding"), 0),
    "avgpool": (("kernel", "stride", "padding"), 0),
    "blurpool": (("stride",), 0),
    "dropout": (("rate",), 0),
    **dict.fromkeys(("globalavg", "flatten", "batchnorm", "relu", "sigmoid", "softmax"), ((), 0)),
}
WORDS = tuple(_ARGUMENTS)
WINDOWED = ("conv", "maxpool", "avgpool", "blurpool")
_EXAMPLE = "conv(8,5) relu maxpool(2) flatten dense(10)"
_LAYER = re.compile(r"([A-Za-z_]\w*+)\s*+(?:\(([^()]*)\)|(?!\())(?:\s|,|->)*")
_COUNT = re.compile(r"[0-9]{1,9}")


@dataclass(frozen=True, kw_only=True)
class Layer:
    """One word of a SPEC, with its defaults filled in."""

    text: str  # as written, without spaces
    word: str
    width: int = 0  # filters of a convolution, or units of a dense layer
    kernel: int = 1
    stride: int = 1
    padding: int | Literal["same"] = 0  # per side
    bias: bool = True
    rate: float = 0.5  # share of values that dropout zeroes


def parse(spec: str) -> tuple[Layer, ...]:
    """Split a SPEC into its layers.

    >>> [(layer.word, layer.kernel, layer.stride) for layer in parse("conv(8, 5) maxpool(3)")]
    [('conv', 5, 1), ('maxpool', 3, 3)]
    """
    spec, position, layers = spec.strip(), 0, []
    if not spec:
        raise InputError(f'The SPEC is empty. Write its layers in order, such as "{_EXAMPLE}".')
    while position < len(spec):
        found = _LAYER.match(spec, position)
        if found is None:
            raise InputError(
                f'Cannot read the SPEC from "{spec[position:][:30]}" on. Write words with their '
                f'arguments in closed brackets, such as "{_EXAMPLE}".'
            )
        layers.append(_read_layer(found[1].lower(), re.sub(r"\s", "", (found[2] or "").lower())))
        position = found.end()
    return tuple(layers)


def parse_shape(shape: str | int | Shape | list[int], *, any_rank: bool = False) -> Shape:
    """Read `CxHxW`, or one number for a vector.

    >>> parse_shape("1x28x28"), parse_shape(4)
    ((1, 28, 28), (4,))
    """
    text = "x".join(map(str, shape)) if isinstance(shape, tuple | list) else str(shape)
    sizes = [size.strip() for size in re.split(r"[xX×,]", text)]
    has_rank = any_rank or len(sizes) in (1, 3)
    if not has_rank or not all(_COUNT.fullmatch(size) and int(size) for size in sizes):
        raise InputError(
            f'Cannot read "{text}" as an input shape. Give channels, height and width, such as '
            "1x28x28, or one positive number for a vector."
        )
    return tuple(int(size) for size in sizes)


def longest_side(shape: Shape) -> int:
    """Of an image, leaving out its channels; of a vector, its length."""
    return max(shape[1:] or shape)


def shape_text(shape: Shape) -> str:
    return "x".join(map(str, shape))


def with_classes(spec: str, classes: int) -> str:
    """Size a SPEC's last dense layer to the classes, or add one where it ends otherwise.

    >>> with_classes("flatten dense(10) softmax", 3)
    'flatten dense(3) softmax'
    >>> with_classes("conv(8,3) relu", 3)
    'conv(8,3) relu flatten dense(3)'
    """
    layers = list(parse(spec))
    ending = [layers.pop().text] if layers[-1].word == "softmax" else []
    last = layers.pop() if layers and layers[-1].word == "dense" else None
    words = [layer.text for layer in layers]
    if not any(layer.word in ("flatten", "globalavg") for layer in layers):
        first_dense = next((n for n, one in enumerate(layers) if one.word == "dense"), len(words))
        words.insert(first_dense, "flatten")
    head = f"dense({classes})" if last is None or last.bias else f"dense({classes},bias=false)"
    return " ".join([*words, head, *ending])


def _read_layer(word: str, arguments: str) -> Layer:
    if word not in _ARGUMENTS:
        close = difflib.get_close_matches(word, WORDS, n=1)
        hint = f'Did you mean "{close[0]}"? ' if close else ""
        raise InputError(f'"{word}" is not a SPEC word. {hint}The words are {", ".join(WORDS)}.')
    text = f"{word}({arguments})" if arguments else word
    values = {
        "width" if name in ("filters", "units") else name: _read_value(text, name, value)
        for name, value in _name_arguments(word, arguments, text).items()
    }
    layer = Layer(text=text, word=word, **values)
    if word == "blurpool":  # a triangle filter just wide enough to cover the skipped pixels
        stride = values.get("stride", 2)
        return replace(layer, kernel=2 * stride - 1, stride=stride, padding=stride - 1)
    if word in ("maxpool", "avgpool"):
        kernel = values.get("kernel", 2)
        return replace(layer, kernel=kernel, stride=values.get("stride", kernel))
    return layer


def _name_arguments(word: str, arguments: str, text: str) -> dict[str, str]:
    names, required = _ARGUMENTS[word]
    usage = f"Write {word}({', '.join(names)})" if names else f"Write {word} alone"
    given = arguments.split(",") if arguments else []
    if len(given) > len(names):
        raise InputError(f"{text} has too many arguments. {usage}.")
    named: dict[str, str] = {}
    for default_name, argument in zip(names, given, strict=False):
        name, _, value = argument.rpartition("=")
        name = name or default_name
        if name not in names:
            raise InputError(f'{text} has no argument "{name}". {usage}.')
        if name in named:
            raise InputError(f"{text} gives {name} twice. {usage}.")
        named[name] = value
    if missing := [name for name in names[:required] if name not in named]:
        example = "conv(8,5)" if word == "conv" else "dense(10)"
        raise InputError(f"{text} needs its {' and '.join(missing)}, such as {example}.")
    return named


def _read_value(text: str, name: str, value: str) -> Any:
    if name == "bias":
        if value in ("true", "false", "1", "0"):
            return value in ("true", "1")
        allowed = "true or false"
    elif name == "rate":
        if re.fullmatch(r"0|0?\.[0-9]+", value):
            return float(value)
        allowed = "at least 0 and below 1, such as 0.25"
    elif name == "padding":
        if value in ("same", "valid"):
            return "same" if value == "same" else 0
        if _COUNT.fullmatch(value):
            return int(value)
        allowed = "same, valid or a whole number of 0 or more"
    else:
        if _COUNT.fullmatch(value) and int(value) > 0:
            return int(value)
        allowed = "a whole number of 1 or more"
    raise InputError(f'In {text}, {name} is "{value}". It must be {allowed}.')
