"""What a task is: the meaning of its labels, and the scoring of answers. Neither needs a model."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from pixelproof.data import Catalogue, Kind, Layout, Notation, read_catalogue
from pixelproof.findings import Finding
from pixelproof.options import Options
from pixelproof.stats.estimates import Difference
from pixelproof.stats.ids import Mask, Strata
from pixelproof.stats.scores import Metric, Score
from pixelproof.stats.wording import quoted
from pixelproof.tasks.given import Given
from pixelproof.tasks.page import TaskPage
from pixelproof.tasks.table import Answers, Column, Disagreement, ScoredTable

MOST_LABELS = 2000
MOST_COLUMNS = 200  # of probabilities in a table; with more, they are kept as an array


class Labels(ABC):
    """The labels of one data set, such as its classes, and the truth that they encode."""

    kind: ClassVar[Kind]  # of the annotations that it takes
    subset_noun: ClassVar[str] = "class"  # what each of its `subsets` is

    @classmethod
    def read(cls, data: Any, options: Options) -> Catalogue:
        """DATA, for a user who asked for this task."""
        return read_catalogue(data, Layout.of(options), kind=cls.kind)

    @classmethod
    @abstractmethod
    def from_labels(cls, labels: Sequence[Any], options: Options, notation: Notation) -> Self:
        """From the annotations outside a supplied test part."""

    def fitted_on(self, truth: Column) -> Self:
        """With any statistics that models learn by taken from these training rows alone."""
        return self

    @property
    def notation(self) -> Notation:
        """What parses a correction, a later table, or a label in `images.csv`."""
        return Notation(self.kind)

    @property
    def choices(self) -> Sequence[str]:
        """The names that its labels are made of."""
        return ()

    @property
    def offered(self) -> Sequence[str]:
        """The labels that a correction picks from; none where it is typed."""
        return self.choices if self.kind == "class" else ()

    @property
    def contents(self) -> str:
        """What follows a number of images, such as "with 5 labels". By default, their classes."""
        return ""

    def rejection(self, label: Any) -> str | None:
        """Why an image with this annotation cannot be used, if so."""
        return None

    @abstractmethod
    def encode(self, labels: Sequence[Any]) -> Column: ...

    def stored_truth(self, labels: Sequence[str]) -> Column:
        """From the labels in `images.csv`."""
        return self.encode([self.notation.parse(each) for each in labels])

    def draw(self, picture: NDArray[np.uint8], annotation: Any) -> NDArray[np.uint8]:
        """With an annotation that has a place in the picture drawn over it."""
        return picture

    @property
    @abstractmethod
    def stratum_names(self) -> Sequence[str]: ...

    @abstractmethod
    def strata(self, truth: Column) -> Strata:
        """What the test part and the folds spread evenly."""

    def images_of(self, strata: Sequence[str]) -> str:
        """Those of some strata, for a sentence."""
        return f"images of {quoted(strata)}"

    def subsets(self, truth: Column) -> Mapping[str, Mask]:
        """The kinds of image that are counted, by name."""
        strata = self.strata(truth)
        return {name: strata == number for number, name in enumerate(self.stratum_names)}


class Breakdown(Protocol):
    """A score by class or by range: a dataclass, whose fields become keys of an evaluation."""

    def findings(self) -> list[Finding | None]: ...

    def rows(self) -> tuple[list[str], list[list[str]]]:
        """A header and rows, for the terminal."""


class Scoring(ABC):
    """All that follows from a scored table."""

    metric: ClassVar[Metric]
    mistaken: ClassVar[str] = "went wrong"  # said of the images among its `disagreements`
    chosen_by_log_loss: ClassVar[bool] = False  # otherwise models are chosen by about `metric`

    def measured(self, table: ScoredTable) -> ScoredTable:
        """With any per-image statistics that the rest needs. It is called once on new answers."""
        return table

    @abstractmethod
    def score(self, table: ScoredTable, *, in_full: bool = False) -> Score:
        """It has `metric`, and `in_full` also those that are slower to compute."""

    @abstractmethod
    def compare(self, first: ScoredTable, second: ScoredTable) -> Difference:
        """How much better the first answers are by `metric`, on the same images."""

    @abstractmethod
    def disagreements(self, table: ScoredTable) -> list[Disagreement]:
        """Those most likely to be a wrong label come first."""

    @abstractmethod
    def breakdown(self, table: ScoredTable) -> Breakdown: ...

    @abstractmethod
    def page(self, table: ScoredTable, images: str) -> TaskPage:
        """`images` says which they are, such as "test images"."""

    @abstractmethod
    def columns(self, answers: Answers) -> Mapping[str, Sequence[str | float]]:
        """The answers as columns of `images.csv`: `predicted`, and any others."""

    @abstractmethod
    def from_columns(self, rows: Sequence[Mapping[str, Any]]) -> Answers:
        """Enough of the answers for `compare` and `disagreements`, from those columns."""

    def given(self, table: Given, truth: Column) -> Answers:
        """From another tool's table. Masks and objects come in files of their own instead."""
        raise NotImplementedError


class Task(Labels, Scoring):
    name: ClassVar[str]
    own_options: ClassVar[tuple[str, ...]] = ()  # giving one of them chooses this task
