import numpy as np
import pytest
from drawings import marked
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pixelproof.data import DecodeOptions, as_source
from pixelproof.features.backbones import open_backbone
from pixelproof.features.extractor import Thumbnail
from pixelproof.features.image_set import ImageSet
from pixelproof.features.runtime import open_session
from pixelproof.models.base import TrainingSet
from pixelproof.models.head import fit_heads
from pixelproof.models.linear import linear_candidate
from pixelproof.models.views import PixelView, backbone_views
from pixelproof.splits.folds import make_folds, spread_sample
from pixelproof.tasks import learning_for
from pixelproof.tasks.classification.calibration import softmax
from pixelproof.tasks.classification.task import Classification


def task(classes):
    return learning_for(Classification(tuple("abcd"[:classes])))


@pytest.mark.parametrize(
    ("classes", "width", "compacts"),
    [(2, 12, True), (4, 12, True), (3, 400, True), (3, 400, False)],
)
def test_the_head_agrees_with_a_scikit_learn_pipeline(classes, width, compacts, monkeypatch):
    if not compacts:  # as on a set with thousands of images
        monkeypatch.setattr("pixelproof.models.head._MOST_COMPACTED", 1)
    rng = np.random.default_rng(0)
    labels = np.minimum(rng.geometric(0.6, 150) - 1, classes - 1)
    features = rng.normal(size=(150, width)) + rng.normal(0, 0.5, (classes, width))[labels]
    features = (features * rng.uniform(0.01, 50, width) + 7).astype(np.float32)
    regression = LogisticRegression(C=0.1, class_weight="balanced", tol=1e-9, max_iter=5000)
    oracle = make_pipeline(StandardScaler(), regression).fit(features[:100], labels[:100])

    _, head = fit_heads(features[:100], labels[:100], task(classes), [0.01, 0.1])

    expected = oracle.predict_proba(features[100:])
    np.testing.assert_allclose(softmax(head(features[100:])), expected, atol=0.02)


def test_a_class_without_training_images_is_never_predicted():
    features = np.random.default_rng(0).normal(size=(20, 3)).astype(np.float32)
    (head,) = fit_heads(features, np.array([0, 2] * 10), task(3), [1.0])
    assert softmax(head(features))[:, 1].max() == 0


@pytest.mark.parametrize("name", ["pixels", "mobilenet"])
def test_the_graph_gives_the_same_logits_and_its_regions_sum_to_them(name):
    rng = np.random.default_rng(0)
    labels, groups = np.arange(18) % 3, np.arange(18)
    sources = [as_source(marked(rng, label)) for label in labels]
    images = ImageSet(sources=sources, digests=None, decoding=DecodeOptions())
    folds = make_folds(labels, groups, 0)
    examples = TrainingSet(
        images=images,
        targets=labels,
        strata=labels,
        groups=groups,
        folds=folds,
        objective=task(3),
        seed=0,
    )
    views = [PixelView()] if name == "pixels" else backbone_views(open_backbone(name))
    validation = linear_candidate(views).cross_validate(examples)
    fitted, pixels = validation.refit(), images.features(Thumbnail(views[0].extractor.size))

    session = open_session(fitted.graph().SerializeToString())
    logits, regions = session.run(["outputs", "regions"], {"pixels": pixels})

    np.testing.assert_allclose(logits, fitted.outputs(images), atol=1e-3)
    np.testing.assert_allclose(regions.sum(axis=(1, 2)) + fitted.head.bias, logits, atol=1e-3)
    held_out = (
        validation.regions(np.array([0]))[0].sum(axis=(0, 1))
        + validation.models[folds[0]].head.bias
    )
    np.testing.assert_allclose(held_out, validation.outputs[0], atol=1e-3)


def test_a_sample_keeps_rare_classes_and_small_groups():
    labels = np.array([0] * 100 + [1] * 3)
    groups = np.array([0] * 97 + [1, 2, 3] + [4, 5, 6])
    assert set(groups[spread_sample(labels, groups, 7)]) == set(range(7))
