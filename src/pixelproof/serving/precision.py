"""Changing the precision of a saved model, from its graph alone."""

from collections.abc import Iterator

import numpy as np
import onnx
from onnx import helper, numpy_helper

_LEAST_WEIGHTS = 4096  # smaller tensors save nothing worth their rounding


def precision_of(model: onnx.ModelProto) -> str:
    nodes = (node for graph in _graphs(model.graph) for node in graph.node)
    is_rounded = any(node.op_type in ("MatMulInteger", "DequantizeLinear") for node in nodes)
    return "int8" if is_rounded else "fp32"


def to_int8(model: onnx.ModelProto) -> None:
    """Store the network's large weights in 8 bits, with a scale for each output channel."""
    for graph in _graphs(model.graph):
        weights = {each.name: each for each in graph.initializer}
        for node in [each for each in graph.node if each.op_type in ("Conv", "MatMul")]:
            tensor = weights.pop(node.input[1], None)
            if tensor is None or np.prod(tensor.dims) < _LEAST_WEIGHTS:
                continue
            values, name = numpy_helper.to_array(tensor), tensor.name
            axis = 0 if node.op_type == "Conv" else values.ndim - 1
            others = tuple(each for each in range(values.ndim) if each != axis)
            scale = np.abs(values).max(axis=others, keepdims=True).clip(min=1e-12) / 127
            rounded = np.round(values / scale).astype(np.int8)
            tensor.CopyFrom(numpy_helper.from_array(rounded, f"{name}/int8"))
            graph.initializer.append(numpy_helper.from_array(scale.ravel(), f"{name}/scale"))
            inputs = [f"{name}/int8", f"{name}/scale"]
            graph.node.insert(0, helper.make_node("DequantizeLinear", inputs, [name], axis=axis))


def to_fp32(model: onnx.ModelProto) -> None:
    """Compute each integer product in floats. The weights keep the values they were rounded to."""
    for graph in _graphs(model.graph):
        weights = {each.name: each for each in graph.initializer}
        makers = {name: node for node in graph.node for name in node.output}
        users = {name: node for node in graph.node for name in node.input}
        for product in [node for node in graph.node if node.op_type == "MatMulInteger"]:
            # The runtime's quantiser writes: Cast(MatMulInteger(quantised input, W)) * scales.
            scaled = users[users[product.output[0]].output[0]]
            scales = makers[scaled.input[1]]
            scale, values, zero = (
                numpy_helper.to_array(weights[name]).astype(np.float32)
                for name in (scales.input[1], product.input[1], product.input[3])
            )
            name = f"{product.input[1]}/fp32"
            graph.initializer.append(numpy_helper.from_array((values - zero) * scale, name))
            inputs = [makers[product.input[0]].input[0], name]
            scaled.CopyFrom(helper.make_node("MatMul", inputs, list(scaled.output)))
        _drop_unused(graph)


def _drop_unused(graph: onnx.GraphProto) -> None:
    needed = {each.name for each in graph.output}
    for at in reversed(range(len(graph.node))):
        if needed.intersection(graph.node[at].output):
            needed.update(graph.node[at].input)
        else:
            del graph.node[at]
    for at in reversed(range(len(graph.initializer))):
        if graph.initializer[at].name not in needed:
            del graph.initializer[at]


def _graphs(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from _graphs(attribute.g)
    yield graph
