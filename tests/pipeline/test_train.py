import csv
import io
import json
import shutil

import numpy as np
import pytest
from drawings import marked, save, write_classes

import pixelproof
from pixelproof.features.runtime import open_session


def parts(run):
    return {row.sha256: row.part for row in run.images}


def test_a_run_folder_holds_its_evidence(marks_run):
    evidence = json.loads((marks_run.folder / "evidence.json").read_text())

    assert (evidence["format"], evidence["chosen"]) == (3, "pixels")
    assert evidence["classes"] == ["2", "10", "left"]
    assert list(evidence["models"]) == ["dummy", "pixels", "knn"]
    assert evidence["models"]["pixels"]["test"]["images"] == 16
    assert evidence["models"]["pixels"]["test"]["errors"] == 0
    assert evidence["models"]["dummy"]["test"]["balanced_accuracy"] == pytest.approx(1 / 3)
    assert evidence["models"]["dummy"]["validation"]["balanced_accuracy"] == pytest.approx(1 / 3)
    assert "beats the baseline" in evidence["conclusion"]
    assert len(marks_run.images) == 80


def test_a_moved_run_predicts_what_was_tested(marks_run, marks, tmp_path, cli):
    moved = shutil.copytree(marks_run.folder, tmp_path / "elsewhere")
    tested = [row for row in marks_run.images if row.part == "test"]

    result = cli("predict", moved, *(marks / row.path for row in tested), "--format", "csv")

    rows = list(csv.DictReader(io.StringIO(result.stdout)))
    assert list(rows[0]) == ["path", "label", "probability", "known"]
    answers = [(row["label"], float(row["probability"])) for row in rows]
    assert answers == [(row.predicted, row.probability) for row in tested]


def test_the_saved_model_stands_alone_at_any_size(marks_run):
    rng = np.random.default_rng(5)
    batch = np.stack([marked(rng, place, 200)[:, 4:] for place in range(3)])
    session = open_session(marks_run.folder / "model.onnx")

    probabilities = session.run(None, {session.get_inputs()[0].name: batch})[0]

    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == marks_run.classes
    expected = [list(each.probabilities.values()) for each in marks_run.predict(batch)]
    np.testing.assert_allclose(probabilities, expected, atol=2e-3)


def test_a_strange_image_is_unknown_and_a_broken_one_gets_a_row(marks_run, tmp_path, cli):
    save(
        np.random.default_rng(0).integers(0, 2, (16, 16, 3), np.uint8) * 255, tmp_path / "a/b/x.png"
    )
    (tmp_path / "a/empty.jpg").touch()

    result = cli("predict", marks_run.folder, tmp_path / "a", "--format", "json")

    noise, empty = json.loads(result.stdout)
    assert noise["known"] is False
    assert noise["label"] in marks_run.classes
    assert (empty["label"], result.returncode) == (None, 2)
    assert "unknown" in cli("predict", marks_run.folder, tmp_path / "a/b").stdout


def test_neither_names_nor_the_seed_move_the_test_part(marks, marks_run, tmp_path, train):
    for number, path in enumerate(sorted(marks.rglob("*.png"), reverse=True)):
        (tmp_path / "data" / path.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, tmp_path / "data" / path.parent.name / f"{number}.png")

    assert parts(train(tmp_path / "data", seed=7)) == parts(marks_run)


def test_identical_files_never_straddle_even_a_random_split(marks, tmp_path, train):
    data = shutil.copytree(marks, tmp_path / "data")
    for path in list(data.rglob("*.png")):
        shutil.copy(path, path.with_stem(f"copy-{path.stem}"))

    run = train(data, split="random")

    assert len({(row.sha256, row.part) for row in run.images}) == 80
    assert "The split was random" in run.conclusion


def test_test_labels_reach_no_choice(tmp_path, train):
    write_classes(tmp_path / "a/train", {"x": 20, "y": 20})
    write_classes(tmp_path / "a/test", {"x": 8, "y": 8}, seed=1)
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    for old, new in ("xy", "yx"):
        for path in sorted((tmp_path / "a/test" / old).iterdir())[:4]:
            (tmp_path / "b/test" / old / path.name).rename(
                tmp_path / "b/test" / new / f"{old}{path.name}"
            )

    right, shuffled = train(tmp_path / "a"), train(tmp_path / "b")

    assert shuffled.evidence["models"]["pixels"]["test"]["errors"] == 8
    assert (right.folder / "model.onnx").read_bytes() == (
        shuffled.folder / "model.onnx"
    ).read_bytes()


def test_no_test_leaves_the_part_unscored_and_looks_are_counted(marks, train):
    untested = train(marks, test=False)
    assert untested.evidence["models"]["pixels"]["test"] is None
    assert "optimistic" in untested.conclusion
    assert {row.predicted for row in untested.images if row.part == "test"} == {""}

    assert "--no-test" not in train(marks).conclusion
    assert "--no-test" not in train(marks, cache=False).conclusion
    assert "3 times, under 2 different settings" in train(marks, seed=1).conclusion


def test_corrections_relabel_and_drop_without_touching_images(marks, marks_run, tmp_path, train):
    first, second = [row.path for row in marks_run.images if row.label == "2"][:2]
    file = tmp_path / "corrections.csv"
    file.write_text(f"path,action,label\n{first},relabel,10\n{second},drop,\n")

    run = train(marks, corrections=file)

    rows = {row.path: row for row in run.images}
    assert (rows[first].label, rows[second].part) == ("10", "excluded")
    assert run.evidence["corrections"]["test_relabelled"] == (rows[first].part == "test")
    assert "Corrections changed 1 label and dropped 1 image" in run.conclusion
    assert "only because they are hard inflates the score" in run.conclusion
    assert (run.folder / "corrections.csv").read_text() == file.read_text()


def test_catch_stores_a_threshold_that_predict_uses(tmp_path, train, cli):
    data = write_classes(tmp_path / "data", {"good": 60, "bad": 15})

    run = train(data, catch="bad=0.95")

    assert run.evidence["catch"]["validation"] == {
        "caught": 12,
        "missed": 0,
        "false_alarms": 0,
        "passed": 48,
    }
    rows = json.loads(cli("predict", run.folder, data, "--format", "json").stdout)
    assert [row["flagged"] for row in rows] == ["/bad/" in row["path"] for row in rows]


def test_classes_too_small_to_test_are_named(tmp_path, train):
    write_classes(tmp_path / "flat", {"a": 15, "b": 15, "lone": 1})
    write_classes(tmp_path / "split/train", {"a": 10, "b": 10})
    write_classes(tmp_path / "split/test", {"a": 3, "b": 3, "late": 3}, seed=1)

    flat, split = train(tmp_path / "flat"), train(tmp_path / "split")

    assert "lone" in flat.classes
    assert "'lone' is untested" in flat.conclusion
    assert split.classes == ["a", "b"]
    assert split.evidence["split"]["set_aside"] == {"class 'late' has no training image": 3}


def test_a_test_part_too_small_to_tell_does_not_deny_what_validation_shows(tmp_path, train):
    write_classes(tmp_path / "data/train", {"a": 10, "b": 10})
    write_classes(tmp_path / "data/test", {"a": 2, "b": 2}, seed=1)
    run = train(tmp_path / "data")
    assert "beats the baseline" not in run.conclusion
    assert "It did in validation, by a similar margin" in run.conclusion


def test_stress_exposes_a_model_of_the_colour_of_the_light(train):
    rng = np.random.default_rng(0)
    lights = np.array([[1.06, 1, 0.92], [0.94, 1, 1.08]] * 30)
    scenes = [marked(rng, 0)[..., :1] * 0.8 * light for light in lights]

    run = train(([each.astype(np.uint8) for each in scenes], ["warm", "cool"] * 30), stress=True)

    harmed = {
        each["condition"] for each in run.evidence["stress"] if each["change"]["interval"][1] < 0
    }
    assert harmed == {"warmer light", "cooler light"}
    assert "The score gets worse with" in run.conclusion


def test_hostile_names_stay_text(tmp_path, cli):
    names = {"=1+1": 8, "[red]\x1b[2J": 8}
    data = write_classes(tmp_path / "data", names)

    trained = cli("train", data, "--models", "pixels", "--out", tmp_path / "run")
    table, sheet = (cli("predict", tmp_path / "run", data, "--format", f) for f in ("table", "csv"))

    assert "\x1b" not in trained.stdout + trained.stderr + table.stdout + sheet.stdout
    assert "[red]" in table.stdout
    assert not any(
        cell.startswith("=") for row in csv.reader(io.StringIO(sheet.stdout)) for cell in row
    )
    assert {row.label for row in pixelproof.load(tmp_path / "run").images} == set(names)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--models", "dino"], "Choose from"),
        (["--groups", "folder"], "needs folders inside"),
        (["--groups", "(x"], "is not valid"),
        (["--groups", "patient"], "captures nothing"),
        (["--groups", r"(left)/"], "does not match"),
        (["--catch", "left"], "as in defective=0.95"),
        (["--catch", "left=0.9"], "needs two classes"),
        (["--corrections", "missing.csv"], "no corrections file"),
        (["--size", "0"], "Use 8 to"),
    ],
)
def test_bad_options_get_a_remedy_and_leave_nothing(arguments, message, marks, tmp_path, cli):
    result = cli("train", marks, "--models", "pixels", "--out", tmp_path / "out/run", *arguments)

    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
    assert not list(tmp_path.glob("out/*"))


def test_a_classifier_of_one_class_is_refused(tmp_path, cli):
    result = cli(
        "train",
        write_classes(tmp_path / "data", {"cat": 5}),
        "--task",
        "classification",
        "--out",
        tmp_path / "run",
    )
    assert result.returncode == 2
    assert "two or more" in result.stderr


def test_a_run_never_overwrites(marks, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first, second = (pixelproof.train(marks, models="pixels") for _ in range(2))

    assert second.folder.name == f"{first.folder.name}-2"
    with pytest.raises(pixelproof.InputError, match="already exists"):
        pixelproof.train(marks, first.folder, models="pixels")


def test_the_demo_trains_and_predicts(tmp_path, monkeypatch, cli):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))

    result = cli("demo", "--out", tmp_path / "run")

    run = pixelproof.load(tmp_path / "run")
    assert run.evidence["models"][run.evidence["chosen"]]["test"]["accuracy"] > 0.9
    assert str(tmp_path / "run") in result.stdout
    assert "a-7.png" in result.stdout


def test_a_test_part_unlike_the_training_images_is_named(tmp_path, train, marks_run):
    write_classes(tmp_path / "data/train", {"a": 25, "b": 25})
    write_classes(tmp_path / "data/test", {"b": 12, "a": 12}, seed=1)  # labelled the other way

    run = train(tmp_path / "data")

    assert "the test images probably differ from the training images" in run.conclusion
    assert "Find out how the test images differ" in run.report.read_text(encoding="utf-8")
    assert "Validation had given" in pixelproof.methods(run)
    assert "differ from the training images" not in marks_run.conclusion


def test_an_audit_shows_in_a_notebook_by_counts_and_stays_a_dict(marks):
    findings = pixelproof.audit(marks)
    assert f"{len(findings['classes'])} entries" in findings._repr_html_()
    assert json.loads(json.dumps(findings))["images"] == findings["images"]
