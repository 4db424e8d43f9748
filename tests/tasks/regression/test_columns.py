"""Several numeric columns as one regression run."""

import csv
import io
import json
import subprocess
import sys

import numpy as np
import pandas
import pytest
from drawings import texture
from fastapi.testclient import TestClient
from sklearn.metrics import mean_absolute_error, r2_score
from task_sets import write_table

import pixelproof
from pixelproof.data import Layout, read_catalogue
from pixelproof.errors import InputError
from pixelproof.run.scored import load_scored
from pixelproof.serving.service import create_app

NAMES = ("count", "mass, dry", "price")
FIELDS = [f"{key}_{name}" for name in NAMES for key in ("value", "low", "high")]


def panels(rng, count):
    """Three squares whose brightness gives a count, a mass with a unit, and a skewed price."""
    rows = []
    for shares in rng.random((count, 3)):
        pixels = texture(rng)
        for (top, left), share in zip([(2, 2), (2, 18), (18, 2)], shares, strict=True):
            pixels[top : top + 12, left : left + 12] = round(255 * share)
        few, mass, price = shares + rng.normal(0, 0.03, 3)
        mass = f"{5000 + 900 * mass:.1f} g".replace(".", ",")
        rows.append((pixels, round(8 * abs(few)), mass, f"{np.exp(6 * price) / 100:.4f}"))
    return rows


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("columns"), panels(np.random.default_rng(0), 100)
    rows[0], rows[1] = (*rows[0][:3], ""), (rows[1][0], "n/a", *rows[1][2:])
    data = write_table(folder / "data", rows, ("path", *NAMES))
    return data, pixelproof.train(data, folder / "run", models="pixels", stress=True)


def table(folder, header, *columns):
    rng = np.random.default_rng(0)
    rows = [(texture(rng), *cells) for cells in zip(*columns, strict=True)]
    return write_table(folder, rows, ("path", *header))


A, B, FLAGS = [3, 0, 7, 7, 2, 9], [1.5, 2, 0.25, 4, 8, 1], [0, 1, 1, 0, 1, 1]


def test_columns_that_can_only_be_amounts_need_no_option(tmp_path):
    data = table(tmp_path, ("a", "patient_id", "b", "notes"), A, A, B, "uvwxyz")

    for place in (data, data / "labels.csv"):
        assert read_catalogue(place).labels[:2] == ["a=3; b=1.5", "a=0; b=2"]


@pytest.mark.parametrize(
    ("name", "cells"),
    [("grade", A), ("width", A), ("n", range(6)), ("sick", FLAGS), ("ward", "uvwxyz")],
)
def test_a_column_with_another_reading_stops_with_the_option_to_type(tmp_path, name, cells):
    data = table(tmp_path, ("a", "b", name), A, B, cells)

    with pytest.raises(InputError, match="several numbers with --label-column 'a,b"):
        read_catalogue(data)
    assert read_catalogue(data, Layout(label_column="b,a")).labels[0] == "b=1.5; a=3"


def test_marks_stay_labels_and_sparse_counts_need_the_task(tmp_path):
    marks = table(tmp_path / "marks", "ab", FLAGS, FLAGS[::-1])
    sparse = table(tmp_path / "sparse", "ab", FLAGS, [*FLAGS[1:], 2])

    assert read_catalogue(marks, Layout(label_column="a,b")).notation.kind == "tags"
    with pytest.raises(InputError, match=r"Write 0 or 1 there.*--task regression"):
        read_catalogue(sparse, Layout(label_column="a,b"))
    assert read_catalogue(sparse, Layout(task="regression"), kind="number").labels[5] == "a=1; b=2"


def test_sparse_counts_do_not_hide_another_column(tmp_path):
    sparse = [*FLAGS[1:], 2]
    data = table(tmp_path, "abcd", sparse, sparse, sparse, A)

    assert read_catalogue(data, Layout(task="regression")).labels[5] == "a=2; b=2; c=2; d=9"


@pytest.mark.parametrize("task", ["classification", "multilabel", "anomaly"])
def test_another_task_refuses_them(tmp_path, task):
    data = table(tmp_path / "data", "ab", A, B)

    with pytest.raises(InputError, match="several numbers"):
        pixelproof.train(data, tmp_path / "run", label_column="a,b", task=task)


def test_a_column_of_one_value_is_named(tmp_path):
    with pytest.raises(InputError, match="the value 3 in the column 'b'"):
        pixelproof.train(table(tmp_path / "data", "ab", A, [3] * 6), tmp_path / "run")


def test_class_folders_keep_their_meaning_beside_a_table_of_numbers(tmp_path):
    data = table(tmp_path, "ab", A, B)
    text = (data / "labels.csv").read_text()
    for at, path in enumerate(sorted(data.glob("images/*"))):
        (folder := data / ("cat", "dog")[at % 2]).mkdir(exist_ok=True)
        path.rename(folder / path.name)
        text = text.replace(f"images/{path.name}", f"{folder.name}/{path.name}")
    (data / "labels.csv").unlink()
    (data / "sizes.csv").write_text(text)

    assert set(read_catalogue(data).labels) == {"cat", "dog"}


def test_python_gives_them_as_an_array_a_frame_or_records():
    rng = np.random.default_rng(0)
    images, frame = [texture(rng) for _ in A], pandas.DataFrame({"a": A, "b": range(10, 16)})
    records = ({"image": image, "a": a, "b": 10} for image, a in zip(images, A, strict=True))

    assert read_catalogue((images, frame.to_numpy())).labels[0] == "0=3; 1=10"
    assert read_catalogue((images, frame)).labels[0] == "a=3; b=10"
    assert read_catalogue(records).labels[0] == "a=3; b=10"
    assert read_catalogue((images, np.eye(6))).labels[0] == "0"
    assert read_catalogue((images, frame.to_numpy().tolist())).notation.kind == "tags"


def test_rows_that_disagree_on_an_image_are_no_list_of_tags(tmp_path):
    data = table(tmp_path, "ab", A, A[::-1])
    with (data / "labels.csv").open("a") as stream:
        stream.write("images/000.png,9,3\n")

    assert read_catalogue(data).labels[:2] == ["a=3; b=9", "a=9; b=3"]


def test_each_column_has_its_own_notation_and_calibration(trained):
    run = trained[1]
    count, mass, price = (run.evidence["columns"][name] for name in NAMES)

    assert run.evidence["task"] == "regression"
    assert (mass["values"]["unit"], mass["values"]["decimals"]) == ("g", ",")
    assert count["calibration"]["rounds"]
    assert price["calibration"]["scale"]["shift"] is not None
    assert {row.reason for row in run.images if row.part == "excluded"} == {
        "in the column 'price', the cell is empty",
        "in the column 'count', 'n/a' is not a number",
    }


def test_images_csv_rebuilds_every_metric(trained):
    run = trained[1]
    rows = pandas.read_csv(run.folder / "images.csv").dropna(subset="predicted")
    rows = rows if run.record.nested else rows[rows.part == "test"]
    truth = rows.label.str.extractall(r"=([^;]+)")[0].astype(float).unstack().to_numpy()
    metrics, shares = run.record.headline.metrics, []

    for name, own in zip(NAMES, truth.T, strict=True):
        value, low, high = (rows[f"{key}_{name}"] for key in ("value", "low", "high"))
        error = mean_absolute_error(own, value)
        shares.append(error / np.abs(own - np.median(own)).mean())
        assert metrics[f"mean_absolute_error_{name}"].value == pytest.approx(error)
        assert metrics[f"r2_{name}"].value == pytest.approx(r2_score(own, value))
        assert metrics[f"coverage_{name}"].value == pytest.approx(
            ((low <= own) & (own <= high)).mean()
        )
    assert metrics["relative_absolute_error"].value == pytest.approx(np.mean(shares))
    assert metrics["mean_absolute_error_mass, dry"].high > 1  # no share, so it is not cut off
    assert "mean_absolute_error" not in metrics  # grams and counts have no mean


def test_a_column_is_learned_as_well_as_in_a_run_of_its_own(trained, tmp_path):
    data, run = trained
    options = {"models": "pixels", "split_like": run.folder, "test": False}

    alone = pixelproof.train(data, tmp_path / "alone", label_column="mass, dry", **options)

    own = alone.record.model.validation.metrics["mean_absolute_error"].value
    assert run.record.model.validation.metrics["mean_absolute_error_mass, dry"].value < 1.15 * own
    with pytest.raises(InputError, match="Compare runs of one task"):
        pixelproof.compare(run, alone)
    with pytest.raises(InputError, match="several numbers, and one label is needed"):
        pixelproof.evaluate(alone, data)


def test_predict_serve_and_the_exported_script_agree(trained, cli, tmp_path):
    data, run = trained
    paths = sorted(data.glob("images/*"))[:3]
    done = cli("predict", run.folder, *paths, "--format", "json", "--heatmaps", tmp_path / "maps")
    expected = json.loads(done.stdout)
    service = TestClient(create_app(run), base_url="http://127.0.0.1:8000")
    exported = pixelproof.export(run, tmp_path / "out")
    command = [sys.executable, exported.folder / "predict.py", *paths]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout

    assert list(expected[0]) == ["path", *FIELDS, "known"]
    files = [("file", (str(path), path.read_bytes())) for path in paths]
    assert service.post("/predict", files=files).json() == expected
    assert len(list((tmp_path / "maps").rglob("*.png"))) == 9
    assert exported.agreeing == exported.checked > 0
    for row, answer in zip(csv.DictReader(io.StringIO(printed)), expected, strict=True):
        assert [float(row[n]) for n in FIELDS] == pytest.approx([answer[n] for n in FIELDS], 1e-4)


def test_evaluate_and_audit_give_each_column(trained, cli, tmp_path):
    rows = [(pixels, *cells[::-1]) for pixels, *cells in panels(np.random.default_rng(1), 60)]
    new = write_table(tmp_path / "new", rows, ("path", *NAMES[::-1]))

    found = pixelproof.evaluate(trained[1], new, report=tmp_path / "report.html")

    assert found["interval_held"]
    assert all(found[f"r2_{name}"] > 0.7 and found[f"coverage_{name}"] > 0.75 for name in NAMES)
    assert "The errors of 'mass, dry'" in (tmp_path / "report.html").read_text()
    assert "relative absolute error alone" in cli("audit", new).stdout


def test_a_correction_gives_every_column(trained, tmp_path):
    data, run = trained
    file = tmp_path / "corrections.csv"
    file.write_text("path,action,label\nimages/000.png,relabel,3; 5100 g; price=2.5\n")
    options = {"models": "pixels", "corrections": file, "split_like": run.folder, "test": False}

    again = pixelproof.train(data, tmp_path / "again", **options)

    assert again.images[0].label == "count=3; mass, dry=5100; price=2.5"
    assert pixelproof.compare(run, again)["metric"] == "relative_absolute_error"
    file.write_text("path,action,label\nimages/000.png,relabel,3\n")
    with pytest.raises(InputError, match="not a number for each column"):
        pixelproof.train(data, tmp_path / "wrong", **options)


def test_score_gives_the_runs_figures_through_the_table_of_split(trained, cli, tmp_path):
    data, run = trained
    paths = [data / row.path for row in run.images if row.part == "test"]
    answers, file = tmp_path / "answers.csv", tmp_path / "split.csv"
    answers.write_text(cli("predict", run.folder, *paths, "--format", "csv").stdout)
    frame = pixelproof.split(data, file)

    for number, given in enumerate([data, file, frame]):
        found = pixelproof.score(given, answers, tmp_path / str(number))
        for key, value in run.evidence["models"][run.record.chosen]["test"].items():
            assert found[key] == pytest.approx(value, abs=1e-3), key
    assert load_scored(tmp_path / "1").task.choices == list(NAMES)
    with pytest.raises(InputError, match="differs from the columns"):
        read_catalogue(frame.assign(price=1))


def test_score_takes_values_alone_but_no_copy_of_the_truth(trained, cli, tmp_path):
    frame = pixelproof.split(trained[0])
    rows = frame[frame.part == "test"]
    answers = rows.assign(**{f"predicted_{name}": rows[name] + 2 for name in NAMES})

    found = pixelproof.score(frame, answers, tmp_path / "out")

    assert found["mean_absolute_error"] == pytest.approx(2)
    assert "coverage_price" not in found
    with pytest.raises(InputError, match="a column 'value_count'"):
        pixelproof.score(frame, rows)
