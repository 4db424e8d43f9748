"""Printing predictions as they come, so that no number of them fills the memory."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, TextIO

from pixelproof.cli.output import note, show_table
from pixelproof.data.labels.shapes.writing import coco_document
from pixelproof.run.predictions import as_record, as_table, write_predictions
from pixelproof.tasks.detection.result import ObjectPrediction
from pixelproof.tasks.result import Prediction

_FIGURES = ("probability", "value", "score", "count")
_TABLE_ROWS = 200  # a table's columns are as wide as its rows need, so it is printed in parts


def show_predictions(
    batches: Iterable[Iterable[Prediction]],
    style: str,
    columns: Sequence[str],
    more: Sequence[str],
    out: TextIO,
) -> None:
    """A table ends with each batch. `more` are the columns that it shows beyond the answer."""
    out.reconfigure(line_buffering=True)  # type: ignore[attr-defined]
    predictions = (each for batch in batches for each in batch)
    if style == "json":
        _show_json((as_record(each, columns) for each in predictions), out)
    elif style == "csv":
        write_predictions(out, predictions, columns)
    else:
        _show_tables(batches, more, out)


def _show_json(records: Iterator[dict[str, Any]], out: TextIO) -> None:
    print("[", file=out)
    try:
        for number, record in enumerate(records):
            print("," if number else " ", json.dumps(record), file=out)
    finally:  # a watched folder ends only with Ctrl+C
        print("]", file=out)


def _show_tables(batches: Iterable[Iterable[Prediction]], more: Sequence[str], out: TextIO) -> None:
    any_unknown = False
    for batch in map(iter, batches):
        while some := list(islice(batch, _TABLE_ROWS)):
            header, rows = as_table(some, more)
            show_table(
                header,
                rows,
                align="".join("r" if name in (*_FIGURES, *more) else "l" for name in header),
                out=out,
            )
            any_unknown |= any(each.known is False for each in some)
    if any_unknown:
        note(
            "Unknown means that an image is unlike the training images. About 3% of ordinary "
            "images are marked so too."
        )


def show_coco(
    predictions: Iterable[Prediction],
    classes: Sequence[str],
    thresholds: Sequence[float],
    out: TextIO,
) -> None:
    """One document, so it is printed at the end."""
    found = {
        each.path: each.candidates
        for each in predictions
        if isinstance(each, ObjectPrediction) and each.candidates is not None
    }
    print(json.dumps(coco_document(found, classes, thresholds)), file=out)
