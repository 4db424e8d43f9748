"""A paper's figures come from the images of the headline, and a threshold moves after training."""

import csv
import io
import json
import re
import subprocess
import sys

import numpy as np
import pytest
from drawings import save, texture, write_classes
from fastapi.testclient import TestClient
from sklearn.metrics import balanced_accuracy_score, recall_score, roc_auc_score
from task_sets import WRITERS

import pixelproof
from pixelproof.serving.service import create_app
from pixelproof.stats.wording import percent


@pytest.fixture(scope="module")
def moles(tmp_path_factory):
    """A small set of three classes, of which one faintly differs, set against the rest."""
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("moles")
    for number in range(90):
        pixels = texture(rng).astype(int)
        pixels[8:16, 8:16] += 60 * (number % 3 == 0)
        name = ("melanoma", "naevus", "wart")[number % 3]
        save(pixels.clip(0, 255).astype(np.uint8), folder / f"data/{name}/{number}.png")
    options = {"models": "pixels", "positive": "melanoma", "catch": "melanoma=0.8"}
    return pixelproof.train(folder / "data", folder / "run", **options)


def test_images_csv_rebuilds_a_nested_headline_for_the_positive_class(moles):
    rows = list(csv.DictReader((moles.folder / "images.csv").open()))
    truth, given = ([row[key] == "melanoma" for row in rows] for key in ("label", "predicted"))
    nested = moles.evidence["nested"]

    assert (moles.classes, nested["images"]) == (["melanoma", "not melanoma"], 90)
    assert 0.6 < nested["balanced_accuracy"] < 1
    assert nested["balanced_accuracy"] == pytest.approx(balanced_accuracy_score(truth, given))
    assert nested["sensitivity"] == pytest.approx(recall_score(truth, given))
    assert nested["specificity"] == pytest.approx(recall_score(truth, given, pos_label=False))
    chances = [float(row["p_melanoma"]) for row in rows]
    assert nested["auroc"] == pytest.approx(roc_auc_score(truth, chances))
    caught = sum(row["flagged"] == "true" and row["label"] == "melanoma" for row in rows)
    assert f"catches {caught} of 30" in moles.conclusion


def test_the_page_and_the_methods_give_one_sensitivity(moles):
    sensitivity = moles.record.headline.metrics["sensitivity"]
    page, methods = moles.report.read_text(), pixelproof.methods(moles)
    metrics = page.partition('id="metrics"')[2].partition("</table>")[0]
    classes = page.partition('id="classes"')[2].partition("</table>")[0]

    figure = f"{sensitivity.value:.3f}<small>{sensitivity.low:.3f} to {sensitivity.high:.3f}"
    assert figure in metrics
    assert set(re.findall(r"(\d+) of 30<", classes)) == {f"{30 * sensitivity.value:.0f}"}
    assert f"For 'melanoma': sensitivity {percent(sensitivity.value)}" in moles.conclusion
    assert f"Its sensitivity was {sensitivity.value:.3f}" in methods
    assert "A threshold of" in methods
    assert "<code>--threshold melanoma=T</code>" in page


@pytest.mark.parametrize(
    ("task", "threshold", "column", "is_flagged"),
    [
        ("classification", "left=0.99999999", "flagged", lambda row: False),
        ("multilabel", "sea=1e-9", "labels", lambda row: True),
        ("anomaly", "0.7", "label", lambda row: row["score"] > 0.7),
    ],
)
def test_a_threshold_moves_alike_in_predict_serve_and_export(
    task, threshold, column, is_flagged, tmp_path, train, cli
):
    data = WRITERS[task](tmp_path / "data", np.random.default_rng(0))
    run, paths = train(data), sorted(data.rglob("*[0-9].png"))[::5]
    before, after = (
        json.loads(cli("predict", run.folder, *paths, "--format", "json", *more).stdout)
        for more in ([], ["--threshold", threshold])
    )
    service = TestClient(create_app(run.with_threshold(threshold)), base_url="http://localhost")
    files = [("file", (str(path), path.read_bytes())) for path in paths]
    exported = pixelproof.export(run, tmp_path / "out", threshold=threshold)
    command = [sys.executable, exported.folder / "predict.py", *paths]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout

    flags = [row[column] in (True, "anomaly") or "sea" in str(row[column]) for row in after]
    assert flags == [is_flagged(row) for row in after]
    assert after != before
    assert service.post("/predict", files=files).json() == after
    assert [row[column] for row in csv.DictReader(io.StringIO(printed))] == [
        {True: "true", False: "false"}.get(row[column], str(row[column])) for row in after
    ]
    assert exported.agreeing == exported.checked
    assert "What would another threshold do?" in run.report.read_text()


def test_a_bare_threshold_on_two_classes_names_both_readings(tmp_path, train):
    run = train(write_classes(tmp_path, {"a": 10, "b": 10}))
    with pytest.raises(pixelproof.InputError, match=r"a=0\.3, or b=0\.3"):
        run.with_threshold(0.3)
