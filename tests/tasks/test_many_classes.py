import numpy as np
from drawings import texture
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler

import pixelproof
from pixelproof.models.head import fit_heads
from pixelproof.tasks import learning_for
from pixelproof.tasks.classification.calibration import softmax
from pixelproof.tasks.classification.task import Classification

TASK = learning_for(Classification(tuple(map(str, range(60)))))


def test_the_discriminant_agrees_with_scikit_learn():
    rng, labels = np.random.default_rng(0), np.arange(60).repeat(5)
    features = (rng.normal(size=(60, 9))[labels] + rng.normal(size=(300, 9))) @ rng.random((9, 9))
    features = features.astype(np.float32)
    scaled = StandardScaler().fit_transform(features.astype(float))
    oracle = LinearDiscriminantAnalysis(solver="lsqr").fit(scaled, labels)

    (head,) = fit_heads(features, labels, TASK, [0.0], solver=TASK.closed_form(labels))

    unscaled = head(features) * 9**0.5 * 300 / 240  # its covariance divides by all the images
    np.testing.assert_allclose(softmax(unscaled), oracle.predict_proba(scaled), atol=0.02)


def test_classes_with_many_images_keep_logistic_regression():
    assert TASK.closed_form(np.arange(60).repeat(21)) is None


def test_hundreds_of_classes_are_learned_and_their_probabilities_kept(tmp_path):
    rng, labels = np.random.default_rng(0), np.arange(210).repeat(5)
    kinds = [texture(rng) for _ in range(210)]
    images = [kinds[label] // 2 + texture(rng) // 2 for label in labels]

    run = pixelproof.train((images, labels), tmp_path / "run", models="pixels", split="random")

    model, answers = run.evidence["models"]["pixels"], np.load(run.file("answers.npz"))
    assert model["method"].startswith("linear discriminant analysis")
    assert model["test"]["accuracy"] > 0.8
    assert not any(row.more for row in run.images)
    chances = dict(zip(answers["path"], answers["probabilities"], strict=True))
    tested = [row for row in run.images if row.part == "test"]
    truth, scores = [int(row.label) for row in tested], [chances[row.path] for row in tested]
    rebuilt = roc_auc_score(np.eye(210)[truth], scores)
    np.testing.assert_allclose(model["test"]["auroc"], rebuilt)
