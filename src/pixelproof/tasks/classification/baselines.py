"""`knn` and `forest`: classic classifiers on the pixels, for comparison."""

import numpy as np

from pixelproof.features.image_set import ImageSet
from pixelproof.models.base import Outputs, TrainingSet
from pixelproof.models.baselines import DUMMY, Baseline, FittedBaseline, dummy
from pixelproof.models.description import Description
from pixelproof.stats.estimates import Floats

_NEIGHBOURS = 5
_TREES = 200


def logits_of(shares: Floats) -> Outputs:
    return np.asarray(np.log(shares + 1e-6), dtype=np.float32)


def _pixels(images: ImageSet) -> Floats:
    from pixelproof.models.views import PixelView  # it imports onnx, which `predict` never needs

    return PixelView().features(images)


def nearest_neighbours(examples: TrainingSet) -> FittedBaseline:
    from sklearn.neighbors import NearestNeighbors

    stored = _pixels(examples.images)
    index = NearestNeighbors(n_neighbors=min(_NEIGHBOURS, len(stored))).fit(stored)
    class_sizes = np.bincount(examples.targets, minlength=examples.head_objective.width)

    def votes(images: ImageSet) -> Outputs:
        distances, nearest = index.kneighbors(_pixels(images))
        tally = np.zeros((len(images), examples.head_objective.width))
        rows = np.arange(len(images))[:, np.newaxis]
        np.add.at(tally, (rows, examples.targets[nearest]), 1 / (distances + 1e-3))
        tally /= np.maximum(class_sizes, 1)
        return logits_of(tally / tally.sum(axis=1, keepdims=True))

    return FittedBaseline(votes, stored.size)


def forest(examples: TrainingSet) -> FittedBaseline:
    from sklearn.ensemble import RandomForestClassifier

    trees = RandomForestClassifier(
        _TREES, class_weight="balanced", n_jobs=-1, random_state=examples.seed
    ).fit(_pixels(examples.images), examples.targets)

    def votes(images: ImageSet) -> Outputs:
        tally = np.zeros((len(images), examples.head_objective.width))
        tally[:, trees.classes_] = trees.predict_proba(_pixels(images))
        return logits_of(tally)

    return FittedBaseline(votes, sum(tree.tree_.node_count for tree in trees.estimators_))


BASELINES = {
    DUMMY: dummy("commonest class"),
    "knn": Baseline(
        Description(
            kind="baseline",
            summary="the classes of the nearest images, by pixels",
            details={"neighbours": _NEIGHBOURS},
        ),
        nearest_neighbours,
    ),
    "forest": Baseline(
        Description(
            kind="baseline", summary="a random forest on pixels", details={"trees": _TREES}
        ),
        forest,
    ),
}
