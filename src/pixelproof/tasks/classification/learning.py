"""How a classifier is trained and calibrated."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixelproof.errors import InputError
from pixelproof.models.base import Outputs, Solver
from pixelproof.models.registry import DEFAULTS, HEADS, NETWORKS, ModelRegistry
from pixelproof.options import Options
from pixelproof.stats.estimates import Floats, balanced_weights
from pixelproof.stats.ids import ClassIds, GroupIds
from pixelproof.tasks.classification import discriminant
from pixelproof.tasks.classification.baselines import BASELINES, logits_of
from pixelproof.tasks.classification.calibration import fit_temperature, log_loss, log_softmax
from pixelproof.tasks.classification.catching import Catch, Threshold, catching_threshold
from pixelproof.tasks.classification.decoder import TemperatureScaling
from pixelproof.tasks.classification.metrics import class_parts
from pixelproof.tasks.classification.records import Calibration, with_confusions
from pixelproof.tasks.classification.result import ClassificationResult
from pixelproof.tasks.classification.task import Classification
from pixelproof.tasks.learning import HeadLearning
from pixelproof.tasks.per_class import class_records
from pixelproof.tasks.result import Observations
from pixelproof.tasks.table import Answers

_ABSENT_LOGIT = -1e4  # for a class that the training images lack


class ClassLearning(HeadLearning[Classification, TemperatureScaling]):
    result_type = ClassificationResult
    models = ModelRegistry(baselines=BASELINES, builders=HEADS | NETWORKS, defaults=DEFAULTS)
    linear_model = "class-weighted logistic regression"

    def require_learnable(self, targets: ClassIds, options: Options) -> None:
        classes = self.task.classes
        if len(classes) < 2:
            raise InputError(
                f"The images to learn from are all of one class, {classes[0]!r}, and a "
                "classifier needs two or more. Put each class in a folder of its own inside DATA, "
                "or use --task anomaly to learn what is normal."
            )
        if options.catch and len(classes) != 2:
            raise InputError(
                f"--catch needs two classes, and there are {len(classes)}. Leave it out, or "
                "merge the other classes into one."
            )
        if options.catch and options.catch[0] not in classes:
            raise InputError(
                f"--catch names {options.catch[0]!r}. The classes are {' and '.join(classes)}."
            )

    @property
    def penalty(self) -> float:
        return 2 if self.width == 2 else 1  # of two classes, each has half of the one logit

    def closed_form(self, targets: ClassIds) -> Solver | None:
        return discriminant.closed_form(targets, self.width)

    def sample_weights(self, targets: ClassIds) -> Floats:
        return len(targets) * balanced_weights(targets)

    def offset(self, targets: ClassIds) -> Outputs:
        present = np.bincount(targets, minlength=self.width) > 0
        return np.where(present, 0, _ABSENT_LOGIT).astype(np.float32)

    def constant(self, targets: ClassIds) -> Outputs:
        return logits_of(np.bincount(targets, minlength=self.width) / len(targets))

    def loss(self, outputs: Outputs, targets: ClassIds) -> tuple[Floats, Outputs]:
        rows, logs = np.arange(len(targets)), log_softmax(outputs)
        gradient = np.exp(logs, dtype=np.float32)
        gradient[rows, targets] -= 1
        return -logs[rows, targets], gradient

    def selection_score(
        self, outputs: Outputs, targets: ClassIds, groups: GroupIds
    ) -> tuple[float, ...]:
        """Calibrated log loss, which one lucky image cannot turn as it can accuracy."""
        temperature = fit_temperature(outputs, targets, len(np.unique(groups)))
        return (log_loss(outputs / temperature, targets),)

    def calibrate(
        self, outputs: Outputs, targets: ClassIds, groups: GroupIds, options: Options
    ) -> TemperatureScaling:
        temperature = fit_temperature(outputs, targets, len(np.unique(groups)))
        decoder = TemperatureScaling(classes=self.task.classes, temperature=temperature)
        if options.catch is None:
            return decoder
        label, share = options.catch
        number = self.task.classes.index(label)
        wanted = targets == number
        if not wanted.any():
            raise InputError(
                f"--catch needs held-out images of {label!r} to set its threshold, and all of them "
                "are in one group. Collect more separate examples of it."
            )
        probability = decoder(outputs)["probabilities"][:, number]
        threshold = catching_threshold(probability, wanted, share, len(np.unique(groups[wanted])))
        return replace(decoder, catch=Threshold(label=label, share=share, threshold=threshold))

    def vote(self, voters: NDArray[Any], targets: ClassIds) -> Answers:
        from scipy.sparse import csr_array

        ballots = balanced_weights(targets), (np.arange(len(targets)), targets)
        votes = (csr_array(voters) @ csr_array(ballots, (len(targets), self.width))).toarray()
        return {"probabilities": votes / votes.sum(axis=1, keepdims=True)}

    def result(self, seen: Observations, decoder: TemperatureScaling) -> ClassificationResult:
        classes, catch = self.task.classes, None
        if flag := decoder.catch:
            test = flag.tally(seen.test, classes) if seen.test else None
            catch = Catch(
                **asdict(flag), validation=flag.tally(seen.validation, classes), test=test
            )
        records = class_records(seen, classes, self.task.subsets, class_parts)
        return ClassificationResult(
            classes=classes,
            per_class=with_confusions(records, seen),
            calibration=Calibration.of(seen, decoder.temperature),
            catch=catch,
            positive=self.task.positive,
        )
