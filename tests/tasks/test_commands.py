"""Every task, through every command."""

import csv
import io
import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from fastapi.testclient import TestClient
from task_sets import OPTIONS, WRITERS

import pixelproof
from pixelproof.data import read_catalogue
from pixelproof.serving.service import create_app
from pixelproof.tasks import TASKS

COLUMNS = {
    "classification": ["label", "probability", "known"],
    "multilabel": ["labels", "known", "p_pine tree", "p_sea", "p_sun"],
    "regression": ["value", "low", "high", "known"],
    "anomaly": ["label", "score"],
    "segmentation": [
        *(f"{kind}_{name}" for kind in ("area", "count") for name in "012"),
        *(f"area_{name}_um2" for name in "012"),
        "known",
    ],
    "detection": ["count", "count_blue", "count_red", "known", "objects"],
}
METRICS = {
    "classification": ["balanced_accuracy", "auroc"],
    "multilabel": ["mean_average_precision"],
    "regression": ["mean_absolute_error", "r2"],
    "anomaly": ["auroc"],
    "segmentation": ["mean_iou", "mean_dice", "area_error"],
    "detection": ["map50", "map50_95", "count_error"],
}

pytestmark = pytest.mark.parametrize("task", TASKS)


def some_images(data):
    return sorted(
        path for path in data.rglob("*.png") if "mask" not in path.name + path.parent.name
    )[::6]


def test_the_task_is_inferred_named_and_learned(task, trained):
    evidence = trained(task)[1].evidence
    score = evidence["models"][evidence["chosen"]]["test"]

    assert evidence["task"] == task
    assert f"The task is {task}" in evidence["data"]["description"]
    assert "beats the baseline" in evidence["conclusion"]
    for key in METRICS[task]:
        low, high = score[f"{key}_interval"]
        assert low <= score[key] <= high


def test_serve_and_the_exported_script_give_the_answers_of_predict(task, trained, cli, tmp_path):
    data, run = trained(task)
    paths = some_images(data)
    expected = json.loads(cli("predict", run.folder, *paths, "--format", "json").stdout)
    service = TestClient(create_app(run), base_url="http://127.0.0.1:8000")
    files = [("file", (str(path), path.read_bytes())) for path in paths]

    assert list(expected[0]) == ["path", *COLUMNS[task]]
    assert service.post("/predict", files=files).json() == expected
    assert service.get("/model").json()["task"] == task

    exported = pixelproof.export(run, tmp_path / "out")
    command = [sys.executable, exported.folder / "predict.py", *paths]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert exported.agreeing == exported.checked > 0
    for row, answer in zip(csv.DictReader(io.StringIO(printed)), expected, strict=True):
        answer.pop("objects", None)
        assert list(row) == list(answer)
        for name, value in answer.items():
            if isinstance(value, float):
                assert float(row[name]) == pytest.approx(value, abs=1e-4)
            else:
                assert row[name] == (json.dumps(value) if isinstance(value, bool) else str(value))


def test_every_answer_has_a_heat_map_or_an_overlay(task, trained, cli, tmp_path):
    data, run = trained(task)
    paths = some_images(data)

    done = cli("predict", run.folder, *paths, "--heatmaps", tmp_path)

    suffix = "overlay" if run.record.task.notation.legend else "heatmap"
    names = [each.name for each in tmp_path.rglob(f"*.{suffix}.png")]
    assert done.returncode == 0
    assert all(any(name.startswith(path.name) for name in names) for path in paths)


def test_evaluate_scores_new_images(task, trained, cli, tmp_path):
    run, new = trained(task)[1], WRITERS[task](tmp_path / "new", np.random.default_rng(1))

    found = pixelproof.evaluate(run, new, report=tmp_path / "report.html")

    metric = run.record.metric
    earlier = metric.of(run.record.headline)
    assert earlier.low * 0.9 <= found[metric.key] <= earlier.high * 1.1
    assert metric.name in (tmp_path / "report.html").read_text()
    assert f"{metric.title}: " in cli("evaluate", run.folder, new).stdout


def test_audit_counts_what_the_task_tells_apart(task, trained, cli, tmp_path):
    data = trained(task)[0]

    done = cli("audit", data, "--report", tmp_path / "audit.html")

    assert (done.returncode, f"The task is {task}" in " ".join(done.stderr.split())) == (0, True)
    assert done.stdout.split()[0] == TASKS[task].subset_noun
    assert pixelproof.audit(data)["task"] == task


def test_compare_pairs_two_runs_on_their_shared_images(task, trained, cli, tmp_path):
    data, run = trained(task)
    other = pixelproof.train(data, tmp_path / "other", **OPTIONS[task], seed=1, stress=True)

    (pair,) = pixelproof.compare(run, other, test=True)["pairs"]

    low, high = pair["lead"]["interval"]
    assert pair["images"] == run.record.split.test_images
    assert low < 0 < high
    assert cli("compare", run.folder, other.folder).returncode == 0


def test_test_labels_reach_no_choice(task, trained, tmp_path, monkeypatch):
    data, run = trained(task)
    entries = {entry.path: entry for entry in read_catalogue(data).entries}
    rows = [row for row in run.images if row.part != "excluded"]
    tested = [row.path for row in rows if row.part == "test"]
    models = []
    for name, shift in (("right", 0), ("wrong", 1 + len(tested) // 3)):
        donors = dict(zip(tested, np.roll(tested, shift).tolist(), strict=True))
        catalogue = replace(
            read_catalogue(data),
            entries=tuple(
                replace(
                    entries[e.path],
                    part=e.part,
                    annotation=entries[donors.get(e.path, e.path)].annotation,
                )
                for e in rows
            ),
        )
        if shift and task == "regression":  # a value that would turn the scale to logarithms
            *others, last = sorted(catalogue.entries, key=lambda entry: entry.part == "test")
            catalogue = replace(catalogue, entries=(*others, replace(last, annotation=1e6)))
        found = type(run.record.task), catalogue
        monkeypatch.setattr(
            "pixelproof.pipeline.dataset.read_for_task", lambda *given, found=found: found
        )
        models.append(pixelproof.train(data, tmp_path / name, **OPTIONS[task]))

    right, wrong = models
    assert run.record.metric.lead(right.record.headline, wrong.record.headline) > 0
    assert right.file("model.onnx").read_bytes() == wrong.file("model.onnx").read_bytes()
