"""From a model's outputs to a value and its prediction interval."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from pixelproof.models.base import Outputs
from pixelproof.stats.conformal import upper_bound
from pixelproof.stats.estimates import Floats
from pixelproof.stats.ids import GroupIds
from pixelproof.tasks.learning import HeadDecoder, MistakeMap
from pixelproof.tasks.regression.metrics import COVERAGE
from pixelproof.tasks.regression.values import Scale, Values
from pixelproof.tasks.table import Answers

if TYPE_CHECKING:
    from pixelproof.features.graphs import GraphBuilder, TensorType

_SLOPES = (0.1, 1.5)  # a steeper line would overshoot once the model is refitted on more images
_REWEIGHTINGS = 8
_DOUBLE = 11  # ONNX's number for float64


@dataclass(frozen=True, kw_only=True)
class ValueDecoder(HeadDecoder):
    output: int  # the one of the model's outputs that is used
    scale: Scale  # of that output
    slope: float  # with `intercept`, undoes the penalty's pull towards the middle
    intercept: float
    bounds: tuple[float, float]  # of the held-out values; answers stay within them
    rounds: bool = False  # to whole numbers
    reach: float = 0.0  # half of the interval, on `scale`

    @classmethod
    def fit(cls, outputs: Outputs, targets: Floats, values: Values) -> Self:
        """The scale, line and rounding with the least held-out error. It has no interval yet."""
        roundings = (False, True) if (targets == targets.round()).all() else (False,)
        bounds, choices = (float(targets.min()), float(targets.max())), []
        for at, scale in enumerate(values.scales):
            slope, intercept = _median_line(outputs[:, at], scale.standardise(targets))
            plain = cls(output=at, scale=scale, slope=slope, intercept=intercept, bounds=bounds)
            choices += [replace(plain, rounds=rounds) for rounds in roundings]
        return min(choices, key=lambda each: each.error(outputs, targets))

    def error(self, outputs: Outputs, targets: Floats) -> float:
        return float(np.abs(self(outputs)["value"] - targets).mean())

    def with_interval(self, outputs: Outputs, targets: Floats, groups: GroupIds) -> Self:
        misses = np.abs(self._centres(outputs) - self.scale.standardise(targets))
        return replace(self, reach=upper_bound(misses, groups, COVERAGE))

    @property
    def metadata(self) -> Mapping[str, object]:
        return {"coverage": COVERAGE}

    @property
    def _limits(self) -> list[float]:
        return list(self.scale.standardise(np.array(self.bounds)).tolist())

    @property
    def _floor(self) -> float:
        """An amount that was never negative gets no interval that is."""
        return 0.0 if self.bounds[0] >= 0 else float(np.finfo(np.float32).min)

    def _centres(self, outputs: Outputs) -> Floats:
        line = self.slope * outputs[:, self.output].astype(float) + self.intercept
        return np.asarray(line.clip(*self._limits))

    def __call__(self, outputs: Outputs) -> Answers:
        centres = self._centres(outputs)
        low, value, high = (self.scale.restore(centres + n * self.reach) for n in (-1, 0, 1))
        value = value.round() if self.rounds else value
        low, high = np.minimum(np.maximum(low, self._floor), value), np.maximum(high, value)
        return {"value": value, "low": low, "high": high}

    def extend(self, graph: "GraphBuilder", suffix: str = "") -> Mapping[str, "TensorType"]:
        value, low, high = (f"{name}{suffix}" for name in ("value", "low", "high"))
        scale, chosen = self.scale, graph.add("Gather", "outputs", self.output, axis=1)
        line = graph.add("Add", graph.add("Mul", chosen, self.slope), self.intercept)
        # From here on in float64, as values may be large and yet close together.
        centres = graph.add("Cast", line, to=_DOUBLE)
        centres = graph.add("Clip", centres, *map(graph.double, self._limits))
        centres = graph.add("Mul", centres, graph.double(scale.spread))

        def restored(offset: float) -> str:
            plain = graph.add("Add", centres, graph.double(scale.centre + offset * scale.spread))
            if scale.shift is None:
                return plain
            return graph.add("Sub", graph.add("Exp", plain), graph.double(scale.shift))

        graph.add("Round" if self.rounds else "Identity", restored(0), name=value)
        floored = graph.add("Max", restored(-self.reach), graph.double(self._floor))
        graph.add("Min", floored, value, name=low)
        graph.add("Max", restored(self.reach), value, name=high)
        return dict.fromkeys((value, low, high), (np.float64, ["N"]))

    def miss(self, outputs: Outputs, truth: float) -> float:
        """One image's answer less its true value, on `scale`."""
        centre = self._centres(outputs[np.newaxis])[0]
        return float(centre - self.scale.standardise(np.array(truth)))

    def mistake_map(self, regions: Floats, outputs: Outputs, truth: Any) -> MistakeMap:
        contrast = np.zeros_like(outputs)
        contrast[self.output] = np.sign(self.miss(outputs, truth)) * self.slope
        return MistakeMap.of(regions, outputs, contrast)


def _median_line(outputs: Floats, targets: Floats) -> tuple[float, float]:
    """The slope and intercept with the least absolute error, by reweighted least squares."""
    outputs, slope = outputs.astype(float), 1.0
    for _ in range(_REWEIGHTINGS if np.ptp(outputs) else 0):
        residuals = targets - slope * outputs
        weights = 1 / np.maximum(np.abs(residuals - np.median(residuals)), 0.05)
        centred = outputs - np.average(outputs, weights=weights)
        slope = float(np.clip((weights * centred) @ targets / (weights @ centred**2), *_SLOPES))
    return slope, float(np.median(targets - slope * outputs))
