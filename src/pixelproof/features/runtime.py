"""ONNX Runtime, started with its telemetry off.

It reports to its makers by default. People bring medical and factory images, so nothing else in
the package imports it.
"""

import os
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixelproof.devices import has_nvidia_driver
from pixelproof.errors import InputError
from pixelproof.progress import note

Arrays = list[NDArray[np.float32]]
Forward = Callable[[NDArray[np.uint8], Sequence[str]], Arrays]  # pixels to the named outputs

_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
_INT8_OPERATOR = b"DynamicQuantizeLinear"  # which the CUDA provider lacks


def onnx_runtime() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    try:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
    except Exception as error:  # a missing DLL, another NumPy, or two builds in one folder
        cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        raise InputError(
            f"ONNX Runtime cannot start: {cause}. Uninstall onnxruntime and onnxruntime-gpu with "
            "pip, and install one of them again. On Windows, it also needs Microsoft's Visual C++ "
            "Redistributable."
        ) from error
    onnxruntime.set_default_logger_severity(3)  # errors only
    return onnxruntime


def open_session(model: Path | bytes, *, threads: int = 0, device: str = "cpu") -> Any:
    """An ONNX Runtime session. With `threads` at 0, one call uses every core."""
    runtime = onnx_runtime()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    options.enable_mem_pattern = False  # it keeps a second set of buffers, for no gain in time
    if device == "cpu":
        return runtime.InferenceSession(model, options, providers=[_CPU])
    cuda = {
        "device_id": int(device.partition(":")[2] or 0),
        "use_tf32": 0,  # TF32 rounds as fp16 does
        "cudnn_conv_algo_search": "HEURISTIC",  # the default times every algorithm at each start
    }
    # Its own fallback would print among our results.
    return runtime.InferenceSession(model, options, [(_CUDA, cuda), _CPU], enable_fallback=False)


def cuda_obstacle(model: Path | bytes) -> str | None:
    """Why this installation cannot run a graph on any GPU."""
    if _CUDA not in onnx_runtime().get_available_providers():
        return "ONNX Runtime has no CUDA provider. Install onnxruntime-gpu in place of onnxruntime."
    if _INT8_OPERATOR in graph_bytes(model):
        return "this model is int8, for which ONNX Runtime has no CUDA operators."
    return None


def open_on_device(model: Path | bytes, device: str) -> tuple[Any, str]:
    """A one-thread session for a graph of `images`, and where it runs: on CUDA if that works."""
    if device == "cpu" or (device == "auto" and (not has_nvidia_driver() or cuda_obstacle(model))):
        return open_session(model, threads=1), "cpu"
    device = "cuda" if device == "auto" else device
    reason = cuda_obstacle(model)
    if not reason:
        try:
            return _proven_session(model, device), device
        except Exception as error:  # the runtime's errors share no base class
            cause = str(error).partition("\n")[0].rstrip(".")
            reason = f"{device} does not work: {cause}."
    note(f"Predicting on the CPU, because {reason}")
    return open_session(model, threads=1), "cpu"


def _proven_session(model: Path | bytes, device: str) -> Any:
    with redirect_stdout(sys.stderr):
        onnx_runtime().preload_dlls()  # finds the CUDA libraries that pip installed, without torch
    session = open_session(model, threads=1, device=device)
    if _CUDA not in session.get_providers():
        raise RuntimeError("ONNX Runtime could not start its CUDA provider")
    # A GPU that is too old or full may fail only now.
    session.run(None, {"images": np.zeros((1, 32, 32, 3), np.uint8)})
    return session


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
