"""Relatives across a supplied split, and between a run and the images that `evaluate` is given."""

import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from drawings import augmented, jittered, marked, save, scene, texture, write_classes

import pixelproof
from pixelproof.models import base


def write_scenes(folder, copied, alter):
    """Thirty scenes under arbitrary labels, of which the first are also test images."""
    rng = np.random.default_rng(0)
    for number in range(30):
        image, name = scene(rng), f"{'ab'[number % 2]}/{number}.png"
        save(np.array(image), folder / "train" / name)
        if number < copied:
            save(np.array(alter(image)), folder / "test" / name)
    return folder


@pytest.mark.parametrize(("copied", "kind"), [(8, "supplied"), (18, "anew")])
def test_no_altered_copy_is_tested_and_train_and_audit_list_the_same(copied, kind, tmp_path, train):
    data = write_scenes(tmp_path / "data", copied, augmented)

    run, audit = train(data), pixelproof.audit(data)

    pairs = [[f"{part}/{'ab'[n % 2]}/{n}.png" for part in ("train", "test")] for n in range(copied)]
    assert run.evidence["split"]["kind"] == kind
    assert run.evidence["leaks"] == sorted(pairs)
    assert sorted([each["train"], each["test"]] for each in audit["leaks"]) == sorted(pairs)
    part = {row.path: row.part for row in run.images}
    assert not any({part[one], part[other]} == {"train", "test"} for one, other in pairs)


def test_evaluate_leaves_out_overlapping_tiles_with_or_without_the_training_images(tmp_path, train):
    data = write_scenes(tmp_path / "data", 6, lambda image: image.crop((30, 0, 240, 210)))
    run = train(data / "train")
    rng = np.random.default_rng(1)
    for number in range(6):
        save(np.array(scene(rng)), data / f"test/{'ab'[number % 2]}/new{number}.png")
    related = {row.path for row in run.training_images if (data / "test" / row.path).exists()}

    with_images = pixelproof.evaluate(run, data / "test")
    shutil.rmtree(data / "train")
    without = pixelproof.evaluate(run, data / "test")

    assert {each["path"] for each in with_images["left_out"]} == related != set()
    assert {each["path"] for each in without["left_out"]} >= related
    assert without["images"] > 0


def write_patients(folder, patients, seed):
    rng, rows = np.random.default_rng(seed), ["path,label,who"]
    for patient in patients:
        for shot in range(3):
            save(marked(rng, patient % 2), folder / f"p{patient}_{shot}.png")
            rows.append(f"p{patient}_{shot}.png,{'ab'[patient % 2]},{patient}")
    (folder / "labels.csv").write_text("\n".join(rows))
    return folder / "labels.csv"


@pytest.mark.parametrize("groups", ["who", r"p(\d+)_"])
def test_evaluate_leaves_out_the_named_groups_of_the_training_part(groups, tmp_path, train):
    run = train(write_patients(tmp_path / "old", range(12), seed=0), groups=groups)
    shutil.rmtree(tmp_path / "old")

    result = pixelproof.evaluate(run, write_patients(tmp_path / "new", range(16), seed=1))

    assert [each["path"] for each in result["left_out"]] != []
    assert {e["path"] for e in result["left_out"]} == {row.path for row in run.training_images}
    assert f"in a group with a training image: {len(run.training_images)}" in result["conclusion"]


def test_evaluate_says_when_it_cannot_read_the_names(tmp_path, train):
    run = train(write_patients(tmp_path / "old", range(12), seed=0), groups="who")
    result = pixelproof.evaluate(run, write_classes(tmp_path / "new", {"a": 4, "b": 4}, seed=1))

    assert result["images"] == 8
    assert "--groups who, which does not fit" in result["conclusion"]


def test_evaluate_leaves_out_other_shots_and_the_run_keeps_no_picture(tmp_path, train):
    rng = np.random.default_rng(0)
    for number in range(40):
        pixels, name = texture(rng), f"{'ab'[number % 2]}/{number}.png"
        save(pixels, tmp_path / "old" / name)
        save(jittered(rng, pixels) + 4 if number < 20 else texture(rng), tmp_path / "new" / name)
    run = train(tmp_path / "old")
    shutil.rmtree(tmp_path / "old")

    left_out = {each["path"] for each in pixelproof.evaluate(run, tmp_path / "new")["left_out"]}

    assert left_out == {row.path for row in run.training_images if int(row.path[2:-4]) < 20}
    assert run.array("descriptors.npy").shape[1] == 64


def test_a_run_of_format_1_evaluates(tmp_path):
    run = pixelproof.load(Path(__file__).parents[1] / "stored/format-1")
    data = write_classes(tmp_path / "new", dict.fromkeys(run.classes, 4), seed=77)

    assert pixelproof.evaluate(run, data)["images"] == 4 * len(run.classes)


@pytest.mark.parametrize("subfolders", [3, 6])
def test_a_test_label_does_not_change_the_groups(subfolders, tmp_path, train):
    rng, runs = np.random.default_rng(0), []
    for number in range(12 * subfolders):
        place = f"{'ab'[number % 2]}/s{number // 12}/{number}.png"
        save(marked(rng, number % 2), tmp_path / "data/train" / place)
    write_classes(tmp_path / "data/test", {"a/t": 4, "b/t": 4}, seed=1)
    for target in ("a", "b", "stray"):
        moved = next((tmp_path / "data/test").glob("*/t/1-000.png"))
        (tmp_path / f"data/test/{target}/t").mkdir(parents=True, exist_ok=True)
        moved.rename(tmp_path / f"data/test/{target}/t/moved-{target}.png")
        save(marked(rng, 0), moved)
        runs.append(train(tmp_path / "data", test=False))

    def partition(run):
        first = {row.group: row.path for row in reversed(run.training_images)}
        return run.evidence["split"]["groups_from"], [first[e.group] for e in run.training_images]

    assert partition(runs[0]) == partition(runs[1]) == partition(runs[2])


def test_the_repeat_command_fixes_the_precision(tmp_path, train, cli, monkeypatch):
    data = write_scenes(tmp_path / "data", 0, None) / "train"
    first = train(data, group_precision="int8")
    monkeypatch.setattr(base, "select_precision", lambda exact, images: exact)  # another device
    monkeypatch.chdir(data.parent)

    assert cli(*shlex.split(first.record.command)[1:], "--out", "again").returncode == 0

    again = pixelproof.load("again")
    assert [row.part for row in again.images] == [row.part for row in first.images]
    assert np.array_equal(again.array("descriptors.npy"), first.array("descriptors.npy"))
    assert "--group-precision fp32" in train(data).record.command


def test_a_class_of_one_image_is_not_a_group_that_was_divided(tmp_path, train):
    data, rng = write_classes(tmp_path / "data", {"a": 12, "b": 12}), np.random.default_rng(0)
    save(jittered(rng, pixelproof.read_image(data / "a/0-000.png")) - 4, data / "lone/only.png")

    run = train(data)

    group = {row.path: row.group for row in run.images}
    assert group["lone/only.png"] == group["a/0-000.png"]
    assert run.evidence["split"]["swallowed"] == []
    assert "divided" not in run.conclusion


@pytest.mark.parametrize("stored", ["format-1", "format-1-network", "format-2-classification"])
def test_a_stored_run_knows_the_patients_in_its_paths(stored, tmp_path, monkeypatch):
    run = pixelproof.load(Path(__file__).parents[1] / "stored" / stored)
    rows = [replace(row, path=f"patient{n}.png") for n, row in enumerate(run.training_images)]
    monkeypatch.setitem(vars(run), "training_images", rows)
    data = write_classes(tmp_path / "new", dict.fromkeys(run.classes, 4), seed=77)
    first = sorted(data.rglob("*.png"))[0]
    first.rename(first.with_name("Patient_003.png"))

    left_out = pixelproof.evaluate(run, data)["left_out"]

    assert [Path(each["path"]).name for each in left_out] == ["Patient_003.png"]
