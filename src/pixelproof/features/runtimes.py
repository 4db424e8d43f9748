"""The CPU runtimes, started with their telemetry off.

Both report to their makers by default. People bring medical and factory images, so nothing else
in the package imports either.
"""

import os
import sys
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


def onnx_forward(path: Path) -> Forward:
    """Each calling thread uses one core."""
    session = open_session(path, threads=1)
    return lambda pixels, output: session.run([output], {"pixels": pixels})[0]


@cache
def has_bf16() -> bool:
    return "BF16" in _openvino().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


def bf16_forward(path: Path) -> Forward:
    """The same in OpenVINO, which computes in bf16 where the processor can."""
    settings = {"PERFORMANCE_HINT": "THROUGHPUT", "INFERENCE_PRECISION_HINT": "bf16"}
    compiled = _openvino().compile_model(path, "CPU", settings)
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
