"""The part of a run that has several columns, and its predictions."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pixelproof.data.labels.annotations import Numbers
from pixelproof.findings import Finding
from pixelproof.stats.estimates import Floats
from pixelproof.stats.ids import Mask
from pixelproof.stats.scores import Score
from pixelproof.stats.wording import counted, quoted
from pixelproof.tasks.regression.metrics import COVERAGE
from pixelproof.tasks.regression.multi.breakdown import joined_findings, score_rows, scores_of
from pixelproof.tasks.regression.multi.task import FIELDS, MultiRegression, answers_at
from pixelproof.tasks.regression.result import RegressionResult, ValuePrediction
from pixelproof.tasks.result import Prediction, TaskResult
from pixelproof.tasks.table import Answer, Answers


@dataclass(frozen=True, kw_only=True)
class MultiPrediction(Prediction):
    value: dict[str, float] = field(default_factory=dict)  # by column
    low: dict[str, float] = field(default_factory=dict)  # with `high`, a 90% prediction interval
    high: dict[str, float] = field(default_factory=dict)

    def values(self) -> dict[str, Any]:
        own = {f"{key}_{name}": getattr(self, key)[name] for name in self.value for key in FIELDS}
        last = {"known": self.known, "error": self.error}
        return {"path": self.path, "seconds": self.seconds, **own, **last}

    def cells(self) -> dict[str, str]:
        def of_column(name: str) -> Iterable[str]:
            numbers = {key: getattr(self, key)[name] for key in FIELDS}
            return ValuePrediction(path=self.path, known=True, **numbers).cells().values()

        values, intervals = zip(*map(of_column, self.value), strict=True)
        text = str(Numbers(tuple(self.value), values))
        return {
            "values": text if self.known else f"unknown (about {text})",
            f"{COVERAGE:.0%} intervals": "; ".join(intervals),
        }


@dataclass(frozen=True, kw_only=True)
class MultiRegressionResult(TaskResult):
    prediction_type = MultiPrediction

    columns: dict[str, RegressionResult]

    @property
    def task(self) -> MultiRegression:
        return MultiRegression({name: each.task for name, each in self.columns.items()})

    @property
    def subject(self) -> str:
        return f"A regression model of {counted(len(self.columns), 'column')}"

    @property
    def methods(self) -> str:
        alike: dict[str, list[str]] = {}
        for name, each in self.columns.items():
            alike.setdefault(each.fitting, []).append(name)
        fits = [f"For {quoted(names, len(names))}, it {how}." for how, names in alike.items()]
        return (
            f"{' '.join(fits)} {RegressionResult.calibrating} The relative absolute error is each "
            "column's mean absolute error divided by that of its median, averaged over the columns."
        )

    def findings(self, tested: str, headline: Score) -> list[Finding | None]:
        scores = scores_of(self.columns, headline)
        own = {name: each.findings(tested, scores[name]) for name, each in self.columns.items()}
        return joined_findings(own, scores)

    def rows(self, headline: Score) -> tuple[list[str], list[list[str]]]:
        return score_rows(scores_of(self.columns, headline))

    @property
    def prediction_columns(self) -> Sequence[str]:
        return [*(f"{key}_{name}" for name in self.columns for key in FIELDS), "known"]

    def prediction_fields(self, answer: Answer) -> dict[str, Any]:
        columns = enumerate(self.columns.items())
        own = {name: each.prediction_fields(answers_at(answer, at)) for at, (name, each) in columns}
        return {key: {name: fields[key] for name, fields in own.items()} for key in FIELDS}

    def heat_maps(self, regions: Floats, answer: Answer) -> Mapping[str, Floats]:
        maps = {}
        for at, (name, each) in enumerate(self.columns.items()):
            own = regions[..., [each.calibration.output]]
            maps[name] = each.heat_maps(own, answers_at(answer, at))[""]
        return maps

    def agree(self, first: Answers, second: Answers) -> Mask:
        columns = enumerate(self.columns.values())
        agreed = [each.agree(answers_at(first, at), answers_at(second, at)) for at, each in columns]
        return np.asarray(np.all(agreed, axis=0))
