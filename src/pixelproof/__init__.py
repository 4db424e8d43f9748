"""A folder of images in; a model out, with a score that holds on new images."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from pixelproof.errors import InputError

if TYPE_CHECKING:
    from pixelproof import pixels
    from pixelproof.data import Layout, read_image
    from pixelproof.features.transformer import FrozenFeatures
    from pixelproof.lessons.summary import summary
    from pixelproof.pipeline.audit import audit
    from pixelproof.pipeline.compare import compare
    from pixelproof.pipeline.drift import drift
    from pixelproof.pipeline.evaluate import evaluate
    from pixelproof.pipeline.reporting import methods
    from pixelproof.pipeline.score import score
    from pixelproof.pipeline.split_table import split
    from pixelproof.pipeline.suggest import suggest
    from pixelproof.pipeline.train import train
    from pixelproof.run.saved import Run, load
    from pixelproof.serving.export import export
    from pixelproof.tasks.result import Prediction

__all__ = [
    "FrozenFeatures",
    "InputError",
    "Layout",
    "Prediction",
    "Run",
    "audit",
    "compare",
    "drift",
    "evaluate",
    "export",
    "load",
    "methods",
    "pixels",
    "read_image",
    "score",
    "split",
    "suggest",
    "summary",
    "train",
]

# The threads of PyTorch and NumPy spin while they wait, which slows training once another program
# takes a core. These let them sleep, and are read when each library is imported.
os.environ.setdefault("GOMP_SPINCOUNT", "1500")
os.environ.setdefault("KMP_BLOCKTIME", "0")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")  # 2**20 cycles, for the usual 2**28

# Each name loads on first use, so that no command starts a library that it does not need.
_HOMES = {
    "FrozenFeatures": "features.transformer",
    "Layout": "data",
    "Prediction": "tasks.result",
    "Run": "run.saved",
    "audit": "pipeline.audit",
    "compare": "pipeline.compare",
    "drift": "pipeline.drift",
    "evaluate": "pipeline.evaluate",
    "export": "serving.export",
    "load": "run.saved",
    "methods": "pipeline.reporting",
    "read_image": "data",
    "score": "pipeline.score",
    "split": "pipeline.split_table",
    "suggest": "pipeline.suggest",
    "summary": "lessons.summary",
    "train": "pipeline.train",
}


def __getattr__(name: str) -> Any:
    if name == "pixels":
        return import_module(f"{__name__}.pixels")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
