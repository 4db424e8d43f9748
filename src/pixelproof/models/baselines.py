"""Models that are there for comparison and never chosen: `dummy`, `knn` and `forest`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixelproof.features.extractor import THUMBNAIL, Extractor
from pixelproof.features.image_set import ImageSet
from pixelproof.models.base import Examples, Logits
from pixelproof.models.views import PixelView

Answer = Callable[[ImageSet], NDArray[np.floating[Any]]]  # gives (images, classes) of votes

_NEIGHBOURS = 5
_TREES = 200


@dataclass(frozen=True)
class Baseline:
    parameters: int
    votes: Answer

    def logits(self, images: ImageSet) -> Logits:
        return np.asarray(np.log(self.votes(images) + 1e-6), dtype=np.float32)


@dataclass(frozen=True)
class BaselineModel:
    name: str
    fit: Callable[[Examples], Baseline]
    details: dict[str, Any]
    extractors: Sequence[Extractor] = (THUMBNAIL,)
    refit_each_fold: bool = True

    def validate(self, examples: Examples) -> "BaselineTrial":
        logits = examples.blank_logits()
        for held in examples.fold_masks():
            learning = examples.take(~held) if self.refit_each_fold else examples
            logits[held] = self.fit(learning).logits(examples.images.take(held))
        return BaselineTrial(logits, self.details, lambda: self.fit(examples))


@dataclass(frozen=True)
class BaselineTrial:
    logits: Logits
    details: dict[str, Any]
    runner_up: Callable[[], Baseline]


def dummy(examples: Examples) -> Baseline:
    shares = np.bincount(examples.labels, minlength=examples.classes) / len(examples.labels)
    return Baseline(0, lambda images: np.tile(shares, (len(images), 1)))


def nearest_neighbours(examples: Examples) -> Baseline:
    from sklearn.neighbors import NearestNeighbors

    stored = PixelView().features(examples.images)
    index = NearestNeighbors(n_neighbors=min(_NEIGHBOURS, len(stored))).fit(stored)
    class_sizes = np.bincount(examples.labels, minlength=examples.classes)

    def votes(images: ImageSet) -> NDArray[np.float64]:
        distances, nearest = index.kneighbors(PixelView().features(images))
        tally = np.zeros((len(images), examples.classes))
        rows = np.arange(len(images))[:, np.newaxis]
        np.add.at(tally, (rows, examples.labels[nearest]), 1 / (distances + 1e-3))
        tally /= np.maximum(class_sizes, 1)
        return np.asarray(tally / tally.sum(axis=1, keepdims=True))

    return Baseline(stored.size, votes)


def forest(examples: Examples) -> Baseline:
    from sklearn.ensemble import RandomForestClassifier

    trees = RandomForestClassifier(
        _TREES, class_weight="balanced", n_jobs=-1, random_state=examples.seed
    ).fit(PixelView().features(examples.images), examples.labels)

    def votes(images: ImageSet) -> NDArray[np.float64]:
        tally = np.zeros((len(images), examples.classes))
        tally[:, trees.classes_] = trees.predict_proba(PixelView().features(images))
        return tally

    return Baseline(sum(tree.tree_.node_count for tree in trees.estimators_), votes)


BASELINES = {
    # What a fold leaves commonest is rarest in that fold, so refitting would score below chance.
    "dummy": BaselineModel("dummy", dummy, {"answer": "commonest class"}, refit_each_fold=False),
    "knn": BaselineModel("knn", nearest_neighbours, {"neighbours": _NEIGHBOURS}),
    "forest": BaselineModel("forest", forest, {"trees": _TREES}),
}
