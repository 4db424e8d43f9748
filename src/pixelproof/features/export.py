"""From a PyTorch module to an ONNX model."""

import io
import warnings
from collections.abc import Sequence

import onnx
import torch

from pixelproof.data import Size, sides
from pixelproof.features.graphs import OPSET


def to_onnx(module: torch.nn.Module, size: Size, outputs: Sequence[str]) -> onnx.ModelProto:
    """Export a module that takes `pixels`, uint8 (N, height, width, 3), and gives `outputs`."""
    example = torch.zeros((2, *sides(size), 3), dtype=torch.uint8)
    buffer = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")  # the tracer warns of every shape check in a model
        torch.onnx.export(
            module.eval(),
            (example,),
            buffer,  # type: ignore[arg-type]
            input_names=["pixels"],
            output_names=list(outputs),
            dynamic_axes={name: {0: "N"} for name in ("pixels", *outputs)},
            opset_version=OPSET,
            dynamo=False,  # tracing is several times quicker, and these graphs have no branches
        )
    return onnx.load_from_string(buffer.getvalue())
