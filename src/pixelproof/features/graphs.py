"""Adding operations to an ONNX model."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from pixelproof.data import Size, sides

OPSET = 18  # the first whose Resize can filter before it shrinks
IR_VERSION = 9
FLOAT, INT8, UINT8 = onnx.TensorProto.FLOAT, onnx.TensorProto.INT8, onnx.TensorProto.UINT8
# These settings of Resize are Pillow's bicubic filter, which training images go through.
BICUBIC: dict[str, Any] = {
    "mode": "cubic",
    "cubic_coeff_a": -0.5,
    "antialias": 1,
    "exclude_outside": 1,
}

TensorType = tuple[type[np.generic], Sequence[int | str]]  # of its elements, and its shape


def empty_model(size: Size) -> onnx.ModelProto:
    """A model with the input `pixels`, uint8 (N, height, width, 3), and nothing else yet."""
    pixels = helper.make_tensor_value_info("pixels", UINT8, ["N", *sides(size), 3])
    graph = helper.make_graph([], "pixelproof", [pixels], [])
    return helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION
    )


def input_size(model: onnx.ModelProto) -> Size:
    height, width = (
        each.dim_value for each in model.graph.input[0].type.tensor_type.shape.dim[1:3]
    )
    return int(height) if height == width else (height, width)


def image_by_image(model: onnx.ModelProto) -> onnx.ModelProto:
    """The same model, with each image of a batch going through on its own."""
    size = input_size(model)
    outer, outputs = empty_model(size), list(model.graph.output)
    body = GraphBuilder(onnx.compose.add_prefix(model, "one/"), "scan", at_start=True)
    body.add("Unsqueeze", "image", [0], name="one/pixels")
    del body.model.graph.input[:], body.model.graph.output[:]
    body.model.graph.input.append(helper.make_tensor_value_info("image", UINT8, [*sides(size), 3]))
    ending = GraphBuilder(body.model, "row")
    for each in outputs:
        row = ending.add("Squeeze", f"one/{each.name}", [0])
        body.model.graph.output.append(helper.make_tensor_value_info(row, FLOAT, None))
    names = [each.name for each in outputs]
    scan = helper.make_node("Scan", ["pixels"], names, body=body.model.graph, num_scan_inputs=1)
    outer.graph.node.append(scan)
    outer.graph.output.extend(outputs)
    return outer


def output_shapes(model: onnx.ModelProto) -> dict[str, tuple[int, ...]]:
    """Of one image."""
    dims = {each.name: each.type.tensor_type.shape.dim[1:] for each in model.graph.output}
    return {name: tuple(each.dim_value for each in shape) for name, shape in dims.items()}


def merged(models: Mapping[str, onnx.ModelProto], apart: Collection[str]) -> onnx.ModelProto:
    """Models with one input as one graph, whose tensors are named KEY/NAME. It has no outputs yet.

    What several of them compute alike, such as a backbone, is computed once. Their outputs and
    the tensors named in `apart` are never shared, and so keep their names.
    """
    whole = empty_model(input_size(next(iter(models.values()))))
    made: dict[bytes, list[str]] = {}  # by the digest of a constant, or of a node and its inputs
    for key, model in models.items():
        names = {"pixels": "pixels", "": ""}
        kept = {*apart, *(f"{key}/{each.name}" for each in model.graph.output)}
        for tensor in model.graph.initializer:
            old, tensor.name = tensor.name, ""
            if (digest := _digest(tensor)) not in made:
                tensor.name = f"{key}/{old}"
                made[digest] = [tensor.name]
                whole.graph.initializer.append(tensor)
            names[old] = made[digest][0]
        for node in model.graph.node:
            olds, news = list(node.output), [f"{key}/{each}" for each in node.output]
            node.input[:], node.output[:], node.name = [names[n] for n in node.input], [], ""
            digest = _digest(node) + str([len(olds), *sorted(kept.intersection(news))]).encode()
            if digest not in made:
                node.output[:] = made[digest] = news
                whole.graph.node.append(node)
            names.update(zip(olds, made[digest], strict=True))
    return whole


def _digest(part: onnx.TensorProto | onnx.NodeProto) -> bytes:
    return hashlib.sha256(part.SerializeToString()).digest()


class GraphBuilder:
    """Adds nodes to `model` in place, under names that start with `scope`."""

    def __init__(self, model: onnx.ModelProto, scope: str, *, at_start: bool = False) -> None:
        self.model = model
        self._scope = scope
        self._position = 0 if at_start else len(model.graph.node)
        self._names = 0

    def add(self, op: str, *inputs: Any, name: str | None = None, **attributes: Any) -> str:
        """Add one operation and give its output's name. Inputs are names or constants."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = name or self._new_name(op)
        node = helper.make_node(op, names, [output], **attributes)
        self.model.graph.node.insert(self._position, node)
        self._position += 1
        return output

    def set_outputs(self, outputs: Mapping[str, TensorType]) -> None:
        """Replace the outputs."""
        del self.model.graph.output[:]
        for name, (kind, shape) in outputs.items():
            element = helper.np_dtype_to_tensor_dtype(np.dtype(kind))
            self.model.graph.output.append(helper.make_tensor_value_info(name, element, shape))

    def set_model_outputs(self, regions: Sequence[int], features: int) -> None:
        """Declare what a head's graph gives. `regions` is its rows, columns and outputs."""
        shapes = {"outputs": regions[2:], "features": [features], "regions": regions}
        self.set_outputs({name: (np.float32, ["N", *shape]) for name, shape in shapes.items()})

    def double(self, value: float) -> str:
        """A float64 constant. Any other float becomes float32."""
        return self._initializer(np.array(value, np.float64))

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        return self._initializer(array.astype(np.float32) if array.dtype == np.float64 else array)

    def _initializer(self, array: NDArray[Any]) -> str:
        name = self._new_name("constant")
        self.model.graph.initializer.append(numpy_helper.from_array(array, name))
        return name

    def _new_name(self, kind: str) -> str:
        self._names += 1
        return f"{self._scope}/{kind}_{self._names}"


def add_resize(graph: GraphBuilder, images: str, size: str | Sequence[int]) -> str:
    """uint8 (N, H, W, 3) to `size`, which is a height and a width, or their tensor's name."""
    planes = graph.add("Cast", graph.add("Transpose", images, perm=[0, 3, 1, 2]), to=FLOAT)
    shape = graph.add("Concat", graph.add("Shape", planes, end=2), size, axis=0)
    resized = graph.add("Resize", planes, "", "", shape, **BICUBIC)
    levels = graph.add("Cast", graph.add("Round", graph.add("Clip", resized, 0.0, 255.0)), to=UINT8)
    return graph.add("Transpose", levels, perm=[0, 2, 3, 1])
