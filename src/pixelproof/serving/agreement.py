"""Checking an export by running its script, as its user will."""

import csv
import io
import math
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import Image

from pixelproof.data import ImageSource, UnreadableImage, decode
from pixelproof.data.storage.sources import FileSource
from pixelproof.errors import InputError
from pixelproof.progress import track
from pixelproof.run import folder as names
from pixelproof.run.model import SavedModel
from pixelproof.run.saved import Run
from pixelproof.tasks.table import stacked
from pixelproof.workers import batches

_FILES_A_CALL = 50  # so that the command fits Windows' limit
_REFUSED = 2  # the script's exit status if it could not read some file
_TOLERANCE = 1e-3
_AMOUNT_TOLERANCE = 0.02

Row = dict[str, str]


@dataclass(frozen=True, kw_only=True)
class Agreement:
    checked: int  # held-out images that the tested model answered
    agreeing: int  # those for which the script gave the same answer
    refused: int  # those that the script would not read
    model_agreeing: int  # as `agreeing`, for the exported model on pixels that we read

    @property
    def agreement(self) -> str:
        if not self.checked:
            return "The exported model was not compared with the tested one: no image was at hand."
        text = (
            f"The exported predict.py gives the tested model's answer for {self.agreeing} of "
            f"{self.checked} held-out images."
        )
        if self.refused:
            text += (
                f" It refuses {self.refused}, which need pixelproof to read them. Given their "
                f"pixels, model.onnx agrees on {self.model_agreeing} of the {self.checked}."
            )
        return text


def check_export(run: Run, script: Path, sources: Sequence[ImageSource]) -> Agreement:
    """The script must print the exported model's answer, and that must be the tested model's."""
    models = (run.model, SavedModel(script.with_name(names.MODEL).read_bytes()))
    answers = [list(model.answers(sources, None, "Comparing")) for model in models]
    rows = list(track(_script_rows(run, script, sources), "Running predict.py", len(sources)))
    checked = agreeing = refused = model_agreeing = 0
    for tested, exported, row in zip(*answers, rows, strict=True):
        if isinstance(tested, UnreadableImage) or isinstance(exported, UnreadableImage):
            continue
        is_same = bool(run.answering.agree(stacked([tested]), stacked([exported]))[0])
        checked += 1
        model_agreeing += is_same
        if row is None:
            refused += 1
        elif is_same:
            expected = run.prediction("", {**tested, **exported}).values()
            agreeing += all(_shows(cell, expected[name]) for name, cell in row.items())
    return Agreement(
        checked=checked, agreeing=agreeing, refused=refused, model_agreeing=model_agreeing
    )


def _script_rows(run: Run, script: Path, sources: Sequence[ImageSource]) -> Iterator[Row | None]:
    """Each image's row without its path, or None where the script refuses it."""
    for some in batches(sources, _FILES_A_CALL):
        with tempfile.TemporaryDirectory() as folder:
            paths = [_as_file(run, each, Path(folder, str(at))) for at, each in enumerate(some)]
            command = [sys.executable, str(script), *paths]
            done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
        if done.returncode not in (0, _REFUSED):
            cause = done.stderr.strip().rpartition("\n")[2].rstrip(".")
            raise InputError(f"The exported predict.py failed: {cause}. Nothing was exported.")
        rows = {row.pop("path"): row for row in csv.DictReader(io.StringIO(done.stdout))}
        yield from (rows.get(path.encode(errors="backslashreplace").decode()) for path in paths)


def _as_file(run: Run, source: ImageSource, spare: Path) -> str:
    """The source's own file, or else a copy of it at `spare`."""
    if isinstance(source, FileSource):
        return str(Path(source.name).absolute())
    with suppress(UnreadableImage):  # as is a video, which the script refuses in any case
        content = source.content()
        if isinstance(content, bytes):
            spare.write_bytes(content)
        else:
            Image.fromarray(decode(source, run.model.decoding)).save(spare, "PNG")
    return str(spare)


def _shows(cell: str, value: Any) -> bool:
    if isinstance(value, float):
        return math.isclose(float(cell), value, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE)
    if type(value) is int:  # an area or a count, which a large image's resizing moves a little
        return math.isclose(int(cell), value, rel_tol=_AMOUNT_TOLERANCE)
    if isinstance(value, bool):
        return cell == str(value).lower()
    return cell in (str(value), f"'{value}")
