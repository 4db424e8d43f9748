"""What a SPEC costs, by arithmetic alone: shapes, parameters, receptive fields and work."""

import math
from dataclasses import asdict, dataclass
from typing import Any

from pixelproof.errors import InputError
from pixelproof.nets.geometry import Patch, Slide, slides, trace_back
from pixelproof.nets.notes import find_notes
from pixelproof.nets.spec import WINDOWED, Layer, Shape, longest_side, parse, shape_text

LayerAndInput = tuple[Layer, Shape]  # a layer and the shape that it is given

MOST_VALUES = 100_000_000  # that the layers may hold for one image: 400 MB
_MOST_PARAMETERS = 500_000_000  # with Adam's state, 8 GB


@dataclass(frozen=True, kw_only=True)
class LayerCount:
    name: str
    shape: Shape  # of the output
    parameters: int
    receptive_field: int  # side of the input patch behind one output; at most the input's own
    macs: int  # multiply-accumulates for one input; biases, pooling and normalising are left out
    arithmetic: tuple[str, ...] = ()  # the sums above, with the numbers filled in


@dataclass(frozen=True, kw_only=True)
class Summary:
    """A network's layers in running order."""

    network: str  # its SPEC, or the name of its class
    input: Shape
    layers: tuple[LayerCount, ...]
    notes: tuple[str, ...] = ()

    @property
    def parameters(self) -> int:
        return sum(layer.parameters for layer in self.layers)

    @property
    def macs(self) -> int:
        return sum(layer.macs for layer in self.layers)

    def share(self, layer: LayerCount) -> float:
        """The fraction of all parameters that `layer` holds."""
        return layer.parameters / max(self.parameters, 1)

    def as_json(self) -> dict[str, Any]:
        layers = [
            asdict(layer)
            | {"shape": list(layer.shape), "arithmetic": list(layer.arithmetic)}
            | {"share": self.share(layer)}
            for layer in self.layers
        ]
        totals = {"parameters": self.parameters, "macs": self.macs}
        head = {"network": self.network, "input": list(self.input)}
        return head | totals | {"layers": layers, "notes": list(self.notes)}

    def table(self) -> list[tuple[str, ...]]:
        """Cells to print: a header, the input, each layer, and the totals."""
        rows = [
            (
                layer.name,
                shape_text(layer.shape),
                f"{layer.parameters:,}",
                f"{self.share(layer):.1%}" if layer.parameters else "",
                self._field_text(layer.receptive_field),
                f"{layer.macs:,}",
            )
            for layer in self.layers
        ]
        return [
            ("Layer", "Output", "Parameters", "Share", "Field", "MACs"),
            ("input", shape_text(self.input), "", "", "", ""),
            *rows,
            ("Total", "", f"{self.parameters:,}", "", "", f"{self.macs:,}"),
        ]

    def _field_text(self, field: int) -> str:
        return f"{field} (all)" if field == longest_side(self.input) else str(field or "")

    def __str__(self) -> str:
        rows = self.table()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [
            "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
            for row in rows
        ]
        return "\n".join([*lines, *self.notes])

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:  # what a notebook shows
        printer.text(str(self))


def count(spec: str, input_shape: Shape) -> Summary:
    """Count a SPEC on an input of (channels, height, width) or (length,).

    spec:        the layers, such as "conv(8,5) relu flatten dense(10)".
    input_shape: (channels, height, width) or (length,).

    >>> count("flatten dense(16) relu dense(10)", (1, 28, 28)).parameters
    12730
    """
    steps = walk(spec, input_shape)
    layers = []
    for (layer, shape), (field, field_sum) in zip(steps, _fields(steps), strict=True):
        output = output_shape(layer, shape)
        parameters, macs, cost_sums = _cost(layer, shape, output)
        sums = (*_size_sums(layer, shape), *cost_sums, *field_sum)
        layers.append(
            LayerCount(
                name=layer.text,
                shape=output,
                parameters=parameters,
                receptive_field=field,
                macs=macs,
                arithmetic=sums,
            )
        )
    text = " ".join(layer.text for layer, _ in steps)
    return Summary(network=text, input=input_shape, layers=tuple(layers), notes=find_notes(steps))


def values_held(spec: str, input_shape: Shape) -> list[int]:
    """For each layer, how many values it keeps in memory for one input.

    spec:        the layers.
    input_shape: (channels, height, width) or (length,).
    """
    held = []
    for layer, shape in walk(spec, input_shape):
        values = math.prod(output_shape(layer, shape))
        if layer.word in WINDOWED and layer.padding:  # it may make a padded copy of its input
            sides = (axis.size + axis.before + axis.after for axis in slides(layer, shape))
            values = max(values, shape[0] * math.prod(sides))
        held.append(values)
    return held


def require_trainable(spec: str, input_shape: Shape) -> None:
    """Refuse a network whose weights or activations would not fit in a laptop's memory.

    spec:        the layers.
    input_shape: (channels, height, width) or (length,).
    """
    summary, held = count(spec, input_shape), values_held(spec, input_shape)
    if sum(held) > MOST_VALUES:
        largest = held.index(max(held))
        raise InputError(
            f"Its layers hold {sum(held):,} values for each image, and the limit is "
            f"{MOST_VALUES:,}. Layer {largest + 1}, {summary.layers[largest].name}, holds the "
            "most. Use fewer filters, less padding, a stride or smaller images."
        )
    if summary.parameters > _MOST_PARAMETERS:
        raise InputError(
            f"This network has {summary.parameters:,} parameters, too many to train here. "
            "Use fewer units, or pool before flatten."
        )


def walk(spec: str, input_shape: Shape) -> list[LayerAndInput]:
    """Pair each layer with the shape that reaches it, or say which layer does not fit.

    spec:        the layers, such as "conv(8,5) relu flatten dense(10)".
    input_shape: (channels, height, width) or (length,).
    """
    steps, shape = [], input_shape
    for number, layer in enumerate(parse(spec), start=1):
        steps.append((layer, shape))
        try:
            shape = output_shape(layer, shape)
        except InputError as error:
            place = f"Layer {number}, {layer.text}, is given {shape_text(shape)}"
            raise InputError(f"{place}. {error}") from None
    return steps


def output_shape(layer: Layer, shape: Shape) -> Shape:
    """The shape that a layer gives, or a refusal where its input does not fit.

    layer: one parsed layer.
    shape: the shape that it is given.
    """
    if layer.word in (*WINDOWED, "globalavg") and len(shape) != 3:
        raise InputError(
            "It needs an image, not a vector. Move it before flatten, globalavg and dense, and "
            "give an input such as 1x28x28."
        )
    if layer.word in WINDOWED:
        down, across = slides(layer, shape)
        return (layer.width or shape[0], down.positions, across.positions)
    if layer.word == "dense" and len(shape) != 1:
        raise InputError(
            f"It needs a vector. Put flatten ({math.prod(shape):,} values) or globalavg "
            f"({shape[0]:,}) before it."
        )
    vectors = {"dense": layer.width, "flatten": math.prod(shape), "globalavg": shape[0]}
    return (vectors[layer.word],) if layer.word in vectors else shape


def unit_field(spec: str, input_shape: Shape, layer: int, row: int, column: int) -> Patch:
    """The input pixels that can affect one place in the feature maps of `layer` (from 0).

    spec:        the layers, such as "conv(8,5) relu flatten dense(10)".
    input_shape: (channels, height, width) or (length,).
    layer:       the layer's place in the SPEC, from 0.
    row:         in that layer's feature maps, from 0.
    column:      likewise.

    >>> unit_field("conv(8,5) relu maxpool(2)", (1, 28, 28), layer=2, row=0, column=3)
    Patch(top=0, bottom=6, left=6, right=12)
    """
    steps = walk(spec, input_shape)[: layer + 1]
    shape = output_shape(*steps[-1])
    if len(shape) != 3 or not (0 <= row < shape[1] and 0 <= column < shape[2]):
        raise InputError(
            f"Layer {steps[-1][0].text} gives {shape_text(shape)}, which has no row {row} and "
            f"column {column}. Pick a place inside a feature map."
        )
    return trace_back(steps, (row, row + 1), (column, column + 1))


def _fields(steps: list[LayerAndInput]) -> list[tuple[int, tuple[str, ...]]]:
    """Each layer's receptive field, with its sum where it grows."""
    limit = longest_side(steps[0][1])
    field, jump = 1, 1  # jump: input pixels between neighbouring outputs
    fields = []
    for number, (layer, shape) in enumerate(steps):
        sums: tuple[str, ...] = ()
        if layer.word in WINDOWED:
            grown = field + (layer.kernel - 1) * jump
            cut = f", cut to the input's {limit}" if grown > limit else ""
            sums = (f"field = {field} + ({layer.kernel} - 1) x {jump} = {grown}{cut}",)
            field, jump = min(grown, limit), jump * layer.stride
        elif layer.word in ("dense", "globalavg") or (layer.word == "softmax" and len(shape) == 1):
            field = _field_of_whole_map(steps[: number + 1])
        fields.append((field, sums))
    return fields


def _field_of_whole_map(steps: list[LayerAndInput]) -> int:
    """The whole input, less any edge that a stride dropped."""
    maps = [shape for _, shape in steps if len(shape) == 3]
    if not maps:
        return steps[0][1][0]
    return trace_back(steps, (0, maps[-1][1]), (0, maps[-1][2])).side


def _cost(layer: Layer, shape: Shape, output: Shape) -> tuple[int, int, tuple[str, ...]]:
    """Parameters, multiply-accumulates, and the sums behind them."""
    if layer.word == "batchnorm":
        return 2 * shape[0], 0, (f"parameters = 2 x {shape[0]} = {2 * shape[0]:,}",)
    if layer.word not in ("conv", "dense"):
        return 0, 0, ()
    window = (layer.kernel, layer.kernel, shape[0]) if layer.word == "conv" else shape
    parameters = layer.width * (math.prod(window) + layer.bias)
    macs = math.prod(output) * math.prod(window)
    weights = f"({_product(window)} + 1)" if layer.bias else _product(window)
    sums = (
        f"parameters = {layer.width:,} x {weights} = {parameters:,}",
        f"MACs = ({_product(output)}) x ({_product(window)}) = {macs:,}",
    )
    return parameters, macs, sums


def _size_sums(layer: Layer, shape: Shape) -> tuple[str, ...]:
    if layer.word == "flatten" and len(shape) == 3:
        return (f"length = {_product(shape)} = {math.prod(shape):,}",)
    if layer.word not in WINDOWED:
        return ()
    down, across = slides(layer, shape)
    if down == across:
        return (f"size = {_size_sum(down)}",)
    return (f"height = {_size_sum(down)}", f"width = {_size_sum(across)}")


def _size_sum(slide: Slide) -> str:
    even = slide.before == slide.after
    padding = f"2 x {slide.before}" if even else f"{slide.before} + {slide.after}"
    fraction = f"({slide.size} + {padding} - {slide.kernel}) / {slide.stride}"
    return f"floor({fraction}) + 1 = {slide.positions}"


def _product(factors: Shape) -> str:
    return " x ".join(f"{factor:,}" for factor in factors)
