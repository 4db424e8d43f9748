"""How a regression is trained and calibrated."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixelproof.errors import InputError
from pixelproof.models.base import Outputs
from pixelproof.models.baselines import DUMMY, dummy
from pixelproof.models.presets import BALANCED, GRID
from pixelproof.models.registry import DEFAULTS, HEADS, NETWORKS, ModelRegistry
from pixelproof.options import Options
from pixelproof.stats.estimates import Floats
from pixelproof.stats.ids import GroupIds
from pixelproof.tasks.learning import HeadLearning
from pixelproof.tasks.regression.decoder import ValueDecoder
from pixelproof.tasks.regression.records import Errors
from pixelproof.tasks.regression.result import RegressionResult
from pixelproof.tasks.regression.task import Regression
from pixelproof.tasks.result import Observations
from pixelproof.tasks.table import Answers

_HUBER = 0.5  # in spreads: a larger miss counts in proportion, as it does in the reported error
_FURTHEST = 4.0  # in spreads from the median: for least squares, a slip counts as no further
_NETWORK_HUBER = 0.1  # nearly the absolute error, which is what the score measures


def _huber(misses: Outputs, bend: float) -> tuple[Floats, Outputs]:
    gradient = misses.clip(-bend, bend)
    return (gradient * (misses - gradient / 2)).sum(axis=1), gradient


class RegressionLearning(HeadLearning[Regression, ValueDecoder]):
    result_type = RegressionResult
    models = ModelRegistry(
        baselines={DUMMY: dummy("median")},
        builders=HEADS | NETWORKS,
        defaults=DEFAULTS,
        balanced=(*BALANCED, GRID),
    )
    linear_model = "ridge regression with the Huber loss"
    penalty = 3.0
    is_quantity = True

    def require_learnable(self, targets: Floats, options: Options) -> None:
        if not np.ptp(targets):
            raise InputError(
                f"Every image has the value {targets[0]:g}, so there is nothing to learn. Add "
                "images with other values, or name their column with --label-column."
            )

    @property
    def width(self) -> int:
        return len(self.task.values.scales)

    def _standardised(self, targets: Floats) -> Outputs:
        columns = [scale.standardise(targets) for scale in self.task.values.scales]
        return np.stack(columns, axis=1, dtype=np.float32)

    def constant(self, targets: Floats) -> Outputs:
        return np.asarray(self._standardised(np.median(targets, keepdims=True))[0])

    def loss(self, outputs: Outputs, targets: Floats) -> tuple[Floats, Outputs]:
        return _huber(outputs - self._standardised(targets), _HUBER)

    def network_loss(self, outputs: Outputs, targets: Floats) -> tuple[Floats, Outputs]:
        losses, gradient = _huber(outputs - self._standardised(targets), _NETWORK_HUBER)
        return losses / _NETWORK_HUBER, gradient / _NETWORK_HUBER

    def residuals(self, targets: Floats, offset: Outputs) -> Outputs:
        """The values themselves. The Huber loss's gradient would cut off most of them."""
        return np.asarray(self._standardised(targets) - offset).clip(-_FURTHEST, _FURTHEST)

    def selection_score(
        self, outputs: Outputs, targets: Floats, groups: GroupIds
    ) -> tuple[float, ...]:
        return (ValueDecoder.fit(outputs, targets, self.task.values).error(outputs, targets),)

    def calibrate(
        self, outputs: Outputs, targets: Floats, groups: GroupIds, options: Options
    ) -> ValueDecoder:
        decoder = ValueDecoder.fit(outputs, targets, self.task.values)
        return decoder.with_interval(outputs, targets, groups)

    def vote(self, voters: NDArray[Any], targets: Floats) -> Answers:
        return {"value": np.array([np.median(targets[row]) for row in voters])}

    def result(self, seen: Observations, decoder: ValueDecoder) -> RegressionResult:
        values = self.task.values
        return RegressionResult(
            values=values,
            calibration=decoder,
            validation_residuals=Errors.of(seen.validation, values),
            test_residuals=Errors.of(seen.test, values) if seen.test else None,
        )
