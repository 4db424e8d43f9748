"""How a multi-label model is trained and calibrated."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixelproof.errors import InputError
from pixelproof.models.base import Outputs
from pixelproof.models.baselines import DUMMY, dummy
from pixelproof.models.registry import DEFAULTS, HEADS, NETWORKS, ModelRegistry
from pixelproof.options import Options
from pixelproof.stats.estimates import Floats
from pixelproof.stats.ids import GroupIds, Mask
from pixelproof.tasks.learning import HeadLearning
from pixelproof.tasks.logistic import logistic_loss
from pixelproof.tasks.multilabel.decoder import PlattScaling, platt
from pixelproof.tasks.multilabel.metrics import label_parts
from pixelproof.tasks.multilabel.result import LabelRecord, MultilabelResult
from pixelproof.tasks.multilabel.task import Multilabel
from pixelproof.tasks.per_class import class_records
from pixelproof.tasks.result import Observations
from pixelproof.tasks.table import Answers


class MultilabelLearning(HeadLearning[Multilabel, PlattScaling]):
    result_type = MultilabelResult
    models = ModelRegistry(
        baselines={DUMMY: dummy("share of each label")},
        builders=HEADS | NETWORKS,
        defaults=DEFAULTS,
    )
    linear_model = "one logistic regression for each label"

    def require_learnable(self, targets: Mask, options: Options) -> None:
        if not self.task.labels:
            raise InputError("No image has a label. Name their column with --label-column.")

    def constant(self, targets: Mask) -> Outputs:
        odds = (targets.sum(axis=0) + 0.5) / ((~targets).sum(axis=0) + 0.5)
        return np.asarray(np.log(odds), dtype=np.float32)

    def loss(self, outputs: Outputs, targets: Mask) -> tuple[Floats, Outputs]:
        return logistic_loss(outputs, targets)

    def selection_score(
        self, outputs: Outputs, targets: Mask, groups: GroupIds
    ) -> tuple[float, ...]:
        """Calibrated log loss, which varies less by chance than average precision does."""
        slopes, intercepts = platt(outputs, targets, groups)
        return (float(logistic_loss(outputs * slopes + intercepts, targets)[0].mean()),)

    def calibrate(
        self, outputs: Outputs, targets: Mask, groups: GroupIds, options: Options
    ) -> PlattScaling:
        return PlattScaling.fit(self.task.labels, outputs, targets, groups)

    def vote(self, voters: NDArray[Any], targets: Mask) -> Answers:
        shares = voters @ targets.astype(float) / voters.sum(axis=1, keepdims=True)
        return {"probabilities": shares, "present": shares > 0.5}

    def result(self, seen: Observations, decoder: PlattScaling) -> MultilabelResult:
        records = class_records(seen, self.task.labels, self.task.subsets, label_parts)
        per_label = [
            LabelRecord(**vars(record), slope=slope, intercept=intercept, threshold=threshold)
            for record, slope, intercept, threshold in zip(
                records, decoder.slopes, decoder.intercepts, decoder.thresholds, strict=True
            )
        ]
        return MultilabelResult(
            labels=self.task.labels, separator=self.task.separator, per_label=per_label
        )
