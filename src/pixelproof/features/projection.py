"""Projecting int8 features in whole numbers, which is about twice as quick as in floats."""

import numpy as np
from numpy.typing import NDArray
from onnx import helper

from pixelproof.features.graphs import FLOAT, INT8, IR_VERSION, OPSET, UINT8, GraphBuilder
from pixelproof.features.runtime import open_session

_LARGEST_WEIGHT = 63  # more would overflow the multiply instruction of processors without VNNI


class IntegerProjection:
    """`levels * (codes - mean) @ matrix`, rounded to int8. A caller gets one core."""

    def __init__(
        self, mean: NDArray[np.float32], matrix: NDArray[np.float32], levels: float
    ) -> None:
        units = np.abs(matrix).max(axis=0).clip(min=1e-12) / _LARGEST_WEIGHT
        weights = np.rint(matrix / units).astype(np.int8)
        self.matrix = np.asarray(weights * units, np.float32)  # as rounded, and so as applied

        inputs = [helper.make_tensor_value_info("codes", UINT8, ["N", "patches", len(mean)])]
        model = helper.make_model(
            helper.make_graph([], "projection", inputs, []),
            opset_imports=[helper.make_opsetid("", OPSET)],
            ir_version=IR_VERSION,
        )
        graph = GraphBuilder(model, "projection")
        sums = graph.add("Cast", graph.add("MatMulInteger", "codes", weights), to=FLOAT)
        centred = graph.add("Sub", sums, (mean + 128) @ weights)
        scaled = graph.add("Mul", centred, levels * units)
        graph.add("QuantizeLinear", scaled, 1.0, np.int8(0), name="reduced")
        model.graph.output.append(helper.make_tensor_value_info("reduced", INT8, None))
        self._session = open_session(model.SerializeToString(), threads=1)

    def __call__(self, codes: NDArray[np.int8]) -> NDArray[np.int8]:
        """(N, patches, channels) to (N, patches, components)."""
        unsigned = codes.view(np.uint8) ^ np.uint8(128)  # adds 128, for the quickest instruction
        return np.asarray(self._session.run(None, {"codes": unsigned})[0])
