"""A finished model outlives whatever goes wrong around it, and a loss of images is stated."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from drawings import save, write_classes

import pixelproof
from pixelproof.errors import SkippedStep
from pixelproof.progress import listen


def fail(*arguments):
    raise ZeroDivisionError("a fault of ours")


@pytest.mark.parametrize("models", ["pixels", "mlp"])
def test_images_deleted_during_fitting(models, marks, tmp_path, train):
    data = shutil.copytree(marks, tmp_path / "data")

    def delete(title, done, total):
        if title == "Comparing models":
            for path in sorted(data.rglob("*.png"))[::2]:
                path.unlink()

    with listen(delete):
        run = train(data, models=models, stress=True, epochs=3)

    assert run.evidence["models"][models]["test"]["images"] == 16
    assert run.report.exists()


def test_a_state_folder_that_cannot_be_written(marks, tmp_path, train, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("PIXELPROOF_STATE", str(tmp_path / "file/state"))
    with pytest.warns(SkippedStep, match="was not counted"):
        assert train(marks).evidence["models"]["pixels"]["test"]["errors"] == 0


@pytest.mark.parametrize(
    "step", ["checking.learning_curve", "checking.measure_clues", "train.run_report"]
)
def test_a_check_or_the_report_that_raises(step, marks, train, monkeypatch):
    monkeypatch.setattr(f"pixelproof.pipeline.{step}", fail)
    with pytest.warns(SkippedStep):
        run = train(marks)

    assert list(run.evidence["failed_checks"].values()) == ["ZeroDivisionError: a fault of ours"]
    assert "could not be made" in run.conclusion
    assert run.predict(marks / "left")[0].label == "left"


@pytest.mark.parametrize("failures", [1, 100])
def test_a_final_rename_that_fails(failures, marks, tmp_path, monkeypatch):
    rename, calls = Path.rename, []

    def flaky(path, target):
        calls.append(path)
        if len(calls) <= failures:
            raise PermissionError(13, "Access is denied")
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", flaky)
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    if failures == 1:
        assert pixelproof.train(marks, tmp_path / "run", models="pixels").folder.name == "run"
        return
    with pytest.raises(pixelproof.InputError, match="It is whole in") as refusal:
        pixelproof.train(marks, tmp_path / "run", models="pixels")
    monkeypatch.setattr(Path, "rename", rename)
    pixelproof.train(marks, tmp_path / "later", models="pixels")  # tidies only unfinished drafts
    assert str(calls[0]) in str(refusal.value)
    assert pixelproof.load(calls[0]).classes == ["2", "10", "left"]


def test_a_reader_that_leaves(marks, tmp_path):
    script = "from pixelproof.cli.app import main; main()"
    arguments = ["train", marks, "--models", "pixels", "--out", tmp_path / "run"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    process = subprocess.Popen([sys.executable, "-c", script, *arguments], **pipes)
    process.stdout.close()

    assert process.wait() == 0
    assert pixelproof.load(tmp_path / "run").classes == ["2", "10", "left"]


def test_the_terminal_states_a_loss_of_images_first_and_stays_brief(marks, tmp_path, cli):
    data = shutil.copytree(marks, tmp_path / "data")
    for path in sorted(data.rglob("*.png"))[::4]:
        path.write_bytes(b"")

    shown = cli("train", data, "--models", "pixels", "--out", tmp_path / "run").stdout

    verdict, *lines = shown.split("\n\n")[1].splitlines()
    assert verdict.startswith("Balanced accuracy: ")
    assert "- 20 of 80 images (25.0%) could not be used (empty file)." in lines[:3]
    assert len(lines) <= 5
    assert "holds small copies of your images" in shown


def test_stress_keeps_the_detail_that_the_model_works_at(tmp_path, train, monkeypatch):
    rng = np.random.default_rng(0)
    for number in range(20):  # stripes one pixel wide, which halving the size wipes out
        pixels = rng.integers(0, 20, (8, 8), dtype=np.uint8).repeat(56, 0).repeat(56, 1) + 100
        (pixels if number % 2 else pixels.T)[::2] += 80
        save(pixels, tmp_path / f"data/{'ab'[number % 2]}/{number}.png")
    monkeypatch.setattr("pixelproof.checks.conditions.CONDITIONS", {"blur": lambda image: image})

    run = train(tmp_path / "data", models="mobilenet", size=448, stress=True, split="random")

    (unaltered,) = run.evidence["stress"]
    assert (unaltered["score"]["errors"], unaltered["change"]["difference"]) == (0, 0)


def test_the_methods_count_the_classes_that_the_score_averages(tmp_path, train):
    run = train(write_classes(tmp_path / "data", {"a": 15, "b": 15, "lone": 1}))
    assert "mean recall of the 2 of the 3 classes" in pixelproof.methods(run)


def test_a_clue_under_the_threshold_still_shows_its_figure(marks_run):
    colour = next(each for each in marks_run.evidence["clues"] if each["clue"] == "mean colour")
    assert colour not in marks_run.evidence["shortcuts"]
    row = marks_run.report.read_text().partition("Mean colour")[2].partition("</tr>")[0]
    assert f"{colour['score']['balanced_accuracy']:.1%}" in row
