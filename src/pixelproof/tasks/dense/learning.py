"""How masks and objects are learned: by one decoder on frozen features."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from pixelproof.dense.presets import EFFORTS
from pixelproof.errors import InputError
from pixelproof.features.registry import GENERAL
from pixelproof.models.base import Candidate, Context, Outputs, Targets, TrainingSet
from pixelproof.models.baselines import DUMMY, Baseline, FittedBaseline
from pixelproof.models.description import Description
from pixelproof.models.presets import FINETUNE, SearchStep
from pixelproof.models.registry import ModelRegistry
from pixelproof.options import Options
from pixelproof.stats.ids import GroupIds
from pixelproof.tasks.dense.task import DenseTask
from pixelproof.tasks.learning import Decoder, Learning
from pixelproof.tasks.per_class import class_records
from pixelproof.tasks.result import Observations
from pixelproof.tasks.table import Answers, ScoredTable

DECODER = "decoder"

OwnTask = TypeVar("OwnTask", bound=DenseTask)


def _decoder(name: str, context: Context) -> Candidate:
    from pixelproof.dense.candidate import dense_candidate  # it imports torch

    if name.partition(":")[2] not in ("", GENERAL):
        raise InputError(
            f"Masks and boxes are learned on {GENERAL} alone. Use --models {FINETUNE}."
        )
    return dense_candidate(context, is_tuned=name != DECODER)


def _tuning_gigaflops(context: Context, training: int) -> float:
    return EFFORTS[context.options.preset].tuning_gigaflops(training, context.image_side)


def dense_models(constant_answer: str) -> ModelRegistry:
    def fit(examples: TrainingSet) -> FittedBaseline:
        assert isinstance(examples.objective, DenseLearning)
        answer = examples.objective.constant(examples.targets)
        return FittedBaseline(lambda images: np.full(len(images), answer))

    about = Description(kind="baseline", summary=f"always {constant_answer}")
    baselines = {DUMMY: Baseline(about, fit, refit_each_fold=False)}
    return ModelRegistry(
        baselines=baselines,
        builders=dict.fromkeys((DECODER, FINETUNE), _decoder),
        defaults=(DECODER,),
        best=[SearchStep(names=(FINETUNE,), gigaflops=_tuning_gigaflops)],
    )


@dataclass(frozen=True)
class DenseDecoder(Decoder):
    """The model's outputs are its answers already. Only their reading is calibrated."""

    name: str  # of the answer
    task: DenseTask  # with what was calibrated
    about: Mapping[str, object]

    @property
    def metadata(self) -> Mapping[str, object]:
        legend = self.task.legend
        return {"classes": legend.classes, "has_background": legend.has_background, **self.about}

    def __call__(self, outputs: Outputs) -> Answers:
        return {self.name: outputs}

    def applied_to(self, task: Any) -> DenseTask:
        return self.task


class DenseLearning(Learning[OwnTask, DenseDecoder]):
    @abstractmethod
    def constant(self, targets: Targets) -> Any:
        """The best answer of a model that ignores the image."""

    def require_learnable(self, targets: Targets, options: Options) -> None:
        if len(self.task.classes) <= (self.task.kind == "masks"):
            raise InputError(
                "Nothing is marked in the images to learn from, or only one class fills them all. "
                "Check the annotation files, and mark what is to be found."
            )

    def selection_score(
        self, outputs: Outputs, targets: Targets, groups: GroupIds
    ) -> tuple[float, ...]:
        decoder = self.calibrate(outputs, targets, groups, Options())
        table = ScoredTable(truth=targets, answers=decoder(outputs), groups=groups)
        score = decoder.task.score(decoder.task.measured(table))
        return (1 - decoder.task.metric.of(score).value,)

    def _common_fields(self, seen: Observations, decoder: DenseDecoder) -> dict[str, Any]:
        task = decoder.task
        records = class_records(seen, task.classes, task.subsets, task.class_parts)
        return {"classes": task.classes, "legend": task.source, "per_class": records}
