"""Turning a model's held-out outputs into a table that its task can score."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from pixelproof.models.base import Outputs, TrainingSet, held_out
from pixelproof.models.validation import CrossValidation
from pixelproof.options import Options
from pixelproof.stats.ids import Mask, Rows
from pixelproof.stats.scores import Score
from pixelproof.tasks.learning import Decoder, HeadLearning, Learning
from pixelproof.tasks.scoring import Task
from pixelproof.tasks.table import ScoredTable


@dataclass(frozen=True, kw_only=True)
class Scorer:
    learning: Learning[Any, Any]
    examples: TrainingSet
    paths: Sequence[str]  # of the examples
    decoder: Decoder  # of the model whose outputs are scored

    @classmethod
    def calibrated(
        cls,
        examples: TrainingSet,
        outputs: Outputs,
        paths: Sequence[str] = (),
        options: Options | None = None,
    ) -> "Scorer":
        """For the model that gave these held-out outputs."""
        learning, rows = cast("Learning[Any, Any]", examples.objective), held_out(outputs)
        targets, groups = examples.targets[rows], examples.groups[rows]
        decoder = learning.calibrate(outputs[rows], targets, groups, options or Options())
        return cls(learning=learning, examples=examples, paths=paths, decoder=decoder)

    @property
    def task(self) -> Task:
        return self.decoder.applied_to(self.learning.task)

    def at(self, rows: Rows, outputs: Outputs) -> ScoredTable:
        """`outputs` has one entry for each of `rows`."""
        table = ScoredTable(
            paths=[self.paths[row] for row in rows.tolist()],
            truth=self.examples.targets[rows],
            groups=self.examples.groups[rows],
            answers=self.decoder(outputs),
        )
        return self.task.measured(table)

    def table(self, outputs: Outputs, among: Mask | None = None) -> ScoredTable:
        """The examples that were held out, or those under the mask `among`."""
        rows = np.flatnonzero(held_out(outputs) if among is None else among)
        return self.at(rows, outputs[rows])

    def score(self, outputs: Outputs, among: Mask | None = None, *, in_full: bool = False) -> Score:
        return self.task.score(self.table(outputs, among), in_full=in_full)

    def can_repeat(self, validation: CrossValidation[Any]) -> bool:
        """Whether a check may train again. For masks, boxes and fine-tuning, each takes a run."""
        if validation.learner.is_slow or not isinstance(self.learning, HeadLearning):
            return False
        return self.task.metric.is_measured(self.score(validation.outputs))
