"""From logits to calibrated probabilities."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from pixelproof.models.base import Outputs
from pixelproof.stats.estimates import Floats
from pixelproof.tasks.base import Decoded
from pixelproof.tasks.classification.calibration import softmax
from pixelproof.tasks.classification.catching import Threshold

if TYPE_CHECKING:
    from pixelproof.features.graphs import GraphBuilder, TensorType


@dataclass(frozen=True, kw_only=True)
class TemperatureScaling:
    classes: tuple[str, ...]
    temperature: float
    catch: Threshold | None = None

    @property
    def metadata(self) -> Mapping[str, object]:
        catch = self.catch and (self.catch.label, self.catch.threshold)
        return {"classes": self.classes, "catch": catch}

    def __call__(self, outputs: Outputs) -> Decoded:
        return {"probabilities": softmax(np.divide(outputs, self.temperature, dtype=np.float32))}

    def extend(self, graph: "GraphBuilder") -> Mapping[str, "TensorType"]:
        scaled = graph.add("Div", "outputs", self.temperature)
        graph.add("Softmax", scaled, axis=1, name="probabilities")
        return {"probabilities": (np.float32, ["N", len(self.classes)])}

    def contrast(self, outputs: Outputs, target: Any) -> Floats:
        weights = np.zeros_like(outputs)
        weights[outputs.argmax()] += 1 / self.temperature
        weights[target] -= 1 / self.temperature
        return weights
