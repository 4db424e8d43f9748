"""Making `model.onnx`: a fitted model, with all that it needs to stand alone."""

import json
from collections.abc import Sequence

import numpy as np
import onnx
from onnx import helper

from pixelproof.data import DecodeOptions, Size, sides
from pixelproof.features.graphs import FLOAT, UINT8, GraphBuilder, add_resize, input_size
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
    own = {each.key: json.loads(each.value) for each in model.metadata_props}
    if "shapes" in own:  # a decoder's graph resizes and answers by itself
        kept = [each for each in model.graph.output if each.name != "features"]
        model.graph.value_info.extend(e for e in model.graph.output if e.name == "features")
    else:
        own = {"size": input_size(model), "averaged": averaged}
        kept = [each for each in model.graph.output if each.name == "regions"]
        _accept_any_size(model, own["size"])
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
    model.graph.output.extend(kept)
    metadata = {"task": task, **own, **decoder.metadata}
    metadata |= {"reading": (stored := decoding.to_json()), "value_range": stored["value_range"]}
    helper.set_model_props(model, {key: json.dumps(value) for key, value in metadata.items()})
    model.producer_name = "pixelproof"
    return model


def _accept_any_size(model: onnx.ModelProto, size: Size) -> None:
    del model.graph.input[:]
    model.graph.input.append(helper.make_tensor_value_info("images", UINT8, ["N", "H", "W", 3]))
    graph = GraphBuilder(model, "resize", at_start=True)
    # A fixed shape from here on lets the runtime fold and fuse as it did in training.
    resized = add_resize(graph, "images", sides(size))
    graph.add("Reshape", resized, [-1, *sides(size), 3], name="pixels")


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
