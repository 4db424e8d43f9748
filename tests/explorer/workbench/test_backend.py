import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from explorer.driving import encoded
from explorer.shapes import COLOURS, patch

from pixelproof.data import as_source, read_csv
from pixelproof.errors import InputError
from pixelproof.explorer.backend.label_table import LabelTable
from pixelproof.explorer.backend.labelling import Decision, Labelling, Screen
from pixelproof.explorer.backend.recordings import Recordings
from pixelproof.explorer.backend.review import Review
from pixelproof.explorer.backend.training_data import preview, run_folder
from pixelproof.options import Options
from pixelproof.run.heatmaps import heat_maps


@pytest.fixture
def run(trained):
    return trained


def test_a_users_table_is_taken_up_and_a_spreadsheets_edits_are_kept(tmp_path):
    (folder := tmp_path / "photos").mkdir()
    for number in range(10):
        (folder / f"{number}.png").write_bytes(encoded(patch(COLOURS["red"], number)))
    own = "file,label\n0.png,cat\n1.png,dog\n2.png,\n"
    (folder / "mine.csv").write_text(own)
    (tmp_path / "photos-labels.csv").write_text("someone,else\n1,2\n")
    job = Labelling.open(folder, tmp_path, Options())
    assert (job.table.file.name, job.counts()) == ("photos-labels-2.csv", {"cat": 1, "dog": 1})

    header, *lines = job.table.file.read_text().replace("dog", "fox").splitlines()
    job.table.file.write_text("\n".join([f"{header},note", *(f"{each},seen" for each in lines)]))
    row = [entry.path for entry in job.pool.entries].index("photos/5.png")
    job.add_class("=owl")
    job.decide({row: Decision("=owl", "person")}, Screen())
    saved = read_csv(job.table.file)
    assert [(each["label"], each["note"]) for each in saved[:4]] == [
        (label, "seen") for label in ("cat", "fox", "=owl", "")
    ]
    assert (folder / "mine.csv").read_text() == own
    assert LabelTable(tmp_path / "other/photos", tmp_path).file.name == "photos-labels-3.csv"


def test_the_models_rows_follow_each_change_and_every_change_can_be_undone(tmp_path):
    (folder := tmp_path / "photos").mkdir()
    for number in range(30):
        colour = list(COLOURS.values())[number % 3]
        (folder / f"{number}.png").write_bytes(encoded(patch(colour, number)))
    job, other = (Labelling.open(folder, tmp_path, Options()) for _ in range(2))
    rows = {"a": [], "b": [], "c": []}
    for row, entry in enumerate(job.pool.entries):
        if job.table.rows[entry.path]["split"] == "train":
            rows["abc"[int(Path(entry.path).stem) % 3]].append(row)

    def labels(by):
        return {each["label"] for each in read_csv(job.table.file) if each["labelled_by"] == by}

    for name in rows:
        job.add_class(name)
    job.decide({row: Decision(name, "person") for name in "ab" for row in rows[name][:3]}, Screen())
    job.decide(job.guess_the_rest(), Screen())
    assert labels("model") == {"a", "b"}
    job.decide(dict.fromkeys(rows["c"][:3], Decision("c", "person")), Screen())
    assert labels("model") == {"a", "b", "c"}
    before = {row["path"]: row for row in read_csv(job.table.file)}

    job.rename("a", "x", Screen())
    with pytest.raises(InputError, match="renamed or removed"):
        other.decide({rows["a"][4]: Decision("a", "person")}, Screen())
    job.remove_class("b", "x", Screen())
    assert other.counts() == {"x": 6, "c": 3}
    job.remove_class("c", "", Screen())
    assert labels("model") == {""}
    job.add_class("d")
    for _ in range(3):
        job.undo()
    assert {row["path"]: row for row in read_csv(job.table.file)} == before
    assert list(job.counts()) == ["a", "b", "c", "d"]

    job.table.file.write_text(job.table.file.read_text().replace("label,", "kind,", 1))
    with pytest.raises(InputError, match="lost the column label"):
        Labelling.open(folder, tmp_path, Options())
    job.table.file.unlink()
    with pytest.raises(InputError, match="no longer in"):
        Labelling.open(folder, tmp_path, Options())


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a/1.png": 1, "b/2.png": 2}, "has two different images"),
        ({"a/1.png": 1, "a/2.png": 2}, "too few 'a' images"),
        ({"a/1.png": 1, "a/2.png": None, "b/3.png": None}, "2 of 3 files cannot be read"),
    ],
)
def test_the_preview_refuses_what_training_would(tmp_path, files, message):
    for path, seed in files.items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_bytes(encoded(patch(COLOURS["red"], seed)) if seed else b"text")
    with pytest.raises(InputError, match=message):
        preview(tmp_path, Options())


def test_a_run_is_named_after_its_folder_if_the_tables_name_says_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("runs/scenes").mkdir(parents=True)
    assert run_folder(tmp_path / "scenes/labels.csv") == Path("runs/scenes-2")
    assert run_folder(tmp_path / "scenes/monday.csv") is None


def test_corrections_for_other_images_are_refused_whole(run, tmp_path):
    (file := tmp_path / "theirs.csv").write_text(
        "path,action,label\ntrain/red/9.png,drop,\nelsewhere.png,drop,\n"
    )
    with pytest.raises(InputError, match=r"elsewhere\.png is not among"):
        Review(run).merge(file)
    assert Review(run).decisions() == {}


@pytest.mark.parametrize(
    "name", ["", "..", "a/b", "a\\b", "/tmp", ".hidden", "NUL", "nul.x", "sp.", "x" * 41, "Cup"]
)
def test_a_class_name_must_be_a_new_plain_folder_name(name, tmp_path):
    recordings = Recordings(tmp_path)
    recordings.add_class("cup")
    with pytest.raises(InputError):
        recordings.add_class(name)


def test_recordings_never_go_into_a_folder_that_exists(tmp_path):
    (tmp_path / "recordings").mkdir()
    recordings = Recordings(tmp_path)
    recordings.start(recordings.add_class("Äpfel 2")).add(encoded(patch(COLOURS["red"], 0)))
    files = [path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.jpg")]
    assert files == ["recordings-2/Äpfel 2/recording-001/001.jpg"]
    (stored,) = Recordings.stored(tmp_path)
    assert Recordings(tmp_path, stored).start("Äpfel 2").folder.name == "recording-002"


def test_only_the_images_that_a_run_lists_are_read(run, tmp_path):
    moved = shutil.copytree(run.evidence["data"]["location"], tmp_path / "moved")
    shutil.copy(moved / "train/red/9.png", moved / "train/red/private.png")
    review = Review(run, str(moved))
    assert review.source("train/red/9.png").name == str(moved / "train/red/9.png")
    for path in ("train/red/private.png", "../moved/train/red/9.png"):
        with pytest.raises(InputError, match="not among this run's images"):
            review.source(path)


def test_the_map_finds_the_evidence_with_or_without_the_models_own_regions(run):
    picture = np.full((32, 32, 3), 93, np.uint8)
    picture[:11, 16:] = COLOURS["blue"]
    explanation = run.model.explain(as_source(picture))
    for each in (explanation, replace(explanation, regions=None)):
        (regions,) = heat_maps(run.model, run.record.result, each, picture).values()
        row, column = np.divide(np.unravel_index(regions.argmax(), regions.shape), regions.shape)
        assert row < 1 / 3
        assert column >= 1 / 2
