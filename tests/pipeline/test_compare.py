"""`compare`, `--split-like`, and the headline of a small set."""

import json
import shutil

import numpy as np
import pytest
from drawings import jittered, marked, save, texture, write_classes
from sklearn.metrics import balanced_accuracy_score
from task_sets import inspection

import pixelproof


def places(run):
    return {row.sha256: (row.part, row.group) for row in run.images}


def test_the_lead_is_the_paired_difference_in_validation(marks, marks_run, train, cli):
    weak = train(marks, models="net", net="globalavg dense(3)", epochs=1, test=False)

    shown = json.loads(cli("compare", marks_run.folder, weak.folder, "--format", "json").stdout)

    rows = [row for row in weak.images if row.predicted]
    strong = {row.path: row.predicted for row in marks_run.images}
    labels = [row.label for row in rows]
    expected = balanced_accuracy_score(labels, [strong[row.path] for row in rows])
    expected -= balanced_accuracy_score(labels, [row.predicted for row in rows])
    (pair,) = shown["pairs"]
    assert (pair["images"], pair["lead"]["difference"]) == (len(rows), pytest.approx(expected))
    assert set(shown["runs"][1]["settings"]) == {"models", "net", "epochs", "test"}
    table = cli("compare", marks_run.folder, weak.folder).stdout
    assert "points better" in table
    assert "--models net --net 'globalavg dense(3)' --epochs 1 --no-test" in table
    assert "has no test score" in cli("compare", marks_run.folder, weak.folder, "--test").stderr


def test_runs_on_other_images_share_none(marks_run, tmp_path, train):
    other = train(write_classes(tmp_path, {"2": 9, "10": 9, "left": 9}, seed=5))
    (pair,) = pixelproof.compare(marks_run, other, test=True)["pairs"]
    assert (pair["images"], pair["lead"]) == (0, None)
    with pytest.raises(pixelproof.InputError, match="none of these images"):
        train(tmp_path, split_like=marks_run.folder)


def test_split_like_keeps_groups_and_parts_that_could_not_be_found_again(marks, tmp_path, train):
    first = train(marks, groups=r"-(\d\d)\d")
    for number, path in enumerate(sorted(marks.rglob("*.png"))):
        (tmp_path / "data" / path.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, tmp_path / "data" / path.parent.name / f"{7 * number % 83}.png")

    second = train(tmp_path / "data", split_like=first.folder)

    assert places(second) == places(first)
    assert second.evidence["split"] == first.evidence["split"]
    assert pixelproof.compare(first, second)["pairs"][0]["lead"]["difference"] == 0


def test_split_like_lets_new_images_train_unless_they_leak(marks, marks_run, tmp_path, train):
    data, rng = shutil.copytree(marks, tmp_path / "data"), np.random.default_rng(8)
    tested = [row for row in marks_run.images if row.part == "test"]
    save(marked(rng, 0), data / "2/new.png")
    twin = jittered(rng, pixelproof.read_image(marks / tested[0].path))
    save(twin, data / tested[0].label / "twin.png")

    parts = {row.path: row.part for row in train(data, split_like=marks_run.folder).images}

    assert [path for path, part in parts.items() if part == "test"] == [row.path for row in tested]
    assert (parts["2/new.png"], parts[f"{tested[0].label}/twin.png"]) == ("train", "excluded")


def test_a_small_set_leads_with_every_group_and_a_supplied_test_part_stays(tmp_path, train):
    run = train(write_classes(tmp_path / "flat", {"a": 15, "b": 15}))
    write_classes(tmp_path / "split/train", {"a": 12, "b": 12})
    write_classes(tmp_path / "split/test", {"a": 3, "b": 3}, seed=1)

    assert (run.evidence["nested"]["images"], run.evidence["nested"]["errors"]) == (30, 0)
    assert "of 30 cross-validated images" in run.findings[0].statement
    assert "The test set has only 6 images" in run.findings[1].statement
    assert "The test set alone gives 100%" in run.findings[1].statement
    assert train(tmp_path / "split").evidence["nested"] is None
    assert train(tmp_path / "flat", test=False).evidence["nested"] is None


def test_selection_cannot_flatter_the_nested_score(train):
    rng = np.random.default_rng(0)
    runs = [train(([texture(rng) for _ in range(30)], ["a", "b"] * 15)) for _ in range(12)]
    claims = [run.evidence["nested"]["balanced_accuracy"] for run in runs]
    assert np.mean(claims) == pytest.approx(0.5, abs=0.07)


def test_on_new_images_the_better_run_is_named(marks, marks_run, tmp_path, train, cli):
    counts = {"2": 12, "10": 12, "left": 12}
    rng, others = np.random.default_rng(3), tmp_path / "others"
    for number in range(36):  # labels that mean nothing
        save(texture(rng), others / [*counts][number % 3] / f"other-{number}.png")
    weak, new = train(others), write_classes(tmp_path / "new", counts, seed=9)
    seen = {}
    for run, data in ((marks_run, marks), (weak, others)):
        row = run.training_images[0]
        seen[row.path] = f"{run.folder} was trained on this image, or on a copy of it"
        shutil.copy(data / row.path, new / row.path)

    found = pixelproof.compare(weak, marks_run, on=new)
    shown = cli("compare", weak.folder, marks_run.folder, "--on", new)

    files = sorted(new.rglob("9-*.png"))
    truth = [each.parent.name for each in files]
    low, high = (
        balanced_accuracy_score(truth, [each.label for each in run.predict(files)])
        for run in (weak, marks_run)
    )
    (pair,) = found["pairs"]
    assert (pair["images"], pair["lead"]["difference"]) == (36, pytest.approx(low - high))
    assert {each["path"]: each["reason"] for each in found["left_out"]} == seen
    assert found["better"] == str(marks_run.folder)
    assert f"{marks_run.folder} is better than {weak.folder}: on 36 new images" in shown.stdout
    assert all(path in shown.stderr for path in seen)
    assert pixelproof.compare(weak, marks_run, marks_run, on=new)["better"] is None


def test_options_that_would_do_nothing_are_refused(marks, marks_run, cli):
    both = "compare", marks_run.folder, marks_run.folder
    assert "Leave out one" in cli(*both, "--on", marks, "--test").stderr
    assert "Name those with --on" in cli(*both, "--groups", "folder").stderr


def test_plain_compare_names_the_images_that_only_one_run_held_out(
    marks, marks_run, tmp_path, train
):
    data = shutil.copytree(marks, tmp_path / "data")
    added = write_classes(data, {"2": 3}, seed=4).glob("2/4-*")
    later = train(data, split_like=marks_run.folder)

    found = pixelproof.compare(marks_run, later)

    assert [each["path"] for each in found["left_out"]] == sorted(f"2/{e.name}" for e in added)
    assert found["conclusion"].startswith("Neither")
    assert "split_like" not in found["runs"][1]["settings"]


def test_split_like_is_advised_only_where_it_was_not_used(marks, marks_run, train):
    grouped = train(marks, groups=r"-(\d\d)\d")
    reused = train(marks, split_like=grouped.folder)

    assert "--split-like" in pixelproof.compare(marks_run, grouped)["notes"][0]
    assert "--split-like" not in pixelproof.compare(marks_run, reused)["notes"][0]
    assert [each["settings"] for each in pixelproof.compare(grouped, reused)["runs"]] == [{}, {}]


def test_anomaly_runs_are_compared_on_their_defects(tmp_path, train):
    data = inspection(tmp_path / "data", np.random.default_rng(0))
    first = train(data)
    typed = train(data, task="anomaly", good="good", false_alarms=0.05)
    untested = train(data, test=False, false_alarms=0.5)

    found, blind = pixelproof.compare(first, typed), pixelproof.compare(first, untested)

    caught = sum(row.predicted == "anomaly" for row in first.images if row.label != "good")
    assert (found["part"], found["metric"]) == ("test", "auroc")
    assert f"Of 12 defects, {first.folder} catches {caught} and" in found["conclusion"]
    assert [each["settings"] for each in found["runs"]] == [{}, {}]
    assert (blind["pairs"][0]["lead"]["interval"][0] > 0, blind["better"]) == (True, None)
    assert "all good, so they cannot show which finds more defects" in blind["conclusion"]
    # One detector at two thresholds has one AUROC, but the false alarms tell them apart.
    new = inspection(tmp_path / "new", np.random.default_rng(1))
    assert "at their thresholds" in pixelproof.compare(first, untested, on=new)["conclusion"]


def test_another_tools_score_is_compared_on_the_test_images(marks, marks_run, tmp_path, cli):
    tested = [row for row in marks_run.images if row.part == "test"]
    lines = [f"{row.path},left" for row in tested]
    (tmp_path / "answers.csv").write_text("\n".join(["path,label", *lines]))
    cli("score", marks, tmp_path / "answers.csv", "--out", tmp_path / "scored")

    found = pixelproof.compare(tmp_path / "scored", marks_run)

    own = balanced_accuracy_score([row.label for row in tested], [row.predicted for row in tested])
    (pair,) = found["pairs"]
    assert (pair["images"], pair["lead"]["difference"]) == (len(tested), pytest.approx(1 / 3 - own))
    assert (found["part"], found["better"]) == ("test", str(marks_run.folder))
    both = "compare", marks_run.folder, tmp_path / "scored"
    assert "answered only for test images" in cli(*both).stderr
    assert "Compare without --on" in cli(*both, "--on", marks).stderr
