"""What a run says must follow from the images of its headline, and agree with its own tables."""

import os
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from drawings import jittered, marked, save, texture, write_classes
from task_sets import gauge, part, write_table

import pixelproof
from pixelproof.errors import SkippedStep
from pixelproof.options import Options
from pixelproof.pipeline.evaluate import run_evaluation
from pixelproof.stats.estimates import Estimate
from pixelproof.stats.scores import Score


def text_of(page):
    return " ".join(re.sub(r"<[^>]+>", " ", page).split())


def faint(rng, label, strength):
    pixels = texture(rng).astype(float)
    pixels[8:16, 8:16] += strength * label
    return pixels.clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("strength", [0, 40, 60, 120])
def test_the_verdict_on_dummy_is_that_of_the_table_and_of_the_headline(strength, train):
    rng, labels = np.random.default_rng(strength), np.arange(60) % 3 > 0
    run = train(([faint(rng, each, strength) for each in labels], labels.astype(str)))

    dummy, headline = run.record.models["dummy"], run.record.headline
    lead = dummy.chosen_ahead_by.nested
    row = text_of(run.report.read_text().partition("always the commonest")[2].partition("</tr>")[0])
    assert dummy.nested.images == headline.images == 60
    assert lead.difference == pytest.approx(run.record.metric.lead(headline, dummy.nested))
    assert (
        ("beats the baseline" in run.conclusion) == (lead.verdict == "better") == ("worse" in row)
    )
    assert ("beats the baseline" in run.conclusion) == (strength == 120) or strength in (40, 60)


def test_defects_alone_cannot_show_that_a_detector_beats_dummy(tmp_path, train):
    rng = np.random.default_rng(0)
    for number in range(40):
        save(part(rng)[0], tmp_path / f"train/good/{number}.png")
        save(part(rng)[0], tmp_path / f"test/defect/{number}.png")  # no different

    run = train(tmp_path, false_alarms=0.5)

    assert run.record.headline.metrics["sensitivity"].value > 0.2
    assert "beats" not in run.conclusion
    assert "no good images" in run.conclusion


@pytest.mark.parametrize(
    ("value", "interval", "held"),
    [(0.7, (0.4, 0.95), True), (1.0, (0.6, 1.0), True), (0.6, (0.5, 0.7), False)],
)
def test_an_interval_fails_only_where_the_new_one_lies_apart(value, interval, held, marks_run):
    rng = np.random.default_rng(9)
    found = run_evaluation(marks_run, ([marked(rng, 0)] * 1, ["2"]), Options(), None)

    def score(*figures):
        return Score(50, 50, {"balanced_accuracy": Estimate(*figures)}, errors=5)

    said = replace(found, score=score(value, interval), earlier=score(0.85, (0.8, 0.9))).to_json()

    assert said["interval_held"] is held
    assert ("is clearly worse" in said["conclusion"]) is not held


def test_the_advice_counts_the_suspects_that_the_page_shows(tmp_path, train):
    rng, places = np.random.default_rng(0), np.arange(120) % 2
    pictures = [faint(rng, place, 70) for place in places]
    places[:8] = 1 - places[:8]
    run = train((pictures, places.astype(str)))

    (advice,) = (each.advice for each in run.findings if each.key == "suspects")
    count = len(run.record.suspects)
    assert advice.action == f"Check {count} suspect labels"
    assert f"<h3>{count} suspect labels</h3>" in run.report.read_text()
    assert count < run.record.model.validation.errors
    ratios = [each.strength.removeprefix("over ").split()[0] for each in run.record.suspects]
    assert min(float(each.replace(",", "")) for each in ratios) >= 2


def test_balanced_accuracy_is_not_called_a_share_of_all_images(marks_run):
    assert "were named correctly" not in marks_run.report.read_text()
    assert "averaged over the classes" in marks_run.report.read_text()


def test_uses_of_the_test_are_counted_for_each_target(tmp_path, train):
    rng = np.random.default_rng(0)
    rows = [
        (marked(rng, n % 2), n % 2, int(n % 2 or n == 0), "train" if n < 30 else "test")
        for n in range(40)
    ]
    data = write_table(tmp_path, rows, ("path", "worn", "bent", "split"))

    runs = [train(data, label_column=column) for column in ("worn", "bent", "worn")]

    assert [run.record.looks.times for run in runs] == [1, 1, 2]


def test_large_values_that_lie_close_together_keep_their_digits(tmp_path, train, cli):
    rng, shares = np.random.default_rng(0), np.linspace(0, 1, 80)
    rows = [(gauge(rng, share), f"{1_700_000_000 + 100 * share:.2f}") for share in shares]
    data = write_table(tmp_path / "data", rows)

    run = train(data)

    printed = cli("predict", run.folder, data / "images", "--format", "csv").stdout
    value, low, high = np.array([row.split(",")[1:4] for row in printed.split()[1:]], float).T
    assert np.abs(value - 1_700_000_000 - 100 * shares).mean() < 5
    assert (high - low).min() > 0
    assert run.record.metric.of(run.record.headline).value < 5
    assert "True value, less 1,700,000,0" in run.report.read_text()


@pytest.mark.parametrize("row", [3, 70])
def test_a_value_far_from_the_others_is_named_before_the_score(row, tmp_path, train):
    rng, shares = np.random.default_rng(0), np.random.default_rng(1).random(80)
    cells = ["99999" if at == row else f"{10 * share:.2f}" for at, share in enumerate(shares)]
    parts = ["train"] * 60 + ["test"] * 20
    rows = [(gauge(rng, s), *more) for s, *more in zip(shares, cells, parts, strict=True)]

    run = train(write_table(tmp_path, rows, ("path", "length", "split")))

    actions = [each.advice.action for each in run.findings if each.advice]
    assert f"99,999 ({row:03}.png)" in run.findings[0].statement
    assert actions[0].startswith("Check 99,999")
    assert not any("more images" in each for each in actions)


def test_a_model_outlives_a_nested_fold_that_fails(tmp_path, train, monkeypatch):
    monkeypatch.setattr("pixelproof.pipeline.nested.select_model", lambda *given: 1 / 0)
    with pytest.warns(SkippedStep, match="nested"):
        run = train(write_classes(tmp_path, {"a": 15, "b": 15}))
    assert run.record.nested is None
    assert run.record.headline.images == 6


def test_a_detector_is_kept_where_few_groups_are_good(train):
    rng = np.random.default_rng(0)
    good = [jittered(rng, each) for each in [texture(rng) for _ in range(3)] for _ in range(6)]
    defects = [part(rng, "speckle")[0] for _ in range(10)]
    groups = [*np.arange(3).repeat(6), *range(3, 13)]

    run = train((good + defects, ["good"] * 18 + ["bad"] * 10), good="good", groups=groups)

    assert run.predict(defects[0])[0].label == "anomaly"


def test_a_run_is_kept_under_an_ascii_locale(tmp_path):
    write_classes(tmp_path / "data", {"größe": 12, "細胞": 12})
    environment = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    script = "from pixelproof.cli.app import main; main()"
    arguments = ["train", "data", "--models", "pixels", "--out", "run"]

    command = [sys.executable, "-c", script, *arguments]
    subprocess.run(command, cwd=tmp_path, env=os.environ | environment, check=True)

    run = pixelproof.load(tmp_path / "run")
    assert [os.fsencode(name).decode() for name in run.classes] == ["größe", "細胞"]
    assert len(run.images) == 24


def test_a_detector_finds_the_images_of_a_flat_folder_again(tmp_path, train):
    data = write_classes(tmp_path, {"flat": 20}) / "flat"
    assert len(train(data, task="anomaly").sources()) == 20


def test_a_runtime_that_cannot_start_is_not_called_a_damaged_model(marks_run, monkeypatch):
    def broken():
        raise pixelproof.InputError("ONNX Runtime cannot start")

    monkeypatch.setattr("pixelproof.run.saved.onnx_runtime", broken)
    with pytest.raises(pixelproof.InputError, match="cannot start"):
        pixelproof.load(marks_run.folder).predict(texture(np.random.default_rng(0)))
