"""The whole model as one ONNX graph, from images of any size to masks or objects.

The runner enters it at the tensors `pixels`, `codes` and `size`, to take a large image in parts.
"""

import io
import json
import warnings
from dataclasses import asdict
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper

from pixelproof.data.labels.shapes.annotations import Legend
from pixelproof.dense.encoder import POOLED, Encoder, Projection
from pixelproof.dense.geometry import CELL, CODE_WIDTH, PATCH, Scale
from pixelproof.dense.network import Decoder
from pixelproof.features.graphs import FLOAT, OPSET, UINT8, GraphBuilder, TensorType, add_resize

LEAST_SCORE = 0.03
_SAME_OBJECT = {"boxes": 0.5, "points": 0.3}  # the IoU above which the lower score is dropped
# The share of a cell's score that is the mean of the 3 x 3 around it. A box makes a broad peak, so
# a lone bright cell is more often a mistake. Points were found no better for it.
_SMOOTHING = {"boxes": 0.7, "points": 0.0}
_MOST_LOGITS = 2.0**25  # for one image. A larger mask is enlarged after its classes are chosen
_INT64 = onnx.TensorProto.INT64


def dense_graph(
    encoder: Encoder, projection: Projection, decoder: Decoder, scale: Scale, legend: Legend
) -> onnx.ModelProto:
    """From uint8 `images` (N, H, W, 3) to `features`, and to a `mask` or a list of objects."""
    model = encoder.graph()
    model.graph.value_info.append(model.graph.input.pop())
    model.graph.input.append(helper.make_tensor_value_info("images", UINT8, ["N", "H", "W", 3]))
    _add_scaling(GraphBuilder(model, "scale", at_start=True), scale)

    graph = GraphBuilder(model, "project")
    means = graph.add("ReduceMean", "patches", [1, 2], keepdims=0)
    graph.add("Slice", means, [POOLED.start], [POOLED.stop], [1], name="features")
    projected = graph.add("MatMul", "patches", projection.matrix)
    graph.add("Add", projected, projection.offset, name="codes")
    shape: list[str | int] = ["N", "rows", "columns", CODE_WIDTH]
    model.graph.value_info.append(helper.make_tensor_value_info("codes", FLOAT, shape))
    model.graph.value_info.append(helper.make_tensor_value_info("size", _INT64, [2]))

    exported = _exported(decoder, legend.kind == "masks")
    model.graph.node.extend(exported.node)
    model.graph.initializer.extend(exported.initializer)
    graph = GraphBuilder(model, "decode")
    answer = _add_mask(graph, legend) if legend.kind == "masks" else _add_objects(graph, legend)
    graph.set_outputs({**answer, "features": (np.float32, ["N", POOLED.stop - POOLED.start])})
    metadata = {"shapes": legend.kind, "classes": legend.classes, "scale": asdict(scale)}
    helper.set_model_props(model, {key: json.dumps(value) for key, value in metadata.items()})
    return model


def _add_scaling(graph: GraphBuilder, scale: Scale) -> None:
    """As `Scale.factor_for` and `grid_of`."""
    add = graph.add
    size = add("Cast", add("Shape", "images", start=1, end=3, name="size"), to=FLOAT)
    side = add("Sqrt", add("ReduceProd", size))
    usual = add("Clip", side, float(scale.least_side), float(scale.most_side))
    patches = add("Mul", size, add("Mul", add("Div", usual, side), scale.factor / PATCH))
    grid = add("Cast", add("Max", add("Floor", add("Add", patches, 0.501)), 1.0), to=_INT64)
    add("Identity", add_resize(graph, "images", add("Mul", grid, PATCH)), name="pixels")


def _exported(decoder: Decoder, is_mask: bool) -> onnx.GraphProto:
    """From `codes` and `pixels` to `logits`, and perhaps to `offsets` too."""
    example = torch.zeros(2, 5, 7, CODE_WIDTH), torch.zeros(2, 5 * PATCH, 7 * PATCH, 3).byte()
    axes = {"codes": {0: "N", 1: "rows", 2: "columns"}, "pixels": {0: "N", 1: "H", 2: "W"}}
    buffer = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")  # the tracer warns of every shape check in a model
        torch.onnx.export(
            decoder,
            example,
            buffer,  # type: ignore[arg-type]
            input_names=list(axes),
            output_names=["logits"] if is_mask else ["logits", "offsets"],
            dynamic_axes=axes,
            opset_version=OPSET,
            dynamo=False,
        )
    return onnx.load_from_string(buffer.getvalue()).graph


def _add_mask(graph: GraphBuilder, legend: Legend) -> dict[str, TensorType]:
    add = graph.add
    size = add("Cast", "size", to=FLOAT)
    room = add("Div", _MOST_LOGITS / len(legend.classes), add("ReduceProd", size))
    reduced = add("Ceil", add("Mul", size, add("Min", add("Sqrt", room), 1.0)))
    shape = add("Concat", add("Shape", "logits", end=2), add("Cast", reduced, to=_INT64), axis=0)
    logits = add("Resize", "logits", "", "", shape, mode="linear")
    classes = add("Cast", add("ArgMax", logits, axis=1), to=UINT8)
    shape = add("Concat", add("Shape", classes, end=2), "size", axis=0)
    add("Squeeze", add("Resize", classes, "", "", shape, mode="nearest"), [1], name="mask")
    return {"mask": (np.uint8, ["N", "H", "W"])}


def _add_objects(graph: GraphBuilder, legend: Legend) -> dict[str, TensorType]:
    """The objects of all N images in one list, by image, class and falling score, with no cap."""
    add = graph.add
    around: dict[str, Any] = {"kernel_shape": [3, 3], "pads": [1] * 4}
    heat = add("Sigmoid", "logits")  # (N, classes, h, w)
    # A cell's box is the mean of those around it, weighted by their scores.
    votes = add("Add", add("Pow", add("ReduceMax", heat, [1]), 2.0), 1e-9)
    boxes = add("Mul", add("Add", "offsets", _cell_centres(graph)), votes)
    boxes = add("Div", add("AveragePool", boxes, **around), add("AveragePool", votes, **around))
    boxes = add("Transpose", add("Reshape", boxes, [0, 0, -1]), perm=[0, 2, 1])  # (N, cells, 4)
    share = _SMOOTHING[legend.kind]
    spread = add("Mul", add("AveragePool", heat, **around), share)
    scores = add("Add", add("Mul", heat, 1 - share), spread)
    scores = add("Reshape", scores, [0, 0, -1])  # (N, classes, cells)

    limits = add("Shape", scores, start=2), [_SAME_OBJECT[legend.kind]], [LEAST_SCORE]
    kept = add("NonMaxSuppression", boxes, scores, *limits)  # (K, 3): image, class and cell
    add("GatherND", scores, kept, name="scores")
    add("Gather", kept, 0, axis=1, name="image_ids")
    add("Gather", kept, 1, axis=1, name="class_ids")
    boxes = add("GatherND", boxes, add("Gather", kept, [0, 2], axis=1))
    if legend.kind == "points":
        boxes = add("Mul", add("Add", boxes, add("Gather", boxes, [2, 3, 0, 1], axis=1)), 0.5)
    ends = add("Cast", add("Gather", "size", [1, 0, 1, 0]), to=FLOAT)
    resized = add("Cast", add("Gather", add("Shape", "pixels"), [2, 1, 2, 1]), to=FLOAT)
    add("Mul", boxes, add("Div", ends, resized), name="unclipped")
    add("Min", add("Relu", "unclipped"), ends, name="boxes")
    numbers: TensorType = np.int64, ["objects"]
    return {
        "boxes": (np.float32, ["objects", 4]),
        "scores": (np.float32, ["objects"]),
        "class_ids": numbers,
        "image_ids": numbers,
    }


def _cell_centres(graph: GraphBuilder) -> str:
    """(4, h, w): x, y, x and y."""
    add = graph.add
    sides = add("Mul", add("Cast", add("Shape", "logits"), to=FLOAT), float(CELL))
    ys, xs = (add("Range", CELL / 2, add("Gather", sides, axis), float(CELL)) for axis in (2, 3))
    is_x = np.reshape([True, False, True, False], (4, 1, 1))
    return add("Where", is_x, xs, add("Unsqueeze", ys, [1]))
