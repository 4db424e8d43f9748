import numpy as np
import pytest
import scipy.special

from pixelproof.tasks.classification.calibration import (
    calibration_error,
    fit_temperature,
    softmax,
)


def test_the_temperature_undoes_overconfidence():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (6000, 3))
    labels = np.argmax(logits + rng.gumbel(size=logits.shape), axis=1)

    assert fit_temperature(4 * logits, labels, 6000) == pytest.approx(4, rel=0.07)
    np.testing.assert_allclose(softmax(logits), scipy.special.softmax(logits, axis=1))


def test_a_few_right_answers_do_not_make_certainty():
    logits, labels = np.array([[3.0, -3], [-3, 3]] * 4), np.array([0, 1] * 4)
    confidence = softmax(logits / fit_temperature(logits, labels, 8)).max()
    assert confidence == pytest.approx(0.9, abs=0.005)


def test_calibration_error_weighs_bins_by_their_images():
    confidence = np.array([0.95] * 8 + [0.55] * 2)
    right = np.array([True] * 6 + [False] * 2 + [True] * 2)
    assert calibration_error(confidence, right) == pytest.approx(0.8 * 0.2 + 0.2 * 0.45)
