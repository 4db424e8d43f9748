import numpy as np
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import cross_val_predict

from pixelproof.pipeline.nested import widened
from pixelproof.stats.estimates import Estimate
from pixelproof.stats.sampling import proportion
from pixelproof.stats.scores import Metric, Score
from pixelproof.tasks.regression.metrics import MEAN_ABSOLUTE_ERROR

ACCURACY = Metric(key="accuracy", name="accuracy", meaning="")


def test_the_widened_interval_covers_chance_where_the_plain_one_does_not():
    rng, labels, covered = np.random.default_rng(0), np.arange(60) % 2, []
    for _ in range(200):
        answers = cross_val_predict(RidgeClassifier(20), rng.normal(size=(60, 20)), labels)
        plain = Score(60, 60, {"accuracy": proportion(answers == labels, np.arange(60))})
        both = map(ACCURACY.of, (plain, widened(plain, ACCURACY)))
        covered.append([each.low <= 0.5 <= each.high for each in both])

    plain, wide = np.mean(covered, axis=0)
    assert plain < 0.92 <= wide


def test_a_share_stays_within_its_scale_an_error_may_pass_one_and_r2_may_pass_zero():
    keys = "coverage", "mean_absolute_error", "r2"
    score = Score(9, 9, dict.fromkeys(keys, Estimate(0.5, (0.05, 0.95))))

    coverage, error, r2 = widened(score, MEAN_ABSOLUTE_ERROR).metrics.values()

    assert coverage.interval == (0, 1)
    assert error.low == 0 < 1 < error.high
    assert r2.low < 0 < r2.high == 1
