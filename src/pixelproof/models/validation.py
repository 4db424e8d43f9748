"""The fold loop. A `Learner` says how to fit on some rows, and `CrossValidation` does the rest."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from pixelproof.features.extractor import Extractor
from pixelproof.features.image_set import ImageSet
from pixelproof.models.base import Fold, Outputs, Predictor, RegionMap, TrainingSet
from pixelproof.models.description import Description
from pixelproof.stats.ids import Mask, Rows
from pixelproof.workers import in_parallel

Model = TypeVar("Model", bound=Predictor)


class Learner(ABC, Generic[Model]):
    """A kind of model with its settings fixed. Only `fit` and `describe` have no default.

    It serves one set of images, so it may keep what no label goes into, such as a kernel.
    """

    # Whether its models answer side by side, one core each, on features that are already stored.
    answers_in_parallel: ClassVar[bool] = False

    @abstractmethod
    def fit(self, examples: TrainingSet, learning: Sequence[Mask]) -> Sequence[Model]:
        """One model for each mask of examples. They come in one call, so they can share work."""

    @abstractmethod
    def describe(self, validation: "CrossValidation[Model]") -> Description: ...

    @property
    def inputs(self) -> Sequence[Extractor]:
        """What its models ask of new images, so that one pass serves those of every fold."""
        return []

    @property
    def is_slow(self) -> bool:
        """Whether no check has the time to repeat a fit, as with a fine-tuned backbone."""
        return False

    def choose_folds(self, examples: TrainingSet, folds: Sequence[Fold]) -> Sequence[Fold]:
        return folds

    def held_out_outputs(self, model: Model, examples: TrainingSet, held: Mask) -> Outputs:
        return model.outputs(examples.images.take(held))

    def refit(self, validation: "CrossValidation[Model]") -> Model:
        examples = validation.examples
        return self.fit(examples, [np.ones(len(examples), bool)])[0]

    def cross_validate(
        self, examples: TrainingSet, usable: Mask | None = None
    ) -> "CrossValidation[Model]":
        """Fit a model without each fold, from the `usable` examples alone, and answer that fold."""
        folds = self.choose_folds(examples, examples.split(usable))
        return self.answer(examples, folds, self.fit(examples, [fold.learning for fold in folds]))

    def answer(
        self, examples: TrainingSet, folds: Sequence[Fold], models: Sequence[Model]
    ) -> "CrossValidation[Model]":
        """The same for models that are already fitted, as they are along a path of warm starts."""

        def answer_fold(number: int) -> Outputs:
            return self.held_out_outputs(models[number], examples, folds[number].held)

        run = in_parallel if self.answers_in_parallel else map
        outputs = examples.objective.blank_outputs(len(examples))
        for fold, answers in zip(folds, run(answer_fold, range(len(folds))), strict=True):
            outputs[fold.held] = answers
        return CrossValidation(self, examples, folds, models, outputs)


@dataclass(frozen=True)
class CrossValidation(Generic[Model]):
    learner: Learner[Model]
    examples: TrainingSet
    folds: Sequence[Fold]
    models: Sequence[Model]  # one for each fold, which it never saw
    outputs: Outputs  # from those models; blank for images that were not held out
    _refitted: list[Model] = field(default_factory=list, init=False)  # once it is

    @cached_property
    def description(self) -> Description:
        return self.learner.describe(self)

    @property
    def is_trained(self) -> bool:
        return self.description.is_trained or self.learner.is_slow

    @cached_property
    def score(self) -> tuple[float, ...]:
        return self.examples.selection_score(self.outputs)

    def repeat(self, examples: TrainingSet, usable: Mask | None = None) -> Outputs:
        """Held-out outputs with the same settings, for the same images, perhaps in other folds."""
        return self.learner.cross_validate(examples, usable).outputs

    def rescore(self, rows: Rows, altered: ImageSet) -> Outputs:
        """Outputs for altered copies of the held-out examples at `rows`, from the same models."""
        altered.embed(self.learner.inputs)
        outputs = self.examples.objective.blank_outputs(len(rows))
        for model, positions in self._models_without(rows):
            outputs[positions] = model.outputs(altered.take(positions))
        return outputs

    def regions(self, rows: Rows) -> list[RegionMap] | None:
        """A map for each of those examples, or None where the models give no maps."""
        maps: dict[int, RegionMap] = {}
        for model, positions in self._models_without(rows):
            found = model.regions(self.examples.images.take(rows[positions]))
            if found is None:
                return None
            maps.update(zip(positions.tolist(), found, strict=True))
        return [maps[position] for position in range(len(rows))]

    def refit(self) -> Model:
        """The model fitted on every example."""
        if not self._refitted:
            self._refitted.append(self.learner.refit(self))
        return self._refitted[0]

    def predictor(self) -> Model:
        """The model to test, if another is chosen. A network is not trained again for that."""
        is_at_hand = bool(self._refitted)  # as it is for a member of the chosen blend
        return self.models[0] if self.is_trained and not is_at_hand else self.refit()

    def model_without(self, held: Mask) -> Model:
        """One that never saw these examples, which are those of one of the set's folds."""
        pairs = zip(self.models, self.folds, strict=True)
        return next(model for model, fold in pairs if fold.held[held].all())

    def _models_without(self, rows: Rows) -> Iterator[tuple[Model, Rows]]:
        """Each model that held out some of `rows`, and their positions among `rows`."""
        for model, fold in zip(self.models, self.folds, strict=True):
            if fold.held[rows].any():
                yield model, np.flatnonzero(fold.held[rows])


def best(validations: Iterable[CrossValidation[Any]]) -> CrossValidation[Any]:
    """Of several that held out the same images."""
    return min(validations, key=lambda each: each.score)
