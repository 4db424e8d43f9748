"""Fit: choose a model, and calibrate every model on its held-out outputs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pixelproof.checks.scoring import Scorer
from pixelproof.matrices import Matrix, mapped
from pixelproof.models.novelty import Novelty, fit_novelty
from pixelproof.models.registry import Lineup
from pixelproof.models.selection import Selection, select_model
from pixelproof.options import Options
from pixelproof.pipeline.splitting import Split
from pixelproof.tasks.base import Predicted, Task


@dataclass(frozen=True, kw_only=True)
class Fit:
    selection: Selection
    scorers: Mapping[str, Scorer]  # by model
    predicted: Predicted  # by the chosen model, for the examples that it held out
    novelty: Novelty
    embeddings: Matrix  # normalised, of every example

    @property
    def scorer(self) -> Scorer:
        return self.scorers[self.selection.name]


def fit(lineup: Lineup, task: Task[Any], split: Split, options: Options) -> Fit:
    examples = split.examples
    selection = select_model(lineup, examples)
    scorers = {}
    for name, model in selection.models.items():
        asked = options if name == selection.name else Options()  # only it needs their thresholds
        scorers[name] = Scorer.calibrated(
            task, examples, split.paths, model.held_out.outputs, asked
        )
    features = examples.images.mapped(selection.fitted.features)
    novelty = fit_novelty(features, examples, shows_pixels=selection.fitted.shows_pixels)
    if not task.marks_unknown:
        novelty = replace(novelty, threshold=float(np.finfo(np.float32).max))
    return Fit(
        selection=selection,
        scorers=scorers,
        predicted=scorers[selection.name].predicted(selection.validation.outputs),
        novelty=novelty,
        embeddings=mapped(novelty.normalised_embeddings, features),
    )
