"""From logits to calibrated probabilities."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from pixelproof.models.base import Outputs
from pixelproof.stats.estimates import Floats
from pixelproof.tasks.classification.calibration import softmax
from pixelproof.tasks.classification.catching import Threshold
from pixelproof.tasks.classification.task import Classification
from pixelproof.tasks.learning import HeadDecoder, MistakeMap
from pixelproof.tasks.table import Answers

if TYPE_CHECKING:
    from pixelproof.features.graphs import GraphBuilder, TensorType


@dataclass(frozen=True, kw_only=True)
class TemperatureScaling(HeadDecoder):
    classes: tuple[str, ...]
    temperature: float
    catch: Threshold | None = None

    @property
    def metadata(self) -> Mapping[str, object]:
        catch = self.catch and (self.catch.label, self.catch.threshold)
        return {"classes": self.classes, "catch": catch}

    def __call__(self, outputs: Outputs) -> Answers:
        return {"probabilities": softmax(np.divide(outputs, self.temperature, dtype=np.float32))}

    def extend(self, graph: "GraphBuilder") -> Mapping[str, "TensorType"]:
        scaled = graph.add("Div", "outputs", self.temperature)
        graph.add("Softmax", scaled, axis=1, name="probabilities")
        return {"probabilities": (np.float32, ["N", len(self.classes)])}

    def applied_to(self, task: Any) -> Classification:
        return Classification(self.classes, self.catch, task.positive)

    def mistake_map(self, regions: Floats, outputs: Outputs, truth: Any) -> MistakeMap:
        contrast = np.zeros_like(outputs)
        contrast[outputs.argmax()] += 1
        contrast[truth] -= 1
        return MistakeMap.of(regions, outputs, contrast)
