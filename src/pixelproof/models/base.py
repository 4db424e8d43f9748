"""The one interface of the ladder: a `Model` is validated to a `Trial`, which gives a `Fitted`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from pixelproof.features.backbones import Backbone, open_backbone, select_precision
from pixelproof.features.extractor import Extractor
from pixelproof.features.image_set import ImageSet
from pixelproof.splits.folds import NEVER_HELD_OUT
from pixelproof.stats.scores import Labels

if TYPE_CHECKING:
    import onnx

Logits = NDArray[np.float32]  # (images, classes)


@dataclass(frozen=True, kw_only=True)
class Context:
    """What a model may know before it sees any label."""

    images: ImageSet  # all of them, in the order of their digests
    image_side: int  # the median of their longer sides, in pixels
    size: int | None  # the user's working resolution
    weights: Path | None  # the user's folder of pretrained weights
    epochs: int | None  # the user's limit for trained networks
    device: str | None  # the user's choice of cpu, cuda or mps
    embedding_device: str  # where frozen backbones run

    def backbone(self, model: str) -> Backbone:
        """A frozen backbone that suits these images, at the quickest precision that is faithful."""
        exact = open_backbone(
            model,
            size=self.size,
            image_side=self.image_side,
            weights=self.weights,
            device=self.embedding_device,
        )
        return select_precision(exact, self.images)


@dataclass(frozen=True, kw_only=True)
class Examples:
    """The training part. No model ever receives a test label."""

    images: ImageSet
    labels: Labels
    groups: Labels
    folds: Labels  # from 0, or NEVER_HELD_OUT for a class's only group
    classes: int  # how many; a fold's training images may lack one
    seed: int

    def fold_masks(self) -> list[NDArray[np.bool_]]:
        """For each fold, the images that it holds out."""
        return [self.folds == fold for fold in np.unique(self.folds) if fold != NEVER_HELD_OUT]

    def take(self, rows: NDArray[Any]) -> "Examples":
        return replace(
            self,
            images=self.images.take(rows),
            labels=self.labels[rows],
            groups=self.groups[rows],
            folds=self.folds[rows],
        )

    def blank_logits(self) -> Logits:
        return np.full((len(self.labels), self.classes), np.nan, dtype=np.float32)


class Predictor(Protocol):
    @property
    def parameters(self) -> int: ...

    def logits(self, images: ImageSet) -> Logits: ...


class Fitted(Predictor, Protocol):
    """A model that a run can save."""

    def features(self, images: ImageSet) -> NDArray[np.float32]:
        """(N, D): what the last layer sees. Distances here say whether an image is known."""

    def graph(self) -> "onnx.ModelProto":
        """From `pixels`, uint8 (N, S, S, 3) with S fixed, to `logits` and `features`.

        It may also give `regions`, (N, h, w, classes): each region's share of the logits.
        """


class Comparable(Protocol):
    """A model with its own settings chosen, and its held-out answers."""

    @property
    def logits(self) -> Logits:
        """From a model that never saw the image's group. NaN for images that were not held out."""

    @property
    def details(self) -> dict[str, Any]:
        """The chosen settings, curves and the like, as JSON, for `evidence.json`."""

    def runner_up(self) -> Predictor:
        """The model to test, if another was chosen."""


@runtime_checkable
class Trial(Comparable, Protocol):
    """The same, for a model that may be chosen."""

    def repeat(self, examples: Examples) -> Logits:
        """Held-out logits with the same settings, for other folds or fewer examples."""

    def rescore(self, rows: NDArray[np.intp], altered: ImageSet) -> Logits:
        """Logits of altered copies of the held-out examples at `rows`, from the same models."""

    def winner(self) -> Fitted:
        """The model refitted on every example."""

    def files(self) -> dict[str, bytes]:
        """What the run folder should keep of it, by relative path. Asked for last."""


class Model(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def extractors(self) -> Sequence[Extractor]:
        """What it will ask of the images, so that one pass over the files serves all models."""

    def validate(self, examples: Examples) -> Comparable: ...


def held_out(logits: Logits) -> NDArray[np.bool_]:
    return ~np.isnan(logits[:, 0])
