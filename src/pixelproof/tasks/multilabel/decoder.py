"""From logits to a calibrated probability, and a yes or no, for each label."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from pixelproof.models.base import Outputs
from pixelproof.stats.estimates import Floats
from pixelproof.stats.ids import GroupIds, Mask
from pixelproof.stats.ranking import Ranking
from pixelproof.tasks.learning import HeadDecoder, MistakeMap
from pixelproof.tasks.logistic import sigmoid
from pixelproof.tasks.table import Answers

if TYPE_CHECKING:
    from pixelproof.features.graphs import GraphBuilder, TensorType

_SLOPES = (0.01, 20.0)  # above zero, so that held-out labels can never turn a ranking round
_SHRINKAGE = 1.0  # of each label's slope towards the mean one, which steadies the rare labels
_LEAST_THRESHOLD = 0.25  # or a label that was not learned would be given to every image


@dataclass(frozen=True, kw_only=True)
class PlattScaling(HeadDecoder):
    labels: tuple[str, ...]
    slopes: tuple[float, ...]
    intercepts: tuple[float, ...]
    thresholds: tuple[float, ...]  # the probability from which a label is given

    @classmethod
    def fit(
        cls, labels: tuple[str, ...], outputs: Outputs, targets: Mask, groups: GroupIds
    ) -> Self:
        slopes, intercepts = platt(outputs, targets, groups)
        plain = cls(
            labels=labels,
            slopes=tuple(slopes.tolist()),
            intercepts=tuple(intercepts.tolist()),
            thresholds=(0.5,) * len(labels),
        )
        chances = plain(outputs)["probabilities"]
        return replace(plain, thresholds=tuple(map(_threshold, targets.T, chances.T)))

    @property
    def metadata(self) -> Mapping[str, object]:
        return {"classes": self.labels, "thresholds": self.thresholds}

    def __call__(self, outputs: Outputs) -> Answers:
        chances = sigmoid(outputs * np.array(self.slopes) + self.intercepts).astype(np.float32)
        return {
            "probabilities": chances,
            "present": chances >= np.array(self.thresholds, np.float32),
        }

    def extend(self, graph: "GraphBuilder") -> Mapping[str, "TensorType"]:
        logits = graph.add("Add", graph.add("Mul", "outputs", self.slopes), self.intercepts)
        # The runtime's own Sigmoid is too coarse for small probabilities, and would tie them.
        odds = graph.add("Exp", graph.add("Min", graph.add("Neg", logits), 80.0))
        graph.add("Reciprocal", graph.add("Add", odds, 1.0), name="probabilities")
        graph.add("GreaterOrEqual", "probabilities", self.thresholds, name="present")
        shape: list[int | str] = ["N", len(self.labels)]
        return {"probabilities": (np.float32, shape), "present": (np.bool_, shape)}

    def mistake_map(self, regions: Floats, outputs: Outputs, truth: Any) -> MistakeMap:
        given = self(outputs[np.newaxis])["present"][0]
        return MistakeMap.of(regions, outputs, (given.astype(float) - truth) * self.slopes)


def platt(logits: Floats, targets: Mask, groups: GroupIds) -> tuple[Floats, Floats]:
    """Each label's slope and intercept. Groups without an error do not prove certainty."""
    from scipy.optimize import minimize

    yes, no = ([len(np.unique(groups[rows])) for rows in side.T] for side in (targets, ~targets))
    soft = np.where(targets, 1 - 1 / (np.array(yes) + 2), 1 / (np.array(no) + 2))
    centres, width = logits.mean(axis=0, dtype=float), logits.shape[1]
    centred = logits - centres

    def loss_and_gradient(flat: NDArray[np.float64]) -> tuple[float, Floats]:
        slopes, intercepts = flat.reshape(2, width)
        scaled, apart = centred * slopes + intercepts, slopes - slopes.mean()
        error = sigmoid(scaled) - soft
        loss = (np.logaddexp(0, scaled) - soft * scaled).sum() + _SHRINKAGE * apart @ apart / 2
        return float(loss), np.append((error * centred).sum(0) + _SHRINKAGE * apart, error.sum(0))

    start, bounds = np.append(np.ones(width), centres), [_SLOPES] * width + [(None, None)] * width
    best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds)
    slopes, intercepts = best.x.reshape(2, width)
    return slopes, intercepts - slopes * centres


def _threshold(positive: Mask, chances: Floats) -> float:
    """For calibrated probabilities, F1 is highest at half of its own highest value.

    That varies less from sample to sample than the threshold at which it was reached.
    """
    if positive.all() or not positive.any():
        return 0.5
    _, recall, precision = Ranking(positive, chances).curves()
    half_of_f1 = (recall * precision / np.maximum(recall + precision, 1e-12)).max()
    return max(round(float(half_of_f1), 3), _LEAST_THRESHOLD)
