"""What a paper needs: the usual metrics, and charts and tables to take out."""

import csv
import io
from xml.etree import ElementTree

import numpy as np
import pytest
from drawings import marked
from report.conftest import FORMULA
from sklearn import metrics

import pixelproof
from pixelproof.data import read_csv
from pixelproof.stats.ranking import Ranking
from pixelproof.tasks.page import ranking_charts


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize(("part", "key"), [("train", "validation"), ("test", "test")])
def test_the_metrics_are_scikit_learns_from_the_table_alone(count, part, key, tmp_path):
    rng, places = np.random.default_rng(0), np.arange(150) % count
    images = [marked(rng, place if rng.random() < 0.7 else 3) for place in places]
    # With a test, so small a set would store its nested answers in place of validation's.
    run = pixelproof.train((images, places), tmp_path / "run", models="pixels", test=part == "test")
    rows = [row for row in read_csv(run.folder / "images.csv") if row["part"] == part]
    labels, answers = ([row[column] for row in rows] for column in ("label", "predicted"))

    expected = []
    for record in run.evidence["per_class"]:
        name = record["name"]
        positive, flagged = np.equal(labels, name), np.equal(answers, name)
        scores = [float(row[f"p_{name}"]) for row in rows]
        expected.append(
            {
                "auroc": metrics.roc_auc_score(positive, scores),
                "average_precision": metrics.average_precision_score(positive, scores),
                "sensitivity": metrics.recall_score(positive, flagged),
                "specificity": metrics.recall_score(~positive, ~flagged),
                "f1": metrics.f1_score(positive, flagged),
            }
        )
        assert {k: record[key]["score"][k] for k in expected[-1]} == pytest.approx(expected[-1])
    overall = run.evidence["models"]["pixels"][key]
    for name in expected[0]:
        low, high = overall[f"{name}_interval"]
        assert low < overall[name] == pytest.approx(np.mean([each[name] for each in expected]))
        assert overall[name] < high


def saved(page, button):
    with page.expect_download() as started:
        button.click()
    return started.value.path().read_text(encoding="utf-8-sig")


def test_each_chart_saves_with_its_title_and_legend_and_each_table_as_text(run, visit):
    page = visit(run.report)
    assert page.get_by_text("Save as SVG").count() == page.locator(".chart").count() == 5
    assert page.get_by_text("Save as CSV").count() == page.locator("table").count()

    chart = ElementTree.fromstring(
        saved(page, page.locator("#metrics").get_by_text("Save as SVG").first)
    )
    words = {each.text for each in chart.iter() if each.tag.endswith("text")}
    assert {"ROC curves", "Sensitivity", "plain", FORMULA} <= words
    assert len({each.get("stroke") for each in chart.iter() if each.tag.endswith("polyline")}) == 3

    table = saved(page, page.locator("#metrics").get_by_text("Save as CSV"))
    mean, *classes = csv.DictReader(io.StringIO(table))
    score = run.evidence["models"]["pixels"]["test"]
    assert mean["AUROC"] == f"{score['auroc']:.3f}"
    assert mean["F1: 95% interval"] == "{:.3f} to {:.3f}".format(*score["f1_interval"])
    assert f"'{FORMULA}" in [row["Class"] for row in classes]


def test_nothing_is_cut_on_a_phone(run, visit):
    page = visit(run.report, viewport={"width": 360, "height": 700})
    cut = "all => all.filter(box => box.scrollWidth > box.clientWidth + 1).length"
    assert page.eval_on_selector_all(".scroll:not(:has(.matrix))", cut) == 0


def test_a_print_says_how_many_suspects_it_leaves_out(visit, tmp_path):
    rng = np.random.default_rng(0)
    labels = ["ab"[(number + (number < 30)) % 2] for number in range(160)]  # 30 are wrong
    data = [marked(rng, number % 2) for number in range(160)], labels
    run = pixelproof.train(data, tmp_path / "run", models="pixels")
    page = visit(run.report)
    note = f"The first 12 of {len(run.evidence['suspects'])} are shown"

    assert note not in page.inner_text("#labels")
    page.emulate_media(media="print")
    assert note in page.inner_text("#labels")
    assert "times as likely as its label" in page.inner_text(".decide")


def test_a_trained_network_has_heat_maps_and_a_learning_curve(tmp_path):
    rng = np.random.default_rng(0)
    data = [marked(rng, 0) for _ in range(80)], ["a", "b"] * 40
    run = pixelproof.train(data, tmp_path / "run", models="mlp", epochs=10)
    assert len(run.evidence["learning_curve"]) >= 3
    assert "From hiding each square in turn" in run.report.read_text()


@pytest.mark.parametrize("positives", [1, 3, 20, 1000])
def test_the_area_under_a_thinned_curve_is_its_metric(positives):
    positive = np.arange(3000) < positives
    scores = np.random.default_rng(0).normal(3 * positive)
    charts = ranking_charts({"a": Ranking(positive, scores)}).values()
    oracles = (metrics.roc_auc_score, metrics.average_precision_score)
    for chart, oracle in zip(charts, oracles, strict=True):
        xs, ys = np.transpose([(each.x, each.y) for each in chart.lines["a"]])
        assert len(xs) <= 300
        assert np.trapezoid(ys, xs) == pytest.approx(oracle(positive, scores), abs=0.002)
