from dataclasses import replace

import numpy as np
from drawings import marked
from sklearn.kernel_ridge import KernelRidge
from sklearn.preprocessing import StandardScaler
from sklearn.utils.class_weight import compute_sample_weight

from pixelproof.data import Notation
from pixelproof.models import kernel
from pixelproof.models.kernel import kernel_candidate
from pixelproof.models.views import PixelView
from pixelproof.options import Options
from pixelproof.tasks import learning_for
from pixelproof.tasks.regression.task import Regression


def test_held_out_outputs_are_scikit_learns_kernel_ridge(examples_of):
    rng, labels = np.random.default_rng(0), np.array([0, 0, 0, 1, 1, 2] * 8)
    examples = examples_of([marked(rng, label) for label in labels], labels)

    result = kernel_candidate([PixelView()]).cross_validate(examples)

    features = StandardScaler().fit_transform(PixelView().features(examples.images))
    held = examples.folds == 0
    oracle = KernelRidge(result.learner.ridge, kernel="rbf", gamma=1 / (4 * 768))
    weights = compute_sample_weight("balanced", labels[~held])
    oracle.fit(features[~held], np.eye(3)[labels[~held]] - 1 / 3, weights)
    expected = oracle.predict(features[held])
    np.testing.assert_allclose(result.outputs[held] / result.learner.scale, expected, atol=2e-3)


def test_a_large_set_is_learned_from_a_sample_and_scored_whole(examples_of, monkeypatch):
    monkeypatch.setattr(kernel, "MOST_SUPPORT", 30)
    rng, labels = np.random.default_rng(0), np.arange(90) % 3
    examples = examples_of([marked(rng, label) for label in labels], labels)

    result = kernel_candidate([PixelView()]).cross_validate(examples)

    assert len(result.refit().head.weights) == 30
    assert (result.outputs.argmax(axis=1) == labels).mean() > 0.9


def test_a_regression_reaches_the_values_far_from_the_median(examples_of):
    shares = np.linspace(0, 1, 100)
    pictures = [np.full((8, 8, 3), round(255 * share), np.uint8) for share in shares]
    values = np.sinh(4 * shares - 2)  # with long tails on both sides
    task = Regression.from_labels(values, Options(), Notation("number"))
    examples = examples_of(pictures, np.arange(100) % 2)
    examples = replace(examples, targets=values, objective=learning_for(task))

    result = kernel_candidate([PixelView()]).cross_validate(examples)

    assert result.score[0] < 0.15 * np.abs(values).mean()
