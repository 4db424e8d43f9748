"""Making `model.onnx`: a fitted model, with all that it needs to stand alone."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper
from onnx.utils import Extractor

from pixelproof.data import DecodeOptions, Size, sides
from pixelproof.features.graphs import FLOAT, UINT8, GraphBuilder, input_size
from pixelproof.models.novelty import Novelty
from pixelproof.tasks.learning import Decoder


def standalone(
    model: onnx.ModelProto,
    *,
    task: str,
    decoder: Decoder,
    decoding: DecodeOptions,
    novelty: Novelty,
    averaged: Sequence[str],
) -> onnx.ModelProto:
    """Extend a fitted model's graph, in place, from images of any size to calibrated answers.

    `averaged` names the tensors whose mean over a clip's frames stands for the clip.
    """
    size = input_size(model)
    regions = [each for each in model.graph.output if each.name == "regions"]
    _accept_any_size(model, size)
    graph = GraphBuilder(model, "answer")
    answers = decoder.extend(graph)
    _add_novelty(graph, novelty)
    graph.set_outputs(
        {
            **answers,
            "known": (np.bool_, ["N"]),
            "distance": (np.float32, ["N"]),
            "direction": (np.float32, ["N", novelty.prototypes.shape[1]]),
        }
    )
    model.graph.output.extend(regions)
    metadata = {"task": task, "size": size, "averaged": averaged, **decoder.metadata}
    metadata |= {"reading": (stored := decoding.to_json()), "value_range": stored["value_range"]}
    helper.set_model_props(model, {key: json.dumps(value) for key, value in metadata.items()})
    model.producer_name = "pixelproof"
    return model


def subgraph(saved: bytes, inputs: Mapping[str, NDArray[Any]], outputs: Sequence[str]) -> bytes:
    """The part of a saved model that leads from tensors like these `inputs` to the `outputs`."""
    model = onnx.load_from_string(saved)
    inputs = {name: batch for name, batch in inputs.items() if name != "images"}
    for name, batch in inputs.items():
        element, shape = helper.np_dtype_to_tensor_dtype(batch.dtype), ["N", *batch.shape[1:]]
        model.graph.value_info.append(helper.make_tensor_value_info(name, element, shape))
    declared = {each.name for each in (*model.graph.output, *model.graph.value_info)}
    model.graph.value_info.extend(onnx.ValueInfoProto(name=n) for n in outputs if n not in declared)
    return bytes(
        Extractor(model).extract_model([*inputs] or ["images"], list(outputs)).SerializeToString()
    )


def _accept_any_size(model: onnx.ModelProto, size: Size) -> None:
    del model.graph.input[:]
    model.graph.input.append(helper.make_tensor_value_info("images", UINT8, ["N", "H", "W", 3]))
    graph = GraphBuilder(model, "resize", at_start=True)
    planes = graph.add("Cast", graph.add("Transpose", "images", perm=[0, 3, 1, 2]), to=FLOAT)
    shape = graph.add("Concat", graph.add("Shape", planes, end=2), sides(size), axis=0)
    # These settings are Pillow's bicubic filter, which the training images went through.
    pillow: dict[str, Any] = {
        "mode": "cubic",
        "cubic_coeff_a": -0.5,
        "antialias": 1,
        "exclude_outside": 1,
    }
    resized = graph.add("Resize", planes, "", "", shape, **pillow)
    levels = graph.add("Cast", graph.add("Round", graph.add("Clip", resized, 0.0, 255.0)), to=UINT8)
    # A fixed shape from here on lets the runtime fold and fuse as it did in training.
    channels_last = graph.add("Transpose", levels, perm=[0, 2, 3, 1])
    graph.add("Reshape", channels_last, [-1, *sides(size), 3], name="pixels")


def _add_novelty(graph: GraphBuilder, novelty: Novelty) -> None:
    scaled = graph.add("Div", graph.add("Sub", "features", novelty.mean), novelty.scale)
    if novelty.projection is not None:
        scaled = graph.add("MatMul", scaled, novelty.projection)
    square = graph.add("ReduceSumSquare", scaled, [1])
    graph.add("Div", scaled, graph.add("Max", graph.add("Sqrt", square), 1e-12), name="direction")

    # |x - p|² = |x|² + |p|² - 2 x·p, for every prototype p at once
    prototypes = graph.add("Cast", novelty.prototypes, to=FLOAT)
    lengths = np.square(novelty.prototypes, dtype=np.float32).sum(axis=1)
    partial = graph.add("Gemm", scaled, prototypes, lengths, alpha=-2.0, transB=1)
    least = graph.add("ReduceMin", graph.add("Add", partial, square), [1], keepdims=0)
    mean_square = graph.add("Div", graph.add("Relu", least), float(novelty.prototypes.shape[1]))
    graph.add("Sqrt", mean_square, name="distance")
    graph.add("LessOrEqual", "distance", novelty.threshold, name="known")
