"""The CPU runtimes, started with their telemetry off.

Both report to their makers by default. People bring medical and factory images, so nothing else
in the package imports either.
"""

import os
import sys
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Forward = Callable[[NDArray[np.uint8], str], NDArray[np.float32]]  # pixels to one named output


def onnx_runtime() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


def open_session(model: Path | bytes, *, threads: int = 0) -> Any:
    """An ONNX Runtime session. With `threads` at 0, one call uses every core."""
    runtime = onnx_runtime()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3  # errors only
    return runtime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


class CpuForward:
    """A graph that starts on first use and travels whole to a worker. A caller gets one core."""

    def __init__(self, graph: Path | bytes, precision: str) -> None:
        self._graph, self._precision = graph, precision
        self._forward: Forward | None = None
        self._starting = threading.Lock()

    def __call__(self, pixels: NDArray[np.uint8], output: str) -> NDArray[np.float32]:
        with self._starting:
            start = _bf16_forward if self._precision == "bf16" else _onnx_forward
            forward = self._forward = self._forward or start(self._graph)
        return forward(pixels, output)

    def __reduce__(self) -> tuple[Any, ...]:
        return CpuForward, (graph_bytes(self._graph), self._precision)


def graph_bytes(graph: Path | bytes) -> bytes:
    return graph if isinstance(graph, bytes) else graph.read_bytes()


def _onnx_forward(graph: Path | bytes) -> Forward:
    session = open_session(graph, threads=1)
    return lambda pixels, output: session.run([output], {"pixels": pixels})[0]


@cache
def has_bf16() -> bool:
    return "BF16" in _openvino().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


def _bf16_forward(graph: Path | bytes) -> Forward:
    """The same in OpenVINO, which computes in bf16 where the processor can."""
    settings = {"PERFORMANCE_HINT": "THROUGHPUT", "INFERENCE_PRECISION_HINT": "bf16"}
    compiled = _openvino().compile_model(_openvino().read_model(graph), "CPU", settings)
    return lambda pixels, output: compiled.create_infer_request().infer([pixels])[output]


@cache
def _openvino() -> Any:
    # Importing its converter sends an event. The package does without one that it cannot import.
    converter = "openvino.tools.ovc"
    blocked = sys.modules.setdefault(converter, None) is None  # type: ignore[arg-type]
    try:
        import openvino
    finally:
        if blocked:
            del sys.modules[converter]
    return openvino.Core()
