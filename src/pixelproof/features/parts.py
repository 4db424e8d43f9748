"""Running a part of an ONNX model: from some of its tensors to others."""

import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from pixelproof.features.runtime import graph_bytes, open_session

Tensors = Mapping[str, NDArray[Any]]


class GraphParts:
    """Each part is cut out when it is first run. A caller gets one core."""

    def __init__(self, model: Path | bytes, device: str = "cpu") -> None:
        self._model, self._device = model, device
        self._sessions: dict[tuple[str, ...], Any] = {}
        self._cutting = threading.Lock()

    def run(self, inputs: Tensors, outputs: Sequence[str]) -> list[NDArray[Any]]:
        key = (*inputs, *outputs)
        with self._cutting:
            if key not in self._sessions:
                graph = subgraph(graph_bytes(self._model), inputs, outputs)
                self._sessions[key] = open_session(graph, threads=1, device=self._device)
        return list(self._sessions[key].run(list(outputs), inputs))


def subgraph(saved: bytes, inputs: Tensors, outputs: Sequence[str]) -> bytes:
    """With no `inputs`, it starts at the model's. An undeclared one keeps its present shape."""
    import onnx
    from onnx import helper
    from onnx.utils import Extractor

    model = onnx.load_from_string(saved)
    graph = model.graph
    declared = {each.name for each in (*graph.input, *graph.output, *graph.value_info)}
    for name in inputs.keys() - declared:
        element = helper.np_dtype_to_tensor_dtype(inputs[name].dtype)
        shape = ["N", *inputs[name].shape[1:]]
        graph.value_info.append(helper.make_tensor_value_info(name, element, shape))
    graph.value_info.extend(onnx.ValueInfoProto(name=n) for n in outputs if n not in declared)
    part = Extractor(model).extract_model(list(inputs) or [graph.input[0].name], list(outputs))
    return bytes(part.SerializeToString())
