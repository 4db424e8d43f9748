import json
import shutil

import numpy as np
import pytest
from drawings import jittered, marked, save, texture, write_classes

import pixelproof


def validation(run):
    return run.evidence["models"]["pixels"]["validation"]["balanced_accuracy"]


def straddling(run):
    groups = [{row.group for row in run.images if row.part == part} for part in ("train", "test")]
    return groups[0] & groups[1]


def write_bursts(folder, place):
    """Sixty scenes of five shots, under labels that their content cannot tell."""
    rng = np.random.default_rng(0)
    for scene in range(60):
        pixels = texture(rng)
        for shot in range(5):
            save(jittered(rng, pixels), folder / place("ab"[scene % 2], scene, shot))
    return folder


def test_bursts_do_not_flatter_the_score(tmp_path, train):
    run = train(write_bursts(tmp_path / "data", "{}/{}-{}.png".format))

    assert run.evidence["random_split"]["balanced_accuracy"] > 0.9
    assert validation(run) < 0.7
    assert len({row.group for row in run.images}) == 60
    assert "the validation score look better than it is" in run.conclusion
    assert "beats the baseline" not in run.conclusion


def test_a_supplied_split_through_every_burst_is_made_anew(tmp_path, train):
    def place(label, scene, shot):
        return f"{'train' if shot else 'val'}/{label}/{scene}-{shot}.png"

    run = train(write_bursts(tmp_path / "data", place))

    assert run.evidence["split"]["kind"] == "anew"
    assert not straddling(run)
    assert "Your own split leaked" in run.conclusion


@pytest.fixture
def patients(tmp_path):
    """Two classes in which each of the same patients has a subfolder."""

    def write(count):
        rng = np.random.default_rng(0)
        for number in range(count * 6):
            path = f"data/{'ab'[number % 2]}/p{number // 6}/{number}.png"
            save(marked(rng, number % 2), tmp_path / path)
        return tmp_path / "data"

    return write


@pytest.mark.parametrize("groups", [None, "folder", r"/(p\d+)/"])
def test_named_groups_are_shared_across_classes(groups, patients, train):
    run = train(patients(6), groups=groups)

    assert all(row.group == row.path.split("/")[1] for row in run.images)
    assert not straddling(run)
    assert run.evidence["split"]["test_groups"] == 1


def test_a_table_column_names_groups(patients, train):
    data = patients(6)
    rows = [f"{p.relative_to(data)},{p.parts[-3]},{p.stem[-1]}" for p in data.rglob("*.png")]
    (data / "labels.csv").write_text("\n".join(["path,label,Day", *rows]))

    run = train(data / "labels.csv", groups="day")

    assert all(row.group == row.path[-5] for row in run.images)


def test_a_few_subfolders_give_a_second_score(patients, train):
    run = train(patients(3))

    assert run.evidence["subfolder_split"]["groups"] == 3
    assert "Tested on a subfolder that it has not seen" in run.conclusion


def test_one_named_group_a_class_trains_but_is_not_tested(tmp_path, train):
    run = train(write_classes(tmp_path / "data", {"a/one": 10, "b/two": 10}), groups="folder")

    assert run.evidence["models"]["pixels"]["test"] is None
    assert run.evidence["split"]["swallowed"] == ["a", "b"]
    assert "collect" in run.conclusion


def test_a_size_that_gives_the_label_away_is_a_shortcut(tmp_path, marks_run, train):
    write_classes(tmp_path / "data", {"small": 20}, side=24)
    write_classes(tmp_path / "data", {"large": 20}, seed=1)

    assert "image size" in [each["clue"] for each in train(tmp_path / "data").evidence["shortcuts"]]
    assert marks_run.evidence["shortcuts"] == []


def test_audit_finds_what_was_planted(tmp_path, cli):
    data = tmp_path / "data"
    write_classes(data / "train", {"a": 25, "b": 25})
    write_classes(data / "test", {"a": 5, "b": 5}, seed=1)
    shutil.copy(data / "train/a/0-000.png", data / "test/a/leak.png")
    shutil.copy(data / "train/a/0-001.png", data / "train/b/conflict.png")
    (data / "test/a/1-000.png").rename(data / "test/b/wrong.png")
    (data / "train/a/empty.png").touch()

    found = json.loads(cli("audit", data, "--format", "json").stdout)

    assert [each["path"] for each in found["unreadable"]] == ["train/a/empty.png"]
    assert found["conflicts"] == [["train/a/0-001.png", "train/b/conflict.png"]]
    assert ["test/a/leak.png", "train/a/0-000.png"] in found["duplicates"]
    assert found["leaks"] == [
        {"test": "test/a/leak.png", "train": "train/a/0-000.png", "kind": "copy"}
    ]
    suspects = {each["path"]: (each["suggested"], each["part"]) for each in found["suspect_labels"]}
    assert suspects == {"test/b/wrong.png": ("a", "test"), "train/b/conflict.png": ("a", "train")}
    assert "Suspect labels: 2" in cli("audit", data).stdout


def test_evaluate_leaves_out_training_images_and_their_copies(marks, marks_run, tmp_path, cli):
    data = write_classes(tmp_path / "data", {"2": 10, "10": 10, "left": 10, "new": 2}, seed=3)
    first, second = [row for row in marks_run.images if row.part == "train"][:2]
    shutil.copy(marks / first.path, data / first.label / "same.png")
    save(pixelproof.read_image(marks / second.path)[:, ::-1], data / second.label / "mirrored.png")

    result = json.loads(cli("evaluate", marks_run.folder, data, "--format", "json").stdout)

    assert (result["images"], result["errors"], result["interval_held"]) == (30, 0, True)
    assert len(result["left_out"]) == 4
    assert "the run was trained on this image, or on a copy of it: 2" in result["conclusion"]


def test_evaluate_says_when_the_interval_did_not_hold(marks_run, tmp_path, cli):
    swapped = write_classes(tmp_path / "data", {"10": 10, "2": 10}, seed=3)
    assert "is clearly worse" in cli("evaluate", marks_run.folder, swapped).stdout
