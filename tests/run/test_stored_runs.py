"""Runs that users stored with a released version must open, whole, in every later one.

Each folder in `stored/` was written by the version that released its format, from
`write_classes(folder, MARKS)`. `format-1` has `models="pixels"` and the corrections that it holds;
`format-1-network` has `models="mlp"` and `catch="right=0.9"`. Never write one again: add a folder
for a new format.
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


def test_every_released_format_has_a_stored_run():
    assert {pixelproof.load(folder).evidence["format"] for folder in STORED} >= {*range(1, FORMAT)}


@pytest.mark.parametrize("folder", STORED, ids=lambda folder: folder.name)
def test_a_stored_run_gives_the_answers_that_it_recorded(folder, tmp_path):
    run, data = pixelproof.load(folder), write_classes(tmp_path / "marks", MARKS)
    tested = [row for row in run.images if row.part == "test"]

    answers = run.predict([data / row.path for row in tested])

    assert [each.label for each in answers] == [row.predicted for row in tested]
    assert [each.probability for each in answers] == pytest.approx(
        [row.probability for row in tested], abs=1e-3
    )
    trained = sum(row.part == "train" for row in run.images)
    assert len(pixelproof.evaluate(run, data)["left_out"]) == trained


@pytest.mark.parametrize("folder", STORED, ids=lambda folder: folder.name)
def test_a_stored_run_keeps_every_key_and_can_describe_itself(folder):
    run, stored = pixelproof.load(folder), json.loads((folder / "evidence.json").read_bytes())

    for name, model in stored.pop("models").items():
        assert model.items() <= run.evidence["models"][name].items()
    assert stored.items() <= run.evidence.items()
    assert f"The chosen model, {run.record.model.method}, was" in pixelproof.methods(run)
    assert run.record.chosen in run.findings[0].statement


def test_stored_corrections_networks_and_thresholds_still_work(tmp_path):
    corrections = read_corrections(STORED[0] / "corrections.csv")
    assert [each.action for each in corrections.values()] == ["relabel", "drop", "keep"]

    run, data = pixelproof.load(STORED[1]), write_classes(tmp_path / "marks", MARKS)
    assert pixelproof.summary(run.folder).parameters == run.evidence["models"]["mlp"]["parameters"]
    assert len(run.record.model.history.epochs) == 60
    assert all(each.flagged == ("right" in each.path) for each in run.predict(data))


def test_a_newer_format_is_refused(tmp_path):
    folder = shutil.copytree(STORED[-1], tmp_path / "run")
    (folder / "evidence.json").write_text(json.dumps({"format": FORMAT + 1}))
    with pytest.raises(pixelproof.InputError, match="Upgrade pixelproof"):
        pixelproof.load(folder)
