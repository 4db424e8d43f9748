"""Turning a model's held-out outputs into answers that its task can score."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pixelproof.models.base import Outputs, TrainingSet, held_out
from pixelproof.options import Options
from pixelproof.stats.ids import Mask, Rows
from pixelproof.stats.scores import Score
from pixelproof.tasks.base import Decoder, Predicted, Task


@dataclass(frozen=True, kw_only=True)
class Scorer:
    task: Task[Any]
    examples: TrainingSet
    paths: Sequence[str]  # of the examples
    decoder: Decoder  # of the model whose outputs are scored

    @classmethod
    def calibrated(
        cls,
        task: Task[Any],
        examples: TrainingSet,
        paths: Sequence[str],
        outputs: Outputs,
        options: Options,
    ) -> "Scorer":
        """For the model that gave these held-out outputs."""
        rows = held_out(outputs)
        targets, groups = examples.targets[rows], examples.groups[rows]
        decoder = task.calibrate(outputs[rows], targets, groups, options)
        return cls(task=task, examples=examples, paths=paths, decoder=decoder)

    def at(self, rows: Rows, outputs: Outputs) -> Predicted:
        """`outputs` has one row for each of `rows`."""
        return Predicted(
            paths=[self.paths[row] for row in rows.tolist()],
            targets=self.examples.targets[rows],
            groups=self.examples.groups[rows],
            decoded=self.decoder(outputs),
        )

    def predicted(self, outputs: Outputs, among: Mask | None = None) -> Predicted:
        """The examples that were held out, or those under the mask `among`."""
        rows = np.flatnonzero(held_out(outputs) if among is None else among)
        return self.at(rows, outputs[rows])

    def score(self, outputs: Outputs, among: Mask | None = None, *, in_full: bool = False) -> Score:
        return self.task.score(self.predicted(outputs, among), in_full=in_full)
