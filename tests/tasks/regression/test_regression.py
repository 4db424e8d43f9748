import numpy as np
import pytest
from sklearn.metrics import mean_absolute_error, r2_score
from task_sets import gauge, readings, write_table

import pixelproof
from pixelproof.data import Notation
from pixelproof.models.base import TrainingSet
from pixelproof.models.blending import HeldOutLoss
from pixelproof.options import Options
from pixelproof.tasks import learning_for
from pixelproof.tasks.regression.task import Regression
from pixelproof.tasks.table import ScoredTable


def task_of(labels):
    return Regression.from_labels(labels, Options(), Notation("number"))


def test_the_metrics_are_those_of_scikit_learn():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=80)
    value = truth + rng.normal(0.2, 0.5, 80)
    decoded = {"value": value, "low": value - 1, "high": value + 1}
    predicted = ScoredTable(truth=truth, groups=np.arange(80) // 2, answers=decoded)

    metrics = task_of(truth).score(predicted, in_full=True).metrics

    assert metrics["mean_absolute_error"].value == pytest.approx(mean_absolute_error(truth, value))
    assert metrics["r2"].value == pytest.approx(r2_score(truth, value))
    assert metrics["coverage"].value == np.mean(abs(truth - value) <= 1)


@pytest.mark.parametrize(
    ("values", "shifts"),
    [
        ([1, 2, 3, 4, 5], [None]),
        ([7, 7, 7], [None]),
        ([1, 2, 3, 4, 50], [None, 3, 0]),
        ([0, 0, 0, 0, 0.01, 6, 90], [None, 6]),  # one tiny value does not set the shift
        ([-5, -4, -3, -2, 40], [None, 7.5]),
    ],
)
def test_a_long_tail_is_drawn_in_whatever_the_least_value(values, shifts):
    scales = task_of(values).values.scales

    assert [scale.shift for scale in scales] == shifts
    for scale in scales:
        restored = scale.restore(scale.standardise(np.array(values, float)))
        np.testing.assert_allclose(restored, values, atol=1e-9)


def test_a_blend_prefers_the_closer_model_however_small_both_errors_are():
    rng, rows = np.random.default_rng(0), np.arange(50)
    values = np.linspace(-1, 1, 50)
    learning = learning_for(task_of(values))
    examples = TrainingSet(
        images=None,
        targets=values,
        strata=rows,
        groups=rows,
        folds=rows,
        objective=learning,
        seed=0,
    )
    truth = learning.residuals(values, examples.offset)
    members = np.stack([truth + rng.normal(0, noise, truth.shape) for noise in (0.05, 0.2)])

    shares, _ = HeldOutLoss(examples, rows >= 0).weights(members.astype(np.float32))

    assert shares[0] / shares.sum() > 0.85  # weights by inverse variance would give it 0.94


def test_skewed_values_are_learned_as_logarithms_and_their_intervals_hold(tmp_path):
    rng = np.random.default_rng(0)
    shares = rng.random(700)
    pictures, prices = [gauge(rng, s) for s in shares], np.exp(7 * shares + rng.normal(0, 0.3, 700))

    run = pixelproof.train((pictures[:300], prices[:300]), tmp_path / "run", models="pixels")

    low, high = np.array([(each.low, each.high) for each in run.predict(pictures[300:])]).T
    assert "learned their logarithm" in run.conclusion
    assert 0.85 <= np.mean((low <= prices[300:]) & (prices[300:] <= high)) <= 0.95
    assert low.min() > 0


def test_an_untidy_table_trains_and_its_slip_is_the_first_suspect(tmp_path):
    rng = np.random.default_rng(0)
    shares = rng.random(90)
    cells = [f"{10 * share:.2f}".replace(".", ",") for share in shares]
    cells[:2] = "n/a", "5120"
    splits = ["train"] * 70 + ["test"] * 20
    rows = [(gauge(rng, s), *more) for s, *more in zip(shares, cells, splits, strict=True)]
    data = write_table(tmp_path / "data", rows, ("path", "length", "split"), ";")

    run = pixelproof.train(data, tmp_path / "run", models="pixels")

    assert run.evidence["split"]["set_aside"] == {"'n/a' is not a number": 1}
    assert run.evidence["suspects"][0]["path"] == "images/001.png"
    assert run.record.metric.of(run.record.model.test).value < 0.6


def test_a_value_is_corrected_in_the_report_and_then_learned(browser, tmp_path):
    data = readings(tmp_path / "data", np.random.default_rng(0), 60)
    table = data / "labels.csv"
    row = pixelproof.train(data, tmp_path / "first", models="pixels").training_images[0]
    table.write_text(table.read_text().replace(f"{row.path},{row.label}", f"{row.path},99"))
    run = pixelproof.train(data, tmp_path / "run", models="pixels", split_like=tmp_path / "first")

    with browser.new_page() as page:
        page.goto(run.report.as_uri())
        card = page.locator(".decide").first
        card.get_by_text("Relabel").click()
        card.locator("input").fill("-0,5")
        with page.expect_download() as download:
            page.click("#download")
        download.value.save_as(corrections := tmp_path / "corrections.csv")
    again = pixelproof.train(data, tmp_path / "again", models="pixels", corrections=corrections)

    assert [each.label for each in again.images if each.path == row.path] == ["-0.5"]
