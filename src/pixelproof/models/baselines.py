"""Models that are there for comparison and never chosen. They may use only the thumbnails."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from pixelproof.features.image_set import ImageSet
from pixelproof.models.base import Outputs, Predictor, TrainingSet
from pixelproof.models.description import Description
from pixelproof.models.validation import CrossValidation, Learner
from pixelproof.stats.ids import Mask

DUMMY = "dummy"  # every run has it, and says whether the chosen model beats it


@dataclass(frozen=True)
class FittedBaseline(Predictor):
    answer: Callable[[ImageSet], Outputs]
    parameters: int = 0

    def outputs(self, images: ImageSet) -> Outputs:
        return self.answer(images)


@dataclass(frozen=True)
class Baseline(Learner[FittedBaseline]):
    description: Description
    fit_one: Callable[[TrainingSet], FittedBaseline]
    refit_each_fold: bool = True

    def fit(self, examples: TrainingSet, learning: Sequence[Mask]) -> list[FittedBaseline]:
        if not self.refit_each_fold:
            return [self.fit_one(examples)] * len(learning)
        return [self.fit_one(examples.take(mask)) for mask in learning]

    def describe(self, validation: CrossValidation[FittedBaseline]) -> Description:
        return self.description


def dummy(answer: str) -> Baseline:
    """The model that ignores the image. `answer` says what it gives, such as "median"."""

    def fit(examples: TrainingSet) -> FittedBaseline:
        constant = examples.head_objective.constant(examples.targets)
        return FittedBaseline(lambda images: np.tile(constant, (len(images), 1)))

    about = Description(kind="baseline", summary=f"always the {answer}", details={"answer": answer})
    # What a fold leaves commonest is rarest in that fold, so refitting would score below chance.
    return Baseline(about, fit, refit_each_fold=False)
