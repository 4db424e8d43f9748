"""The interface of every model: a `Candidate` gives a `CrossValidation`, which is refitted."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, cast

import numpy as np
from numpy.typing import NDArray

from pixelproof.data import Size
from pixelproof.features.backbones import (
    Backbone,
    enlarged_side,
    input_shape,
    open_backbone,
    select_precision,
)
from pixelproof.features.extractor import Extractor
from pixelproof.features.image_set import ImageSet
from pixelproof.features.registry import GENERAL, backbone_spec
from pixelproof.matrices import Matrix
from pixelproof.models.budget import Budget
from pixelproof.options import Options
from pixelproof.splits.folds import NEVER_HELD_OUT, make_folds
from pixelproof.stats.estimates import Floats
from pixelproof.stats.ids import FoldIds, GroupIds, Mask, Strata

if TYPE_CHECKING:
    import onnx

    from pixelproof.models.validation import CrossValidation

Targets = NDArray[Any]  # one row or one object an image, as the task encodes its label
# Before calibration: float32 (images, width), such as logits, or one object an image.
Outputs = NDArray[Any]
RegionMap = NDArray[np.float32]  # (h, w, width): what each region added to an image's outputs
Precomputed = Mapping[str, Callable[[ImageSet], NDArray[Any]]]  # by the name of a graph's tensor


@dataclass(frozen=True, kw_only=True)
class Solver:
    """A way to fit a linear head, with one setting that validation chooses."""

    name: str
    setting: str
    path: Sequence[float]  # the values to try
    usual: float  # the value to use where none is chosen
    # From standardised points, their targets and some values: the weights, then a row of biases.
    solve: Callable[[Matrix, Targets, "Objective", Sequence[float]], Iterable[NDArray[np.float32]]]


class Criterion(Protocol):
    """What the fold loop and the choice among models know of the task."""

    def selection_score(
        self, outputs: Outputs, targets: Targets, groups: GroupIds
    ) -> tuple[float, ...]:
        """What the choice among settings and candidates minimises. First comes a proper loss."""

    def blank_outputs(self, count: int) -> Outputs:
        """For so many images, none of which is held out."""
        return np.full(count, None)


class Objective(Criterion, Protocol):
    """What heads and small networks need besides: a loss on one row of numbers an image."""

    @property
    def width(self) -> int:
        """How many outputs a model gives for an image."""

    @property
    def penalty(self) -> float:
        """A factor on the L2 penalty, which makes `C` mean what it does in scikit-learn."""

    @property
    def linear_model(self) -> str:
        """The usual name of a linear model with this loss."""

    @property
    def is_quantity(self) -> bool:
        """Whether an output says how much of something there is, and not whether it is there."""
        return False

    def closed_form(self, targets: Targets) -> Solver | None:
        """What replaces gradient descent for a linear head on these targets, if anything."""
        return None

    def parts(self, targets: Targets) -> Iterable[tuple["Objective", slice, Targets]]:
        """The separate problems that it is made of, with the outputs and the targets of each."""
        return [(self, slice(None), targets)]

    def sample_weights(self, targets: Targets) -> Floats:
        """(images,), with a mean of 1."""

    def offset(self, targets: Targets) -> Outputs:
        """(width,): the outputs from which learning starts."""

    def constant(self, targets: Targets) -> Outputs:
        """(width,): the best outputs of a model that ignores the image."""

    def loss(self, outputs: Outputs, targets: Targets) -> tuple[Floats, Outputs]:
        """Each image's loss, and a new array of its gradient with respect to the outputs."""

    def network_loss(self, outputs: Outputs, targets: Targets) -> tuple[Floats, Outputs]:
        """The same for a trained network, whose optimiser needs no smooth loss."""
        return self.loss(outputs, targets)

    def residuals(self, targets: Targets, offset: Outputs) -> Outputs:
        """Targets for least squares: by default, the negative gradient of the loss at the offset.

        For classes, these are the one-hot labels, centred.
        """
        return -self.loss(np.tile(offset, (len(targets), 1)), targets)[1]

    def blank_outputs(self, count: int) -> Outputs:
        return np.full((count, self.width), np.nan, dtype=np.float32)


@dataclass(frozen=True, kw_only=True)
class Context:
    """What a candidate may know before it sees any label."""

    images: ImageSet  # all of them, in the order of their digests
    image_side: int  # the median of their longer sides, in pixels
    options: Options
    embedding_device: str  # where frozen backbones run
    aspect: float = 1.0  # the median of their heights over their widths
    width: int = 1  # how many outputs a model gives
    side: int | None = None  # the working resolution; None for each backbone's usual square
    budget: Budget = field(default_factory=Budget)

    def backbone(self, model: str) -> Backbone:
        """A frozen backbone that suits these images, at the quickest precision that is faithful."""
        return select_precision(self.open_backbone(model), self.images)

    def open_backbone(self, model: str) -> Backbone:
        size, weights = self.size_for(model), self.options.weights_folder
        return open_backbone(model, size=size, weights=weights, device=self.embedding_device)

    def size_for(self, model: str) -> Size | None:
        spec, side = backbone_spec(model), self.options.size
        if spec.size is None:  # an unknown design may need a square
            return side
        if not (side or self.side):
            return enlarged_side(spec.size, self.image_side, spec.stride)
        stride = backbone_spec(GENERAL).stride  # for all, since a blend's members share one input
        side = side or enlarged_side(self.side or 0, self.image_side, stride)
        return input_shape(side, self.aspect, stride)


class Fold(NamedTuple):
    learning: Mask
    held: Mask


@dataclass(frozen=True, kw_only=True)
class TrainingSet:
    """The training part. No model ever receives a test label."""

    images: ImageSet
    targets: Targets
    strata: Strata
    groups: GroupIds
    folds: FoldIds  # from 0, or NEVER_HELD_OUT for a stratum's only group
    objective: Criterion
    seed: int

    def __len__(self) -> int:
        return len(self.targets)

    @property
    def head_objective(self) -> Objective:
        """For heads and small networks, which a task lists only if it is a whole `Objective`."""
        return cast("Objective", self.objective)

    @cached_property
    def offset(self) -> Outputs:
        return self.head_objective.offset(self.targets)

    def fold_masks(self) -> list[Mask]:
        """For each fold, the images that it holds out."""
        return [self.folds == fold for fold in np.unique(self.folds) if fold != NEVER_HELD_OUT]

    def split(self, usable: Mask | None = None) -> list[Fold]:
        """The folds, which learn only from the `usable` examples."""
        if usable is None:
            usable = np.ones(len(self), bool)
        return [Fold(usable & ~held, held) for held in self.fold_masks()]

    def take(self, rows: NDArray[Any]) -> "TrainingSet":
        return replace(
            self,
            images=self.images.take(rows),
            targets=self.targets[rows],
            strata=self.strata[rows],
            groups=self.groups[rows],
            folds=self.folds[rows],
        )

    def regrouped(self, groups: GroupIds) -> "TrainingSet":
        """The same examples, with folds that keep only these `groups` whole."""
        return replace(self, groups=groups, folds=make_folds(self.strata, groups, self.seed))

    def selection_score(self, outputs: Outputs, rows: Mask | None = None) -> tuple[float, ...]:
        """Of these `rows`, or else of all that were held out. Lower is better."""
        rows = held_out(outputs) if rows is None else rows
        return self.objective.selection_score(outputs[rows], self.targets[rows], self.groups[rows])


class Predictor(Protocol):
    @property
    def parameters(self) -> int: ...

    @property
    def files(self) -> Mapping[str, bytes]:
        """What the run folder keeps of it, by relative path."""
        return {}

    def outputs(self, images: ImageSet) -> Outputs: ...

    def regions(self, images: ImageSet) -> Sequence[RegionMap] | None:
        return None


class FittedModel(Predictor, Protocol):
    """A model that a run can save."""

    @property
    def shows_pixels(self) -> bool:
        """Whether its `features` could be looked at as a picture, and so must not be saved."""
        return False

    @property
    def precomputed(self) -> Precomputed:
        """Tensors of its graph that the embedding pass gave, and from which the rest follows."""

    def features(self, images: ImageSet) -> NDArray[np.float32]:
        """(N, D): what the last layer sees. Distances here say whether an image is known."""

    def graph(self) -> "onnx.ModelProto":
        """From `pixels`, uint8 (N, H, W, 3) of a fixed size, to `outputs` and `features`.

        It may also give `regions`, (N, h, w, width): each region's share of the outputs.
        """


@dataclass(frozen=True)
class Candidate:
    """A model by name. It cross-validates a `Learner` for each setting, and gives the best."""

    extractors: Sequence[Extractor]  # what it asks of the images, so that one pass serves all
    cross_validate: Callable[[TrainingSet], "CrossValidation[Any]"]
    is_head: bool = False  # it needs only those features, so several are fitted side by side


def held_out(outputs: Outputs) -> Mask:
    if outputs.dtype == object:
        return np.array([each is not None for each in outputs], dtype=bool)
    return ~np.isnan(outputs[:, 0])
