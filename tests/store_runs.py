"""Adds a small run of each task to tests/stored. Run it once, when a new format is released."""

import json
import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from task_sets import OPTIONS, WRITERS

import pixelproof
from pixelproof.run.evidence import FORMAT
from pixelproof.run.folder import file_digest

HOME = Path(__file__).with_name("stored")
MOST_VALUES = 300  # in a tensor that keeps its values


def tensors(graph):
    """Its weights, with those of its loops and branches."""
    yield from graph.initializer
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("t"):
                yield attribute.t
            if attribute.HasField("g"):
                yield from tensors(attribute.g)


def hollow_out(path):
    """Make every large tensor constant, so that the model compresses to almost nothing."""
    model = onnx.load(path)
    for tensor in tensors(model.graph):
        values = numpy_helper.to_array(tensor)
        if values.size > MOST_VALUES:
            tensor.CopyFrom(numpy_helper.from_array(np.zeros_like(values), tensor.name))
    onnx.save(model, path)


def store(task, scratch):
    data = WRITERS[task](scratch / task, np.random.default_rng(0))
    run = pixelproof.train(data, scratch / "run", pictures=False, **OPTIONS[task])
    is_pretrained = bool(run.record.model.pretrained)
    evidence = json.loads((run.folder / "evidence.json").read_bytes())
    evidence["data"]["location"] = f"/data/{task}"
    if is_pretrained:
        hollow_out(run.folder / "model.onnx")
        evidence["files"]["model.onnx"] = file_digest(run.folder / "model.onnx")
    (run.folder / "evidence.json").write_text(json.dumps(evidence, indent=1), encoding="utf-8")

    name = f"{FORMAT}-v{version('pixelproof')}-{task}"
    if is_pretrained:
        shutil.make_archive(str(HOME / f"hollow-{name}"), "zip", run.folder)
    else:
        shutil.copytree(run.folder, HOME / f"format-{name}")


if __name__ == "__main__":
    for task in WRITERS:
        with tempfile.TemporaryDirectory() as folder:
            store(task, Path(folder))
