"""Runs that users stored with a released version must open, whole, in every later one.

Each folder in `stored/` was written by the version that released its format, from
`write_classes(folder, MARKS)` with `models="pixels"` and the corrections that it holds.
Never write one again: add a folder for a new format.
"""

import json
import shutil
from pathlib import Path

import pytest
from drawings import write_classes

import pixelproof
from pixelproof.run.corrections import read_corrections
from pixelproof.run.evidence import FORMAT

MARKS = {"left": 10, "right": 10}
STORED = sorted(Path(__file__).parents[1].joinpath("stored").glob("format-*"))


def test_every_format_has_a_stored_run():
    assert [folder.name for folder in STORED] == [f"format-{n + 1}" for n in range(FORMAT)]


@pytest.mark.parametrize("folder", STORED, ids=lambda folder: folder.name)
def test_a_stored_run_gives_the_answers_that_it_recorded(folder, tmp_path):
    run, data = pixelproof.load(folder), write_classes(tmp_path / "marks", MARKS)
    tested = [row for row in run.images if row.part == "test"]

    answers = run.predict([data / row.path for row in tested])

    assert [each.label for each in answers] == [row.predicted for row in tested]
    assert [each.probability for each in answers] == pytest.approx(
        [row.probability for row in tested], abs=1e-3
    )
    corrections = read_corrections(folder / "corrections.csv")
    assert [each.action for each in corrections.values()] == ["relabel", "drop", "keep"]
    trained = sum(row.part == "train" for row in run.images)
    assert len(pixelproof.evaluate(run, data)["left_out"]) == trained


def test_a_newer_format_is_refused(tmp_path):
    folder = shutil.copytree(STORED[-1], tmp_path / "run")
    (folder / "evidence.json").write_text(json.dumps({"format": FORMAT + 1}))
    with pytest.raises(pixelproof.InputError, match="Upgrade pixelproof"):
        pixelproof.load(folder)
