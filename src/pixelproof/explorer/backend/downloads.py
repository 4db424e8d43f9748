"""Predictions as the files that `predict` writes."""

import io
import json
import os
import zipfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from pixelproof.data.labels.shapes.annotations import Objects
from pixelproof.data.labels.shapes.writing import coco_document
from pixelproof.data.storage.sources import MemorySource
from pixelproof.run.annotation_files import AnnotationFiles
from pixelproof.run.predictions import write_predictions
from pixelproof.run.saved import Run
from pixelproof.tasks.dense.task import DenseTask
from pixelproof.tasks.result import Prediction

File = tuple[bytes, str, str]  # its content, name and media type
Download = Callable[[Sequence[Prediction]], File]


def downloads(run: Run) -> dict[str, Download]:
    """Those that fit the run's task, by the words on their buttons."""
    task = run.record.task
    offered: dict[str, Download] = {"Download the CSV": partial(_table, run)}
    if isinstance(task, DenseTask) and task.legend.kind == "masks":
        offered["Download the masks"] = partial(_masks, run, task)
    elif isinstance(task, DenseTask):
        offered["Download as COCO"] = partial(_coco, run)
    return offered


def zipped(folder: Path) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for file in sorted(filter(Path.is_file, folder.rglob("*"))):
            archive.write(file, file.relative_to(folder))
    return content.getvalue()


def _table(run: Run, predictions: Sequence[Prediction]) -> File:
    answering = run.answering
    more = list(answering.probability_columns)
    if any(each.values().get("decision") for each in predictions):  # by a moved threshold
        more = ["decision", *more]
    columns = run.prediction_columns(more=more, errors=any(each.error for each in predictions))
    stream = io.StringIO()
    write_predictions(stream, predictions, columns)
    return stream.getvalue().encode(), f"{run.folder.name}-predictions.csv", "text/csv"


def _coco(run: Run, predictions: Sequence[Prediction]) -> File:
    found = {e.path: e.annotation for e in predictions if isinstance(e.annotation, Objects)}
    content = json.dumps(coco_document(found, run.classes)).encode()
    return content, f"{run.folder.name}-coco.json", "application/json"


def _masks(run: Run, task: DenseTask, predictions: Sequence[Prediction]) -> File:
    above = os.path.commonpath([Path(each.path).absolute().parent for each in predictions])
    with TemporaryDirectory() as scratch:
        files = AnnotationFiles(
            task=task, decoding=run.model.decoding, given=[above], masks=Path(scratch)
        )
        for each in predictions:
            files.write(each, MemorySource(b""))  # only an overlay needs the image
        return zipped(Path(scratch)), f"{run.folder.name}-masks.zip", "application/zip"
