"""`split` and `score`: any model through our split, for every task."""

import csv
import json
import shutil

import numpy as np
import pandas
import pytest
import torch
from drawings import write_classes
from sklearn import metrics
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import cross_validate
from task_sets import WRITERS

import pixelproof
from pixelproof import InputError
from pixelproof.data import read_catalogue
from pixelproof.tasks import TASKS


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    folder = tmp_path_factory.mktemp("three")
    write_classes(folder / "data", {"left": 30, "right": 30, "top": 30})
    return pixelproof.split(folder / "data", folder / "tables/split.csv"), folder


def guesses(rows, seed=0):
    """Probabilities that are mostly right."""
    logits = np.random.default_rng(seed).normal(size=(len(rows), 3)) + 1.5 * pandas.get_dummies(
        rows.label
    ).to_numpy(float)
    chances = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
    columns = dict(zip(["p_left", "p_right", "p_top"], chances.T, strict=True))
    return pandas.DataFrame({"path": rows.path.to_numpy(), **columns})


def scored_rows(table):
    return table[0][table[0].part == "test"]


@pytest.mark.parametrize("task", TASKS)
def test_the_table_is_the_runs_split_and_is_valid_data(task, trained, cli, tmp_path):
    data, run = trained(task)
    file = tmp_path / "far/away/split.csv"
    assert cli("split", data, "--to", file).returncode == 0

    rows = list(csv.DictReader(file.open()))
    assert list(rows[0])[:5] == ["path", "label", "group", "part", "fold"]
    assert {(file.parent / row["path"]).resolve(): (row["part"], row["group"]) for row in rows} == {
        (data / row.path).resolve(): (row.part, row.group)
        for row in run.images
        if row.part != "excluded"
    }
    again, original = read_catalogue(file), read_catalogue(data)
    assert sorted(again.labels) == sorted(row["label"] for row in rows)
    assert again.notation.kind == original.notation.kind
    assert [e.part for e in again.entries].count("test") == run.record.split.test_images


@pytest.mark.parametrize("task", TASKS)
def test_a_runs_own_answers_give_its_figures(task, trained, cli, tmp_path):
    data, run = trained(task)
    paths = [data / row.path for row in run.images if row.part == "test"]
    answers = tmp_path / "answers.csv"
    if task == "segmentation":
        answers = tmp_path / "masks"
        cli("predict", run.folder, *paths, "--masks", answers)
    elif task == "detection":
        answers = tmp_path / "answers.json"
        answers.write_text(cli("predict", run.folder, *paths, "--format", "coco").stdout)
    else:
        printed = cli("predict", run.folder, *paths, "--format", "csv", "--probabilities")
        answers.write_text(printed.stdout)
    cli("split", data, "--to", tmp_path / "split.csv")

    expected = run.evidence["models"][run.record.chosen]["test"]
    for number, given in enumerate([data, tmp_path / "split.csv"]):
        done = cli("score", given, answers, "--format", "json", "--out", tmp_path / f"{number}")
        assert done.returncode == 0, done.stderr
        found = json.loads(done.stdout)
        for key, value in expected.items():
            assert found[key] == pytest.approx(value, abs=1e-3), key
    assert "Where was it most wrong?" in (tmp_path / "1/report.html").read_text()
    assert cli("score", data, answers).returncode == 0


def test_look_alikes_that_a_supplied_split_divides_cost_no_test_image(shared_data):
    table = pixelproof.split(shared_data / "photos/food")
    tested = table[table.part == "test"]

    found = pixelproof.score(table, tested.assign(predicted="pizza"))

    assert table.groupby("group").part.nunique().max() == 1
    assert (found["images"], found["groups"]) == (67, tested.group.nunique())


def test_the_figures_are_scikit_learns(table):
    rows, answers = scored_rows(table), guesses(scored_rows(table))
    chances = answers.drop(columns="path").to_numpy()
    given = np.array(["left", "right", "top"])[chances.argmax(axis=1)]

    shuffled = answers.sample(frac=1, random_state=0).rename(columns=str.title)

    found = pixelproof.score(table[0], shuffled)

    assert found["balanced_accuracy"] == pytest.approx(
        metrics.balanced_accuracy_score(rows.label, given)
    )
    assert found["auroc"] == pytest.approx(
        metrics.roc_auc_score(rows.label, chances, multi_class="ovr")
    )
    assert str(found).startswith("Balanced accuracy: ")


def test_labels_alone_give_no_ranking_metric(table, tmp_path):
    answers = scored_rows(table).assign(predicted="left")

    found = pixelproof.score(table[0], answers, tmp_path / "out")

    assert found["balanced_accuracy"] == pytest.approx(1 / 3)
    assert "auroc" not in found
    assert "AUROC and the curves need" in (tmp_path / "out/report.html").read_text()


def test_a_copy_of_the_true_labels_is_never_scored(table):
    rows = scored_rows(table)
    with_truth = pandas.DataFrame(rows).merge(guesses(rows))

    assert pixelproof.score(table[0], with_truth)["errors"] > 0
    with pytest.raises(InputError, match="no column of answers"):
        pixelproof.score(table[0], rows.assign(mine="left"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda e: e.iloc[2:], r"no answer for 2 of the \d+ images to score: .*\.png"),
        (lambda e: pandas.concat([e, e[:1].assign(path="new.png")]), "no one image of DATA: new"),
        (lambda e: pandas.concat([e, e[:1].assign(p_top=0.5)]), "both answer for"),
        (lambda e: e.drop(columns="p_top"), "no probability for 'top'"),
        (lambda e: e.assign(p_top=e.p_top * 100), "Give probabilities"),
        (lambda e: e.assign(p_top=np.nan), "is not a number"),
        (lambda e: e.assign(p_top="1,234"), "could be 1.234 or 1234"),
        (lambda e: e.assign(label="bottom"), "'bottom' is none of"),
    ],
)
def test_faulty_answers_stop_it(table, change, message):
    with pytest.raises(InputError, match=message):
        pixelproof.score(table[0], change(guesses(scored_rows(table))))


def test_answers_for_every_image_of_a_folder(table):
    (whole, folder), answers = table, guesses(table[0])
    found = pixelproof.score(folder / "data", answers)
    assert found["images"] == 90
    assert "learned from none of them" in found["conclusion"]

    learned = whole.assign(predicted=whole.label.where(whole.part == "train", "left"))
    with pytest.raises(InputError, match=r"--part test.*--part all"):
        pixelproof.score(folder / "data", learned)
    tested = pixelproof.score(folder / "data", learned, part="test")
    assert tested["balanced_accuracy"] == pytest.approx(1 / 3)


def test_test_images_that_are_related_to_training_images_are_left_out(tmp_path):
    write_classes(tmp_path / "train", {"left": 10, "right": 10})
    write_classes(tmp_path / "test", {"left": 5, "right": 5}, seed=1)
    shutil.copy(min((tmp_path / "train/left").iterdir()), tmp_path / "test/left/copy.png")
    answers = [{"path": str(each), "label": "left"} for each in tmp_path.glob("test/*/*")]

    found = pixelproof.score(tmp_path, answers)

    assert found["images"] == 10
    assert found["left_out"] == [
        {"path": "test/left/copy.png", "reason": "copy of a training image"}
    ]


@pytest.mark.parametrize("task", ["regression", "anomaly", "multilabel"])
def test_the_barest_answers_of_other_tasks(task, tmp_path):
    data = WRITERS[task](tmp_path / "data", np.random.default_rng(0))
    table = pixelproof.split(data)
    rows, rng = table[table.part == "test"], np.random.default_rng(0)
    noise = rng.normal(size=len(rows))
    if task == "regression":
        answers = {"value": rows.label.astype(float) + noise}
        key, expected = "mean_absolute_error", np.abs(noise).mean()
    elif task == "anomaly":
        answers = {"score": 40 * (noise + (rows.label != "good"))}
        key, expected = "auroc", metrics.roc_auc_score(rows.label != "good", answers["score"])
    else:
        answers = {"labels": "sea"}
        truth = np.array([[n in e for n in ("pine tree", "sea", "sun")] for e in rows.label])
        key, expected = "mean_average_precision", truth.mean()

    found = pixelproof.score(data, rows[["path"]].assign(**answers), tmp_path / "out")

    assert found[key] == pytest.approx(expected)
    assert "coverage" not in found


def test_the_folds_are_scikit_learns_cv_and_keep_the_test_rows_out(table):
    rows = table[0][table[0].part == "train"]
    found = cross_validate(
        DummyClassifier(), np.zeros((len(rows), 1)), rows.label, cv=rows.cv, return_indices=True
    )

    held = found["indices"]["test"]
    assert sorted(np.concatenate(held)) == list(range(len(rows)))
    for learning, own in zip(found["indices"]["train"], held, strict=True):
        assert set(rows.group.iloc[learning]).isdisjoint(rows.group.iloc[own])
    with pytest.raises(InputError, match="training rows first"):
        _ = table[0].cv


def test_images_in_an_archive_get_paths_that_work(table, cli, tmp_path):
    archive = shutil.make_archive(tmp_path / "data", "zip", table[1] / "data")

    assert cli("split", archive, "--to", tmp_path / "split.csv").returncode == 0

    rows = pandas.read_csv(tmp_path / "split.csv")
    assert rows.part.tolist() == table[0].part.tolist()
    assert all((tmp_path / path).is_file() for path in rows.path)
    assert "already exists" in cli("split", archive, "--to", tmp_path / "split.csv").stderr


@pytest.mark.parametrize("option", ["net", "models"])
def test_a_module_is_refused_with_a_pointer(option):
    for value in (torch.nn.Linear(2, 2), torch.nn.Sequential(torch.nn.ReLU()), [DummyClassifier()]):
        with pytest.raises(InputError, match=r"pixelproof\.split.*pixelproof\.score"):
            pixelproof.train("nowhere", **{option: value})


def test_predictions_keep_the_callers_index_and_print_as_a_table(trained):
    data, run = trained("classification")
    paths = [str(each) for each in sorted(data.rglob("*.png"))[:2]]
    frame = pandas.DataFrame({"path": [*paths, paths[0]]}, index=[70, 5, 9])

    for given in (frame, frame.path, frame.set_axis(["c", "a", "b"])):
        answers = run.predict(given)
        assert answers.to_pandas().path.equals(given.path if given.ndim == 2 else given)
    assert str(answers).splitlines()[1].split()[:2] == ["path", "label"]
    assert run.conclusion in str(run)
