"""What a task gives to training: its models, their loss, and the calibration of their outputs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from pixelproof.data import Entry, ImageSource
from pixelproof.models.base import Criterion, Objective, Outputs, Targets
from pixelproof.models.registry import ModelRegistry
from pixelproof.options import Options
from pixelproof.stats.estimates import Floats
from pixelproof.stats.ids import GroupIds
from pixelproof.tasks.result import Observations, TaskResult
from pixelproof.tasks.scoring import Task
from pixelproof.tasks.table import Answer, Answers

if TYPE_CHECKING:
    from pixelproof.features.graphs import GraphBuilder, TensorType

_EXPLAINS_LITTLE = 0.25  # of the lead


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """What a saved model gives for one image, beyond its answer."""

    answer: Answer
    direction: NDArray[np.float32]  # a unit vector, comparable with the rows of features.npy
    regions: NDArray[np.float32] | None  # (h, w, width): each region's share of the outputs


@dataclass(frozen=True)
class MistakeMap:
    strength: Floats  # (h, w), from -1 to 1: how each region pushed towards the wrong answer
    explained: float | None = None  # its share of that answer's lead; None if that is little

    @classmethod
    def of(cls, regions: Floats, outputs: Outputs, contrast: Floats) -> "MistakeMap":
        """`contrast` weighs one image's outputs into the lead of its answer over its label."""
        pushes, lead = regions @ contrast, float(outputs @ contrast)
        explains = pushes.sum() > _EXPLAINS_LITTLE * lead > 0
        explained = min(float(pushes.sum()) / lead, 1) if explains else None
        return cls(pushes / (np.abs(pushes).max() or 1), explained)


class Decoder(ABC):
    """From a model's outputs to calibrated answers, in NumPy and in the saved graph."""

    @property
    @abstractmethod
    def metadata(self) -> Mapping[str, object]:
        """What a program needs in order to read the answers, as JSON."""

    @abstractmethod
    def __call__(self, outputs: Outputs) -> Answers: ...

    def extend(self, graph: "GraphBuilder") -> Mapping[str, "TensorType"]:
        """Add the same steps after the tensor `outputs`, and give the tensors that they end in."""
        return {}

    def applied_to(self, task: Task) -> Task:
        """With anything calibrated that its scoring needs."""
        return task


class HeadDecoder(Decoder):
    @abstractmethod
    def mistake_map(self, regions: Floats, outputs: Outputs, truth: Any) -> MistakeMap:
        """For one image, from each region's (h, w, width) share of its outputs."""


OwnTask = TypeVar("OwnTask", bound=Task)
OwnDecoder = TypeVar("OwnDecoder", bound=Decoder)


class Learning(Criterion, Generic[OwnTask, OwnDecoder]):
    """It sees training rows alone, and is all that the models know of the task."""

    models: ClassVar[ModelRegistry]
    result_type: ClassVar[type[TaskResult]]

    def __init__(self, task: OwnTask) -> None:
        self.task = task

    @property
    def width(self) -> int:
        """How many outputs a model gives for an image, or for one place in it."""
        return len(self.task.choices)

    @abstractmethod
    def require_learnable(self, targets: Targets, options: Options) -> None:
        """Raise an InputError where these labels and options cannot give a model."""

    @abstractmethod
    def calibrate(
        self, outputs: Outputs, targets: Targets, groups: GroupIds, options: Options
    ) -> OwnDecoder:
        """From held-out outputs."""

    @abstractmethod
    def result(self, seen: Observations, decoder: OwnDecoder) -> TaskResult: ...

    def unknown_beyond(self, distance: float) -> float:
        """How far from the training images an image may lie, given the usual `distance`."""
        return distance

    def statistics(
        self, explain: Callable[[ImageSource], Explanation], entries: Sequence[Entry]
    ) -> Answers:
        """More columns for the scored table, which take another pass through the saved model."""
        return {}


class HeadLearning(Learning[OwnTask, OwnDecoder], Objective):
    """For a task whose models give one row of numbers an image."""

    @property
    def penalty(self) -> float:
        return 1.0

    def sample_weights(self, targets: Targets) -> Floats:
        return np.ones(len(targets))

    def offset(self, targets: Targets) -> Outputs:
        return self.constant(targets)

    @abstractmethod
    def vote(self, voters: NDArray[Any], targets: Targets) -> Answers:
        """An answer for each row of `voters`, a mask over the images that have these targets."""
