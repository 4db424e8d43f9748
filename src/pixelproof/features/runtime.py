"""ONNX Runtime, started with its telemetry off.

It reports to its makers by default. People bring medical and factory images, so nothing else in
the package imports it.
"""

import os
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = list[NDArray[np.float32]]
Forward = Callable[[NDArray[np.uint8], Sequence[str]], Arrays]  # pixels to the named outputs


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

    def __init__(self, graph: Path | bytes) -> None:
        self._graph = graph
        self._session: Any = None
        self._starting = threading.Lock()

    def __call__(self, pixels: NDArray[np.uint8], outputs: Sequence[str]) -> Arrays:
        with self._starting:
            self._session = self._session or open_session(self._graph, threads=1)
        return list(self._session.run(outputs, {"pixels": pixels}))

    def __reduce__(self) -> tuple[Any, ...]:
        return CpuForward, (graph_bytes(self._graph),)


def graph_bytes(graph: Path | bytes) -> bytes:
    return graph if isinstance(graph, bytes) else graph.read_bytes()
