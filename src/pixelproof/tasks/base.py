"""The interface of a task. No code outside a task's folder knows what its labels mean."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, Self, TypeVar, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from pixelproof.data import NONE as NONE
from pixelproof.data import Kind, Notation
from pixelproof.findings import Finding
from pixelproof.models.base import Objective, Outputs, Targets
from pixelproof.models.registry import ModelRegistry
from pixelproof.options import Options
from pixelproof.stats.estimates import Difference, Floats
from pixelproof.stats.ids import GroupIds, Mask, Strata
from pixelproof.stats.scores import Metric, Score
from pixelproof.tasks.page import TaskPage

if TYPE_CHECKING:
    from pixelproof.features.graphs import GraphBuilder, TensorType

MOST_LABELS = 2000
MOST_COLUMNS = 200  # of probabilities in a table; with more, they are kept as an array

Decoded = Mapping[str, NDArray[Any]]  # calibrated outputs, under their names in `model.onnx`


@dataclass(frozen=True, kw_only=True)
class Outlined:
    """An image's heat map, beside the mask that came with it."""

    row: int
    heat: Floats
    mask: Mask  # of the same shape


@dataclass(frozen=True, kw_only=True)
class Predicted:
    """A model's answers for images that it did not learn from, beside the truth."""

    paths: Sequence[str]
    targets: Targets
    groups: GroupIds
    decoded: Decoded
    outlined: Callable[[], Iterable[Outlined]] = tuple  # each costs a pass through the model


@dataclass(frozen=True, kw_only=True)
class Disagreement:
    """An answer that differs from the image's label."""

    row: int
    suggested: str  # the answer, as a label
    probability: float | None  # of that answer, for a task that gives one
    strength: str  # in words, the figure that orders the disagreements
    is_suspect: bool = True  # false for a miss of the size that is to be expected


@dataclass(frozen=True, kw_only=True)
class Observations:
    """All that a run saw of the chosen model."""

    training_targets: Targets
    training_groups: GroupIds
    test_targets: Targets
    validation: Predicted
    with_half: Predicted | None  # the same images, from models that learned half of the groups
    test: Predicted | None


@dataclass(frozen=True, kw_only=True)
class Prediction:
    """The answer for one image, to which each task adds its own fields.

    An image that cannot be read has only its `path` and an `error`.
    """

    path: str
    seconds: float | None = None  # into the video, for one of its frames
    known: bool | None = None  # False where the image resembles no training image
    error: str | None = None

    def values(self) -> dict[str, Any]:
        """Everything that `predict` can print of it, by column."""
        return dict(vars(self))

    def cells(self) -> dict[str, str]:
        """The answer for people to read, by column."""
        return {}


class Decoder(Protocol):
    """From a model's outputs to calibrated answers, in NumPy and in the saved graph."""

    @property
    def metadata(self) -> Mapping[str, object]:
        """What a program needs in order to read the answers, as JSON."""

    def __call__(self, outputs: Outputs) -> Decoded: ...

    def extend(self, graph: "GraphBuilder") -> Mapping[str, "TensorType"]:
        """Add the same steps after the tensor `outputs`, and give the tensors that they end in."""

    def contrast(self, outputs: Outputs, target: Any) -> Floats:
        """(width,): weights on one image's outputs that measure its answer against its label."""


class Breakdown(Protocol):
    """A task's own part of an evaluation: a dataclass, whose fields become keys of the JSON."""

    def findings(self) -> list[Finding | None]: ...

    def table(self) -> tuple[list[str], list[list[str]]]:
        """A header and rows, for the terminal."""

    def page(self, predicted: Predicted) -> TaskPage: ...


@runtime_checkable
class TaskResult(Protocol):
    """A task's own part of a run: a dataclass, whose fields become keys of `evidence.json`."""

    @property
    def task(self) -> "Task[Any]": ...

    @property
    def subject(self) -> str:
        """What was built, such as "A classifier of 5 classes"."""

    @property
    def methods(self) -> str:
        """Sentences for a paper, on calibration and on what the score averages."""

    @property
    def prediction_columns(self) -> Sequence[str]:
        """The fields of a prediction that `predict` prints after its path."""

    @property
    def probability_columns(self) -> Sequence[str]:
        """Those that `--probabilities` adds."""

    def findings(self) -> list[Finding | None]:
        """One with the key of a general finding replaces it."""

    def page(self, validation: Predicted, test: Predicted | None) -> TaskPage: ...

    def prediction(self, answer: Decoded | None, **common: Any) -> Prediction:
        """From one image's row of each output, or None if it is unreadable."""

    def evaluate(self, predicted: Predicted) -> Breakdown: ...


OwnDecoder = TypeVar("OwnDecoder", bound=Decoder)


class Task(Objective, Protocol[OwnDecoder]):
    """An instance knows the labels of one data set, such as its classes."""

    name: ClassVar[str]
    kind: ClassVar[Kind] = "class"  # of the annotations that it takes as labels
    metric: ClassVar[Metric]
    models: ClassVar[ModelRegistry]
    result_type: ClassVar[type[TaskResult]]
    own_options: ClassVar[tuple[str, ...]] = ()  # giving one of them chooses this task
    needs_labels: ClassVar[bool] = True
    marks_unknown: ClassVar[bool] = True  # whether an image unlike the training images is marked
    subset_noun: ClassVar[str] = "class"  # what each of its `subsets` is
    has_free_labels: ClassVar[bool] = False  # whether a label is typed, not one of `choices`
    full_heat: ClassVar[float] = 0  # for maps on a fixed scale: what is drawn at full strength

    # Targets

    @classmethod
    def from_labels(
        cls, labels: Sequence[Any], options: Options, notation: Notation | None = None
    ) -> Self:
        """From the annotations of the training rows. It keeps the `notation` for later labels."""

    @property
    def notation(self) -> Notation:
        """What parses a correction, a later table, or a label in `images.csv`."""
        return Notation(self.kind)

    @property
    def choices(self) -> Sequence[str]:
        """The names that its labels are made of."""

    @property
    def contents(self) -> str:
        """What follows a number of images, such as "with 5 labels". By default, their classes."""
        return ""

    @property
    def stratum_names(self) -> Sequence[str]: ...

    def require_learnable(self, options: Options) -> None:
        """Raise an InputError where these labels and options cannot give a model."""

    def rejection(self, label: Any) -> str | None:
        """Why an image with this label cannot be used, if so."""

    def encode(self, labels: Sequence[Any]) -> Targets: ...

    def strata(self, targets: Targets) -> Strata:
        """What the test part and the folds spread evenly."""

    def subsets(self, targets: Targets) -> Mapping[str, Mask]:
        """The kinds of image that `audit` counts, by name."""
        strata = self.strata(targets)
        return {name: strata == number for number, name in enumerate(self.stratum_names)}

    # Answers

    def calibrate(
        self, outputs: Outputs, targets: Targets, groups: GroupIds, options: Options
    ) -> OwnDecoder:
        """From held-out outputs."""

    def vote(self, voters: NDArray[Any], targets: Targets) -> Decoded:
        """An answer for each row of `voters`, a mask over the images that have these targets."""

    def columns(self, decoded: Decoded) -> Mapping[str, Sequence[str | float]]:
        """The answers as columns of `images.csv`: `predicted`, and any others."""

    def from_columns(self, rows: Sequence[Mapping[str, Any]]) -> Decoded:
        """Enough of the answers for `compare` and `disagreements`, from those columns."""

    def agree(self, first: Decoded, second: Decoded) -> Mask:
        """For which images two versions of a model give the same answer, in effect."""

    def heat_map(self, regions: Floats, answer: Decoded) -> Floats:
        """(h, w): each region's evidence for one image's answer, from its (h, w, width) shares."""

    def heat_maps(self, regions: Floats, answer: Decoded) -> Mapping[str, Floats]:
        """One for each part of the answer, by name. An answer in one part needs no name."""
        return {"": self.heat_map(regions, answer)}

    # Scores

    def score(self, predicted: Predicted, *, in_full: bool = False) -> Score:
        """It has `metric`, and `in_full` also those that are slower to compute."""

    def compare(self, first: Predicted, second: Predicted) -> Difference:
        """How much better the first answers are by `metric`, on the same images."""

    def disagreements(self, predicted: Predicted) -> list[Disagreement]:
        """Those most likely to be a wrong label come first."""

    def analyse(self, seen: Observations, decoder: OwnDecoder) -> TaskResult: ...


def parsed(labels: Sequence[Any], notation: Notation) -> list[Any]:
    """For the callers that still pass a label's text in place of its annotation."""
    return [notation.parse(each) if isinstance(each, str) else each for each in labels]


def unrounded(values: Floats) -> list[float]:
    """For `images.csv`. Rounding would make ties, and the metrics could not be rebuilt."""
    return list(values.astype(str).astype(float).tolist())


def column_of(rows: Sequence[Mapping[str, Any]], name: str) -> Floats:
    return np.array([float(row[name]) for row in rows], dtype=np.float32)
