"""From a model's output to a score, in which the threshold is 1."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from pixelproof.models.base import Outputs
from pixelproof.stats.conformal import upper_bound
from pixelproof.stats.estimates import Floats
from pixelproof.stats.ids import GroupIds
from pixelproof.tasks.anomaly.heat import shown_heat
from pixelproof.tasks.learning import HeadDecoder, MistakeMap
from pixelproof.tasks.table import Answers

if TYPE_CHECKING:
    from pixelproof.features.graphs import GraphBuilder, TensorType


@dataclass(frozen=True, kw_only=True)
class AlarmThreshold(HeadDecoder):
    zero: float  # the output whose score is 0
    unit: float  # how far above that the threshold lies

    @classmethod
    def fit(cls, good: Outputs, groups: GroupIds, false_alarms: float) -> Self:
        """From the outputs of held-out good images."""
        zero = min(float(good.min()), 0)
        threshold = upper_bound(good[:, 0], groups, 1 - false_alarms)
        # A little above, so that rounding never flags the image that set it.
        return cls(zero=zero, unit=(threshold - zero) * 1.0001 + 1e-6)

    @property
    def metadata(self) -> Mapping[str, object]:
        return {"threshold": 1}

    def __call__(self, outputs: Outputs) -> Answers:
        score = ((outputs[:, 0] - self.zero) / self.unit).astype(np.float32)
        return {"score": score, "anomaly": score > 1}

    def extend(self, graph: "GraphBuilder") -> Mapping[str, "TensorType"]:
        raised = graph.add("Sub", graph.add("Squeeze", "outputs", [1]), float(self.zero))
        graph.add("Greater", graph.add("Div", raised, self.unit, name="score"), 1.0, name="anomaly")
        return {"score": (np.float32, ["N"]), "anomaly": (np.bool_, ["N"])}

    def mistake_map(self, regions: Floats, outputs: Outputs, truth: Any) -> MistakeMap:
        """Strangeness needs no label to be set against."""
        return MistakeMap(shown_heat(regions, self(outputs[np.newaxis])["score"][0]))
