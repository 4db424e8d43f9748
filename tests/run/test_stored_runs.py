"""What users stored with a released version must open, whole, in every later one.

Each folder in `stored/` was written by the version that released its format. Never write one
again: add a folder for a new format.

- `format-1` has `models="pixels"` and the corrections that it holds, and `format-1-network` has
  `models="mlp"` and `catch="right=0.9"`. Their images are `write_classes(folder, MARKS)`.
- `format-2-TASK` and `format-3-TASK` have `models="pixels"` and `pictures=False`, on
  `WRITERS[TASK]` with seed 0.
- `hollow-3-TASK.zip` is a run with `OPTIONS[TASK]` on the same data. Its pretrained weights would
  take 25 MB, so every large tensor in its `model.onnx` is made constant.
- Those with a version in their name are the same, as `tests/store_runs.py` wrote them for that
  release. The others of format 3 are from before it.
- `labels` is what the Label page keeps for a folder `marks` of 20 images a class.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from drawings import write_classes
from task_sets import WRITERS

import pixelproof
from pixelproof.explorer.backend.labelling import Labelling
from pixelproof.options import Options
from pixelproof.run.corrections import read_corrections
from pixelproof.run.evidence import FORMAT
from pixelproof.tasks import TASKS

MARKS = {"left": 10, "right": 10}
HOME = Path(__file__).parents[1] / "stored"
STORED = sorted(HOME.glob("format-*"))
HOLLOW = sorted(HOME.glob("hollow-*.zip"))


@pytest.fixture(scope="module", params=STORED, ids=lambda folder: folder.name)
def stored(request, tmp_path_factory):
    """A stored run, and the images that it was trained on."""
    run, data = pixelproof.load(request.param), tmp_path_factory.mktemp("data")
    if run.record.format == 1:
        return run, write_classes(data, MARKS)
    return run, WRITERS[run.record.task.name](data, np.random.default_rng(0))


def test_every_format_has_a_stored_run_and_so_has_every_task():
    records = [pixelproof.load(folder).record for folder in STORED]
    assert {each.format for each in records} == {*range(1, FORMAT + 1)}
    newest = {path.stem.split("-")[-1] for path in HOME.glob(f"hollow-{FORMAT}-*.zip")}
    newest |= {each.task.name for each in records if each.format == FORMAT}
    assert newest == {*TASKS}


@pytest.mark.parametrize("archive", HOLLOW, ids=lambda archive: archive.stem)
def test_a_stored_decoder_keeps_its_figures_and_its_graph_runs(archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path / "run")
    run = pixelproof.load(tmp_path / "run")
    task, written = run.record.task, json.loads((run.folder / "evidence.json").read_bytes())
    tested = run.table([row for row in run.images if row.part == "test"])

    (answer,) = run.predict(np.zeros((84, 90, 3), np.uint8))

    assert written.items() <= run.evidence.items()
    assert task.metric.of(task.score(tested)) == task.metric.of(run.record.model.test)
    assert answer.annotation.size == (90, 84)


def test_a_stored_run_gives_the_answers_that_it_recorded(stored):
    run, data = stored
    tested = [row for row in run.images if row.part == "test"]

    answers = run.predict([data / row.path for row in tested])

    assert tested
    for row, answer in zip(tested, answers, strict=True):
        given, recorded = answer.values(), {"probability": row.probability, **row.more}
        numbers = {name: float(cell) for name, cell in recorded.items() if cell is not None}
        assert numbers
        assert {name: given[name] for name in numbers} == pytest.approx(numbers, abs=1e-3)
        if "label" in given:
            assert given["label"] == row.predicted
        if "labels" in given:
            assert (given["labels"] or "(none)") == row.predicted


def test_a_stored_run_knows_its_training_images_and_scores_the_others_as_it_did(stored):
    run, data = stored
    key, first = run.record.metric.key, run.training_images[0]

    found = pixelproof.evaluate(run, data)

    assert len(found["left_out"]) == len(run.training_images)
    recorded = run.evidence["models"][run.record.chosen]["test"]
    assert found[key] == pytest.approx(recorded[key], abs=1e-3)
    assert run.nearest(data / first.path, 1) == [first]


def test_a_stored_run_is_exported(stored, tmp_path):
    run, data = stored
    exported = pixelproof.export(run, tmp_path / "out", data=str(data))
    assert exported.agreeing == exported.checked == run.record.split.test_images


def test_a_stored_run_keeps_every_key_and_can_describe_itself(stored):
    run = stored[0]
    written = json.loads((run.folder / "evidence.json").read_bytes())

    for name, model in written.pop("models").items():
        assert model.items() <= run.evidence["models"][name].items()
    assert written.items() <= run.evidence.items()
    assert f"The chosen model, {run.record.model.method}, was" in pixelproof.methods(run)
    assert run.findings[0].statement.startswith(run.record.metric.title)


def test_stored_labels_are_taken_up_again_and_trained_on(tmp_path):
    table = shutil.copytree(HOME / "labels", tmp_path / "home") / "marks-labels.csv"
    marks = write_classes(table.with_name("marks"), {"left": 20, "right": 20})

    job = Labelling.open(marks, table.parent, Options())

    assert job.table.file == table
    assert list(job.counts().items()) == [("right", 15), ("left", 13), ('neither, or "both"', 0)]
    assert job.tally() == {"person": 28, "model": 6, "skipped": 1, "left": 5}
    run = pixelproof.train(table, tmp_path / "run", models="pixels")
    assert (run.record.split.train_images, run.record.split.test_images) == (20, 8)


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
