"""One model whose outputs are those of each column's own regression, side by side."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pixelproof.errors import InputError
from pixelproof.models.base import Outputs
from pixelproof.options import Options
from pixelproof.stats.estimates import Floats
from pixelproof.stats.ids import GroupIds
from pixelproof.tasks.learning import HeadDecoder, HeadLearning, MistakeMap
from pixelproof.tasks.regression.decoder import ValueDecoder
from pixelproof.tasks.regression.learning import RegressionLearning
from pixelproof.tasks.regression.metrics import COVERAGE
from pixelproof.tasks.regression.multi.result import MultiRegressionResult
from pixelproof.tasks.regression.multi.task import FIELDS, MultiRegression, table_at
from pixelproof.tasks.result import Observations
from pixelproof.tasks.table import Answers, side_by_side

if TYPE_CHECKING:
    from pixelproof.features.graphs import GraphBuilder, TensorType


@dataclass(frozen=True)
class MultiDecoder(HeadDecoder):
    parts: Mapping[str, ValueDecoder]  # each one's `output` counts among all of the model's

    @property
    def metadata(self) -> Mapping[str, object]:
        return {"coverage": COVERAGE, "columns": list(self.parts)}

    def __call__(self, outputs: Outputs) -> Answers:
        return side_by_side([each(outputs) for each in self.parts.values()])

    def extend(self, graph: "GraphBuilder") -> Mapping[str, "TensorType"]:
        for at, each in enumerate(self.parts.values()):
            each.extend(graph, suffix=f"/{at}")
        for name in FIELDS:
            columns = [graph.add("Unsqueeze", f"{name}/{at}", [1]) for at in range(len(self.parts))]
            graph.add("Concat", *columns, axis=1, name=name)
        return dict.fromkeys(FIELDS, (np.float64, ["N", len(self.parts)]))

    def mistake_map(self, regions: Floats, outputs: Outputs, truth: Any) -> MistakeMap:
        """Of the column whose miss is the largest beside its interval."""
        part, value = max(
            zip(self.parts.values(), truth, strict=True),
            key=lambda pair: abs(pair[0].miss(outputs, pair[1])) / (pair[0].reach or 1),
        )
        return part.mistake_map(regions, outputs, value)


def _joined(parts: Iterable[tuple[Floats, Outputs]]) -> tuple[Floats, Outputs]:
    losses, gradients = zip(*parts, strict=True)
    return np.sum(losses, axis=0), np.hstack(gradients)


class MultiRegressionLearning(HeadLearning[MultiRegression, MultiDecoder]):
    result_type = MultiRegressionResult
    models = RegressionLearning.models
    linear_model, penalty = RegressionLearning.linear_model, RegressionLearning.penalty
    is_quantity = True

    def __init__(self, task: MultiRegression) -> None:
        super().__init__(task)
        self._columns = [RegressionLearning(each) for each in task.parts.values()]
        ends = accumulate((each.width for each in self._columns), initial=0)
        self._spans = [slice(*pair) for pair in pairwise(ends)]  # of the outputs

    def parts(self, targets: Floats) -> Iterator[tuple[RegressionLearning, slice, Floats]]:
        return zip(self._columns, self._spans, targets.T, strict=True)

    def require_learnable(self, targets: Floats, options: Options) -> None:
        for name, own in zip(self.task.parts, targets.T, strict=True):
            if not np.ptp(own):
                raise InputError(
                    f"Every image has the value {own[0]:g} in the column '{name}', so there is "
                    "nothing to learn there. Name the other columns with --label-column."
                )

    @property
    def width(self) -> int:
        return sum(each.width for each in self._columns)

    def constant(self, targets: Floats) -> Outputs:
        return np.concatenate([part.constant(own) for part, _, own in self.parts(targets)])

    def loss(self, outputs: Outputs, targets: Floats) -> tuple[Floats, Outputs]:
        return _joined(part.loss(outputs[:, span], own) for part, span, own in self.parts(targets))

    def network_loss(self, outputs: Outputs, targets: Floats) -> tuple[Floats, Outputs]:
        parts = self.parts(targets)
        return _joined(part.network_loss(outputs[:, span], own) for part, span, own in parts)

    def residuals(self, targets: Floats, offset: Outputs) -> Outputs:
        parts = self.parts(targets)
        return np.hstack([part.residuals(own, offset[span]) for part, span, own in parts])

    def selection_score(
        self, outputs: Outputs, targets: Floats, groups: GroupIds
    ) -> tuple[float, ...]:
        """The relative absolute error."""
        errors = [
            p.selection_score(outputs[:, s], own, groups) for p, s, own in self.parts(targets)
        ]
        deviations = np.abs(targets - np.median(targets, axis=0)).mean(axis=0)
        return (float(np.mean(np.ravel(errors) / np.where(deviations, deviations, 1))),)

    def calibrate(
        self, outputs: Outputs, targets: Floats, groups: GroupIds, options: Options
    ) -> MultiDecoder:
        decoders = []
        for part, span, own in self.parts(targets):
            decoder = part.calibrate(outputs[:, span], own, groups, options)
            decoders.append(replace(decoder, output=span.start + decoder.output))
        return MultiDecoder(dict(zip(self.task.parts, decoders, strict=True)))

    def vote(self, voters: NDArray[Any], targets: Floats) -> Answers:
        return side_by_side([part.vote(voters, own) for part, _, own in self.parts(targets)])

    def result(self, seen: Observations, decoder: MultiDecoder) -> MultiRegressionResult:
        columns = {}
        for at, (name, own) in enumerate(decoder.parts.items()):
            test = table_at(seen.test, at) if seen.test else None
            seen_there = replace(seen, validation=table_at(seen.validation, at), test=test)
            columns[name] = self._columns[at].result(seen_there, own)
        return MultiRegressionResult(columns=columns)
