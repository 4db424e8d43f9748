"""What a run records of each label."""

from dataclasses import dataclass

import numpy as np

from pixelproof.tasks.base import Observations
from pixelproof.tasks.multilabel.decoder import PlattScaling
from pixelproof.tasks.multilabel.metrics import LabelPart, label_parts


@dataclass(frozen=True, kw_only=True)
class LabelRecord:
    name: str
    train_images: int
    train_groups: int
    test_images: int
    slope: float  # with `intercept`, from its logit to the calibrated one
    intercept: float
    threshold: float
    validation: LabelPart
    test: LabelPart | None


def label_records(seen: Observations, decoder: PlattScaling) -> list[LabelRecord]:
    validation, test = label_parts(seen.validation), seen.test and label_parts(seen.test)
    return [
        LabelRecord(
            name=name,
            train_images=int(seen.training_targets[:, at].sum()),
            train_groups=len(np.unique(seen.training_groups[seen.training_targets[:, at]])),
            test_images=int(seen.test_targets[:, at].sum()),
            slope=decoder.slopes[at],
            intercept=decoder.intercepts[at],
            threshold=decoder.thresholds[at],
            validation=validation[at],
            test=test[at] if test else None,
        )
        for at, name in enumerate(decoder.labels)
    ]
