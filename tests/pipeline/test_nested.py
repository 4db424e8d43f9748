import numpy as np
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import cross_val_predict

from pixelproof.pipeline.nested import widened
from pixelproof.stats.estimates import Estimate, proportion
from pixelproof.stats.scores import Metric, Score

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


def test_a_share_stays_within_its_scale_and_an_error_may_pass_one():
    score = Score(9, 9, {"accuracy": Estimate(0.5, (0.05, 0.95))})
    error = Metric(key="accuracy", name="error", meaning="", is_share=False)

    assert ACCURACY.of(widened(score, ACCURACY)).interval == (0, 1)
    assert error.of(widened(score, error)).high > 1
