import csv
import io

import numpy as np
import pytest
from explorer.shapes import COLOURS, patch
from PIL import Image
from sklearn.linear_model import Ridge
from sklearn.utils.class_weight import compute_sample_weight

import pixelproof
from pixelproof.models.active_learning import ActiveLearner, compact, reserve


@pytest.fixture
def truth(tmp_path):
    (tmp_path / "photos").mkdir()
    labels = {f"{number}.png": list(COLOURS)[number % 3] for number in range(90)}
    for seed, (path, label) in enumerate(labels.items()):
        Image.fromarray(patch(COLOURS[label], seed)).save(tmp_path / "photos" / path)
    return labels


def suggested(cli, *arguments):
    done = cli("suggest", *arguments, "--format", "csv")
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("path,suggested,split\n")
    return list(csv.DictReader(io.StringIO(done.stdout)))


def test_two_rounds_lead_from_a_bare_folder_to_a_run(cli, truth, tmp_path):
    photos = tmp_path / "photos"
    (photos / "broken.png").write_bytes(b"not a picture")
    before = sorted(photos.iterdir())
    first = suggested(cli, photos)
    assert sorted(photos.iterdir()) == before
    assert [row["split"] for row in first] == ["train"] * 16 + ["test"] * 4
    assert {row["suggested"] for row in first} == {""}

    lines = [f"{row['path']},{truth[row['path']]},{row['split']}" for row in first]
    done = {row["path"] for row in first}
    table = photos / "labels.csv"
    for rest, data in (([], photos), ([f"{path},," for path in truth.keys() - done], table)):
        table.write_text("\n".join(["path,label,split", *lines, *rest]))
        second = suggested(cli, data, "--count", 10)
        assert len({row["path"] for row in second} - done) == 10
        guesses = [truth[row["path"]] for row in second[:8]] + ["", ""]
        assert [row["suggested"] for row in second] == guesses

    run = pixelproof.train(table, tmp_path / "run", models="pixels")
    tested = {row.path for row in run.images if row.part == "test"}
    assert tested == {row["path"] for row in first[16:]}


def test_subfolders_are_not_labels_and_a_finished_table_is_refused(cli, truth, tmp_path):
    photos = tmp_path / "photos"
    (tmp_path / "all.csv").write_text(
        "\n".join(["path,label", *(f"photos/{path},{label}" for path, label in truth.items())])
    )
    assert "Every image in" in cli("suggest", tmp_path / "all.csv").stderr
    assert "--count is 0" in cli("suggest", photos, "--count", 0).stderr
    for number, path in enumerate(truth):
        (day := photos / f"day-{number % 2}").mkdir(exist_ok=True)
        (photos / path).rename(day / path)
    assert len({row["path"] for row in suggested(cli, photos, "--count", 500)}) == 90


def clusters(sizes, noise):
    rng = np.random.default_rng(0)
    classes = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    points = rng.normal(size=(len(sizes), 30))[classes] + noise * rng.normal(size=(sum(sizes), 30))
    nothing = np.zeros(len(classes), bool)
    fixed = {"vectors": compact(points.astype(np.float32)), "reserved": reserve(nothing, nothing)}
    return fixed, classes.astype(str).tolist()


def test_the_guesses_agree_with_scikit_learn_and_ignore_test_labels():
    fixed, truth = clusters([300, 100, 50], noise=3)
    rows = np.flatnonzero(~fixed["reserved"])[:60]
    labels, points = np.array(truth)[rows], fixed["vectors"]
    oracle = Ridge(0.2, fit_intercept=False).fit(
        points[rows], np.eye(3)[labels.astype(int)], compute_sample_weight("balanced", labels)
    )
    wrong = dict.fromkeys(np.flatnonzero(fixed["reserved"]).tolist(), "other")
    learner = ActiveLearner(**fixed, labels={int(row): truth[row] for row in rows} | wrong)
    assert learner.guesses(np.arange(450)) == oracle.predict(points).argmax(1).astype(str).tolist()
    assert learner.checkpoint().accuracy.value == 0


def test_the_first_choices_find_every_class_and_never_a_reserved_image():
    fixed, truth = clusters([200, 200, 200, 15, 15], noise=0.3)
    choices = ActiveLearner(**fixed, labels={}).choose(15, skipped=[0])
    assert {truth[each.row] for each in choices if not each.is_test} == set(truth)
    assert [each.row for each in choices if fixed["reserved"][each.row]] == [1, 2, 3]
    assert [each.row for each in choices if each.is_test] == [1, 2, 3]


def test_a_rare_class_is_sought_once_it_is_known():
    fixed, truth = clusters([600, 300, 25], noise=2)
    free = np.flatnonzero(~fixed["reserved"]).tolist()
    rare = [row for row in free if truth[row] == "2"]
    labels = {row: truth[row] for row in (*free[:20], *rare[:2])}
    for _ in range(3):
        choices = ActiveLearner(**fixed, labels=labels).choose(15)
        labels |= {each.row: truth[each.row] for each in choices}
    assert len(labels.keys() & rare) >= 8  # of 19; random picks would give 3


@pytest.mark.parametrize(("noise", "levelled"), [(0.5, True), (6, False)])
def test_labels_stop_helping_only_once_the_guesses_settle(noise, levelled):
    fixed, truth = clusters([200, 200, 200], noise)
    labels = {}
    for _ in range(5):
        learner = ActiveLearner(**fixed, labels=labels)
        assert len(labels) > 45 or not learner.has_levelled_off()
        labels = labels | {each.row: truth[each.row] for each in learner.choose(15)}
    learner = ActiveLearner(**fixed, labels=labels)
    assert learner.has_levelled_off() == levelled
    first, *_, last = learner.history()
    assert (last.labels, last.tested) == (75, 15)
    assert last.accuracy.width < first.accuracy.width
