"""From a model's output to a score, in which the threshold is 1."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from pixelproof.models.base import Outputs
from pixelproof.stats.conformal import upper_bound
from pixelproof.stats.estimates import Floats
from pixelproof.stats.ids import GroupIds
from pixelproof.tasks.base import Decoded

if TYPE_CHECKING:
    from pixelproof.features.graphs import GraphBuilder, TensorType

GOOD, ANOMALY = "good", "anomaly"


@dataclass(frozen=True, kw_only=True)
class AlarmThreshold:
    zero: float  # the output whose score is 0
    unit: float  # how far above that the threshold lies

    @classmethod
    def fit(cls, good: Outputs, groups: GroupIds, false_alarms: float) -> Self:
        """From the outputs of held-out good images."""
        zero, threshold = (
            min(float(good.min()), 0),
            upper_bound(good[:, 0], groups, 1 - false_alarms),
        )
        # A little above, so that rounding never flags the image that set it.
        return cls(zero=zero, unit=(threshold - zero) * 1.0001 + 1e-6)

    @property
    def metadata(self) -> Mapping[str, object]:
        return {"threshold": 1}

    def __call__(self, outputs: Outputs) -> Decoded:
        score = ((outputs[:, 0] - self.zero) / self.unit).astype(np.float32)
        return {"score": score, "anomaly": score > 1}

    def extend(self, graph: "GraphBuilder") -> Mapping[str, "TensorType"]:
        raised = graph.add("Sub", graph.add("Squeeze", "outputs", [1]), float(self.zero))
        graph.add("Greater", graph.add("Div", raised, self.unit, name="score"), 1.0, name="anomaly")
        return {"score": (np.float32, ["N"]), "anomaly": (np.bool_, ["N"])}

    def contrast(self, outputs: Outputs, target: Any) -> Floats:
        return np.full(1, 1 / self.unit)
