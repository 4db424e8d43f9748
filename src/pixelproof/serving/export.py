"""`export`: a folder that works without pixelproof."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from pixelproof.data import ImageSource
from pixelproof.data.images.depth import accepts_8_bits
from pixelproof.errors import InputError
from pixelproof.features.parts import subgraph
from pixelproof.findings import concluding
from pixelproof.run import folder as names
from pixelproof.run.folder import Destination
from pixelproof.run.saved import Run, load
from pixelproof.serving.agreement import Agreement, check_export
from pixelproof.serving.precision import precision_of, to_fp32, to_int8
from pixelproof.stats.wording import listed
from pixelproof.tasks.dense.drawing import colours
from pixelproof.tasks.dense.task import DenseTask

_MOST_CHECKED = 200
_CONVERSIONS = {"int8": to_int8, "fp32": to_fp32}
_COMPARISONS = {"present": "thresholds", "anomaly": "threshold"}  # outputs, and their metadata
_NOVELTY = ("known", "distance", "direction")


@dataclass(frozen=True, kw_only=True)
class Export(Agreement):
    folder: Path
    precision: str


def export(
    run: Run | str | Path,
    to: str | Path,
    *,
    precision: str | None = None,
    data: str | None = None,
    threshold: float | str | None = None,
) -> Export:
    """Write the model, a script, a web page and a model card, and say how far the script agrees.

    >>> export("runs/photos", "sorter").agreement  # doctest: +SKIP

    run: a `Run`, or its folder.
    to: a new folder.
    precision: "int8" or "fp32"; by default that of the tested model.
    data: where the run's images are now, if they have moved.
    threshold: another threshold for its answers, as for `Run.with_threshold`.
    """
    if precision not in (None, *_CONVERSIONS):
        raise InputError(f"There is no precision named {precision!r}. Use int8 or fp32.")
    run = run if isinstance(run, Run) else load(run)
    run = run if threshold is None else run.with_threshold(threshold)
    destination, model = Destination(to, "", option="--to"), _shareable(run)
    if run.threshold is not None:
        _set_thresholds(model, run.answering.thresholds_metadata)
    if precision not in (None, precision_of(model)):
        _CONVERSIONS[str(precision)](model)
    held_out, decoding, task = _held_out(run, data), run.model.decoding, run.record.task
    with destination.draft() as folder:
        (folder / names.MODEL).write_bytes(model.SerializeToString())
        script = folder / "predict.py"
        script.write_bytes(files(__package__).joinpath("exported/predict.py").read_bytes())
        agreement = check_export(run, script, held_out)
        result = Export(folder=destination.path, precision=precision_of(model), **vars(agreement))
        context = {
            "record": run.record,
            "findings": concluding(run.findings),
            "export": result,
            "threshold": run.threshold,
            "takes_photos": not decoding.channels and accepts_8_bits(decoding),
            "metadata": {each.key: json.loads(each.value) for each in model.metadata_props},
            "colours": colours(task.legend) if isinstance(task, DenseTask) else {},
            "outputs": listed([f"`{each.name}`" for each in model.graph.output], most=9),
        }
        for name in ("index.html", "README.md"):
            text = _templates().get_template(name).render(context)
            (folder / name).write_text(text, encoding="utf-8", errors="backslashreplace")
    return result


def _templates() -> Environment:
    loader = PackageLoader(__package__, "exported")
    return Environment(loader=loader, autoescape=select_autoescape(), undefined=StrictUndefined)


def _shareable(run: Run) -> onnx.ModelProto:
    """In format 1, the test for unknown images could hold the training images themselves."""
    model = onnx.load(run.file(names.MODEL))
    if run.record.format > 1 or run.record.model.pretrained:
        return model
    outputs = [each.name for each in model.graph.output if each.name not in _NOVELTY]
    bare = onnx.load_from_string(subgraph(model.SerializeToString(), {}, outputs))
    bare.metadata_props.extend(model.metadata_props)
    return bare


def _set_thresholds(model: onnx.ModelProto, entries: Mapping[str, Any]) -> None:
    """In the metadata, and in the graph where that makes the comparison itself."""
    metadata = {each.key: each.value for each in model.metadata_props}
    onnx.helper.set_model_props(model, metadata | {k: json.dumps(v) for k, v in entries.items()})
    for node in model.graph.node:
        if key := _COMPARISONS.get(node.output[0]):
            constant = next(each for each in model.graph.initializer if each.name == node.input[1])
            values = np.array(entries[key], np.float32)
            constant.CopyFrom(onnx.numpy_helper.from_array(values, constant.name))


def _held_out(run: Run, data: str | None) -> list[ImageSource]:
    try:
        sources = run.sources(data)
    except InputError:
        if data:
            raise
        return []
    rows = [row for row in run.images if row.part == "test"] or run.training_images
    rows = sorted((row for row in rows if row.path in sources), key=lambda row: row.sha256)
    return [sources[row.path] for row in rows[:_MOST_CHECKED]]
