"""`export`: a folder that works without pixelproof."""

import json
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import numpy as np
import onnx
from jinja2 import Environment, PackageLoader, StrictUndefined

from pixelproof.data import ImageSource, UnreadableImage
from pixelproof.errors import InputError
from pixelproof.findings import concluding
from pixelproof.run import folder as names
from pixelproof.run.folder import Destination
from pixelproof.run.graph import subgraph
from pixelproof.run.model import SavedModel, stacked
from pixelproof.run.saved import Run, load
from pixelproof.serving.precision import precision_of, to_fp32, to_int8
from pixelproof.stats.wording import listed

_MOST_CHECKED = 200
_CONVERSIONS = {"int8": to_int8, "fp32": to_fp32}
_NOVELTY = ("known", "distance", "direction")


@dataclass(frozen=True, kw_only=True)
class Export:
    folder: Path
    precision: str
    checked: int  # held-out images that both the exported and the tested model answered
    agreeing: int

    @property
    def agreement(self) -> str:
        if not self.checked:
            return "The exported model was not compared with the tested one: no image was at hand."
        return (
            f"The exported model gives the tested model's answer for {self.agreeing} of "
            f"{self.checked} held-out images."
        )


def export(
    run: Run | str | Path, to: str | Path, *, precision: str | None = None, data: str | None = None
) -> Export:
    """Write the model, a script, a web page and a model card, and say how far the model agrees.

    >>> export("runs/photos", "sorter").agreement  # doctest: +SKIP

    run: a `Run`, or its folder.
    to: a new folder.
    precision: "int8" or "fp32"; by default that of the tested model.
    data: where the run's images are now, if they have moved.
    """
    if precision not in (None, *_CONVERSIONS):
        raise InputError(f"There is no precision named {precision!r}. Use int8 or fp32.")
    run = run if isinstance(run, Run) else load(run)
    destination, model = Destination(to, "", option="--to"), _shareable(run)
    if precision not in (None, precision_of(model)):
        _CONVERSIONS[str(precision)](model)
    content = model.SerializeToString()
    checked, agreeing = _agreement(run, SavedModel(content), _held_out(run, data))
    result = Export(
        folder=destination.path, precision=precision_of(model), checked=checked, agreeing=agreeing
    )
    with destination.draft() as folder:
        (folder / names.MODEL).write_bytes(content)
        script = files(__package__).joinpath("exported/predict.py")
        (folder / script.name).write_bytes(script.read_bytes())
        metadata = {each.key: json.loads(each.value) for each in model.metadata_props}
        for name in ("index.html", "README.md"):
            text = (
                _templates()
                .get_template(name)
                .render(
                    record=run.record,
                    findings=concluding(run.findings),
                    export=result,
                    metadata=metadata,
                    outputs=listed([f"`{each.name}`" for each in model.graph.output], most=9),
                )
            )
            (folder / name).write_text(text, encoding="utf-8", errors="backslashreplace")
    return result


def _templates() -> Environment:
    return Environment(
        loader=PackageLoader(__package__, "exported"), autoescape=True, undefined=StrictUndefined
    )


def _shareable(run: Run) -> onnx.ModelProto:
    """In format 1, the test for unknown images could hold the training images themselves."""
    model = onnx.load(run.file(names.MODEL))
    if run.record.format > 1 or run.record.model.pretrained:
        return model
    outputs = [each.name for each in model.graph.output if each.name not in _NOVELTY]
    bare = onnx.load_from_string(subgraph(model.SerializeToString(), {}, outputs))
    bare.metadata_props.extend(model.metadata_props)
    return bare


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


def _agreement(run: Run, exported: SavedModel, sources: list[ImageSource]) -> tuple[int, int]:
    answers = (list(model.answers(sources, None, "Comparing")) for model in (run.model, exported))
    pairs = [
        (tested, new)
        for tested, new in zip(*answers, strict=True)
        if not isinstance(tested, UnreadableImage) and not isinstance(new, UnreadableImage)
    ]
    if not pairs:
        return 0, 0
    tested, new = (stacked(each) for each in zip(*pairs, strict=True))
    return len(pairs), int(np.sum(run.record.task.agree(tested, new)))
