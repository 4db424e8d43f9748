"""The task itself: its targets, its loss, its calibration and its score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from pixelproof.data import Notation, natural_key
from pixelproof.data.names import some_of
from pixelproof.errors import InputError
from pixelproof.models.base import Outputs, Solver
from pixelproof.models.registry import DEFAULTS, HEADS, NETWORKS, ModelRegistry
from pixelproof.options import Options
from pixelproof.stats.estimates import Difference, Floats, balanced_weights
from pixelproof.stats.ids import ClassIds, GroupIds, Mask, Strata
from pixelproof.stats.scores import Metric, Score
from pixelproof.tasks.base import (
    MOST_COLUMNS,
    MOST_LABELS,
    Decoded,
    Disagreement,
    Observations,
    Predicted,
    Task,
    TaskResult,
    unrounded,
)
from pixelproof.tasks.classification import discriminant, metrics
from pixelproof.tasks.classification.baselines import BASELINES, logits_of
from pixelproof.tasks.classification.calibration import fit_temperature, log_loss, log_softmax
from pixelproof.tasks.classification.catching import Threshold, catching_threshold
from pixelproof.tasks.classification.decoder import TemperatureScaling
from pixelproof.tasks.classification.result import ClassificationResult

_ABSENT_LOGIT = -1e4  # for a class that the training images lack


@dataclass(frozen=True)
class Classification(Task[TemperatureScaling]):
    name: ClassVar[str] = "classification"
    metric: ClassVar[Metric] = metrics.BALANCED_ACCURACY
    models: ClassVar[ModelRegistry] = ModelRegistry(
        baselines=BASELINES, builders=HEADS | NETWORKS, defaults=DEFAULTS
    )
    result_type: ClassVar[type[TaskResult]] = ClassificationResult
    own_options: ClassVar[tuple[str, ...]] = ("catch",)
    linear_model = "class-weighted logistic regression"

    classes: tuple[str, ...]

    @classmethod
    def from_labels(
        cls, labels: Sequence[str], options: Options, notation: Notation | None = None
    ) -> Self:
        if len(classes := sorted(set(labels), key=natural_key)) > MOST_LABELS:
            raise InputError(
                f"There are {len(classes):,} classes ({some_of(classes)}); the limit is "
                f"{MOST_LABELS:,}. If these are not classes, use --class-level or --label-column."
            )
        return cls(tuple(classes))

    @property
    def choices(self) -> Sequence[str]:
        return self.classes

    @property
    def stratum_names(self) -> Sequence[str]:
        return self.classes

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.classes)}

    def require_learnable(self, options: Options) -> None:
        if len(self.classes) < 2:
            raise InputError(
                f"The images to learn from are all of one class, {self.classes[0]!r}, and a "
                "classifier needs two or more. Put each class in a folder of its own inside DATA, "
                "or use --task anomaly to learn what is normal."
            )
        if options.catch and len(self.classes) != 2:
            raise InputError(
                f"--catch needs two classes, and there are {len(self.classes)}. Leave it out, or "
                "merge the other classes into one."
            )
        if options.catch and options.catch[0] not in self.classes:
            raise InputError(
                f"--catch names {options.catch[0]!r}. The classes are {' and '.join(self.classes)}."
            )

    def rejection(self, label: str) -> str | None:
        return None if label in self._ids else f"class '{label}' has no training image"

    def encode(self, labels: Sequence[str]) -> ClassIds:
        return np.array([self._ids[label] for label in labels], dtype=np.intp)

    def strata(self, targets: ClassIds) -> Strata:
        return targets

    @property
    def width(self) -> int:
        return len(self.classes)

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
        decoder = TemperatureScaling(classes=self.classes, temperature=temperature)
        if options.catch is None:
            return decoder
        label, share = options.catch
        if not (wanted := targets == self._ids[label]).any():
            raise InputError(
                f"--catch needs held-out images of {label!r} to set its threshold, and all of them "
                "are in one group. Collect more separate examples of it."
            )
        probability = decoder(outputs)["probabilities"][:, self._ids[label]]
        threshold = catching_threshold(probability, wanted, share, len(np.unique(groups[wanted])))
        return replace(decoder, catch=Threshold(label=label, share=share, threshold=threshold))

    def vote(self, voters: NDArray[Any], targets: ClassIds) -> Decoded:
        from scipy.sparse import csr_array

        ballots = balanced_weights(targets), (np.arange(len(targets)), targets)
        votes = (csr_array(voters) @ csr_array(ballots, (len(targets), self.width))).toarray()
        return {"probabilities": votes / votes.sum(axis=1, keepdims=True)}

    def columns(self, decoded: Decoded) -> Mapping[str, Sequence[str | float]]:
        probabilities = decoded["probabilities"]
        each_class = zip(self.classes, probabilities.T, strict=True)
        return {
            "predicted": [self.classes[number] for number in probabilities.argmax(axis=1)],
            "probability": probabilities.max(axis=1).tolist(),
            **{f"p_{name}": unrounded(e) for name, e in each_class if self.width <= MOST_COLUMNS},
        }

    def from_columns(self, rows: Sequence[Mapping[str, Any]]) -> Decoded:
        answers = self.encode([row["predicted"] for row in rows])
        return {"probabilities": np.eye(self.width, dtype=np.float32)[answers]}

    def agree(self, first: Decoded, second: Decoded) -> Mask:
        answers = (each["probabilities"].argmax(axis=1) for each in (first, second))
        return np.asarray(np.equal(*answers))

    def heat_map(self, regions: Floats, answer: Decoded) -> Floats:
        return np.asarray(regions[..., answer["probabilities"].argmax()] - regions.mean(axis=-1))

    def score(self, predicted: Predicted, *, in_full: bool = False) -> Score:
        score = metrics.score(predicted.targets, metrics.likeliest(predicted), predicted.groups)
        return metrics.with_class_means(score, predicted) if in_full else score

    def compare(self, first: Predicted, second: Predicted) -> Difference:
        answers = metrics.likeliest(first), metrics.likeliest(second)
        return metrics.paired_difference(first.targets, *answers, first.groups)

    def disagreements(self, predicted: Predicted) -> list[Disagreement]:
        """By how many times likelier the answer is than the label."""
        probabilities, answers = predicted.decoded["probabilities"], metrics.likeliest(predicted)
        confidence = probabilities.max(axis=1)
        ratio = probabilities[np.arange(len(answers)), predicted.targets] / confidence
        wrong = np.flatnonzero(answers != predicted.targets)
        return [
            Disagreement(
                row=row,
                suggested=self.classes[answers[row]],
                probability=float(confidence[row]),
                strength=_times_likelier(ratio[row]),
            )
            for row in wrong[np.argsort(ratio[wrong], kind="stable")].tolist()
        ]

    def analyse(self, seen: Observations, decoder: TemperatureScaling) -> ClassificationResult:
        return ClassificationResult.of(seen, decoder)


def _times_likelier(inverse: float) -> str:
    times = "over 10,000" if inverse < 1e-4 else f"{float(f'{1 / inverse:.2g}'):,g}"
    return f"{times} times as likely as its label"
