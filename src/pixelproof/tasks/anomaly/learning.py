"""How a detector is built from good images, and given its threshold."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixelproof.data import Entry, ImageSource
from pixelproof.errors import InputError
from pixelproof.features.registry import BACKBONES, GENERAL
from pixelproof.models.base import Candidate, Context, Outputs
from pixelproof.models.baselines import DUMMY, dummy
from pixelproof.models.presets import HIGHER, SIDES
from pixelproof.models.registry import ANY_TIMM_MODEL, ModelRegistry
from pixelproof.options import Options
from pixelproof.stats.estimates import Floats, balanced_weights
from pixelproof.stats.ids import GroupIds
from pixelproof.stats.ranking import Ranking
from pixelproof.tasks.anomaly.decoder import AlarmThreshold
from pixelproof.tasks.anomaly.heat import localisation
from pixelproof.tasks.anomaly.metrics import AlarmTable
from pixelproof.tasks.anomaly.result import AnomalyResult
from pixelproof.tasks.anomaly.task import Anomaly, Kinds
from pixelproof.tasks.learning import Explanation, HeadLearning
from pixelproof.tasks.logistic import logistic_loss
from pixelproof.tasks.result import Observations
from pixelproof.tasks.table import Answers

_FEWEST = 5  # good images


def _memory(name: str, context: Context) -> Candidate:
    from pixelproof.tasks.anomaly.memory import memory_candidate  # it imports onnx

    return memory_candidate(name, context)


class AnomalyLearning(HeadLearning[Anomaly, AlarmThreshold]):
    result_type = AnomalyResult
    models = ModelRegistry(
        baselines={DUMMY: dummy("answer 'good'")},
        builders=dict.fromkeys(("pixels", *BACKBONES, ANY_TIMM_MODEL), _memory),
        defaults=(GENERAL,),  # without defects, validation could not choose among several
        sides=SIDES | {"best": HIGHER},
    )
    # Only the checks on the data fit a head, to the defects that there are.
    linear_model = "logistic regression"
    width = 1

    def require_learnable(self, targets: Kinds, options: Options) -> None:
        if (targets == self.task.good).sum() < _FEWEST:
            raise InputError(
                f"There are too few '{self.task.good}' images to learn what is normal. Collect at "
                f"least {_FEWEST}, and better a hundred. For a classifier, add a folder for each "
                "class."
            )

    def sample_weights(self, targets: Kinds) -> Floats:
        return len(targets) * balanced_weights(self.task.strata(targets))

    def constant(self, targets: Kinds) -> Outputs:
        return np.zeros(1, np.float32)

    def loss(self, outputs: Outputs, targets: Kinds) -> tuple[Floats, Outputs]:
        return logistic_loss(outputs, (targets != self.task.good)[:, np.newaxis])

    def selection_score(
        self, outputs: Outputs, targets: Kinds, groups: GroupIds
    ) -> tuple[float, ...]:
        """Without defects all models tie, and the first is chosen."""
        defective = targets != self.task.good
        if defective.all() or not defective.any():
            return (1.0,)
        return (1 - Ranking(defective, outputs[:, 0]).auroc().value,)

    def calibrate(
        self, outputs: Outputs, targets: Kinds, groups: GroupIds, options: Options
    ) -> AlarmThreshold:
        good = targets == self.task.good
        if not good.any():
            raise InputError(
                f"The threshold needs held-out '{self.task.good}' images, and all of them are in "
                "one group. Collect separate ones."
            )
        return AlarmThreshold.fit(outputs[good], groups[good], self.task.false_alarms)

    def vote(self, voters: NDArray[Any], targets: Kinds) -> Answers:
        shares = voters @ self.task.strata(targets) / voters.sum(axis=1)
        return {"score": shares, "anomaly": shares > 0.5}

    def unknown_beyond(self, distance: float) -> float:
        """A strange image is what it looks for."""
        return float(np.finfo(np.float32).max)

    def statistics(
        self, explain: Callable[[ImageSource], Explanation], entries: Sequence[Entry]
    ) -> Answers:
        return localisation(explain, entries)

    def result(self, seen: Observations, decoder: AlarmThreshold) -> AnomalyResult:
        good = self.task.good
        return AnomalyResult(
            good=good,
            false_alarms=self.task.false_alarms,
            validation_detection=AlarmTable.of(seen.validation, good),
            test_detection=AlarmTable.of(seen.test, good) if seen.test else None,
        )
