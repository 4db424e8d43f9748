"""Models that are there for comparison and never chosen. They may use only the thumbnails."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from pixelproof.features.image_set import ImageSet
from pixelproof.models.base import Outputs, TrainingSet
from pixelproof.models.description import Description

DUMMY = "dummy"  # every run has it, and says whether the chosen model beats it


@dataclass(frozen=True)
class FittedBaseline:
    parameters: int
    outputs: Callable[[ImageSet], Outputs]
    files: Mapping[str, bytes] = field(default_factory=dict)


@dataclass(frozen=True)
class BaselineResult:
    description: Description
    outputs: Outputs
    predictor: Callable[[], FittedBaseline]


@dataclass(frozen=True)
class SimpleBaseline:
    description: Description
    fit: Callable[[TrainingSet], FittedBaseline]
    refit_each_fold: bool = True

    def cross_validate(self, examples: TrainingSet) -> BaselineResult:
        outputs = examples.blank_outputs()
        for held in examples.fold_masks():
            learning = examples.take(~held) if self.refit_each_fold else examples
            outputs[held] = self.fit(learning).outputs(examples.images.take(held))
        return BaselineResult(self.description, outputs, lambda: self.fit(examples))


def dummy(answer: str) -> SimpleBaseline:
    """The model that ignores the image. `answer` says what it gives, such as "median"."""

    def fit(examples: TrainingSet) -> FittedBaseline:
        constant = examples.objective.constant(examples.targets)
        return FittedBaseline(0, lambda images: np.tile(constant, (len(images), 1)))

    about = Description(kind="baseline", summary=f"always the {answer}", details={"answer": answer})
    # What a fold leaves commonest is rarest in that fold, so refitting would score below chance.
    return SimpleBaseline(about, fit, refit_each_fold=False)
