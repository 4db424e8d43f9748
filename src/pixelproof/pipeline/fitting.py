"""Fit: choose a model, and calibrate every model on its held-out outputs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from pixelproof.checks.scoring import Scorer
from pixelproof.matrices import Matrix, mapped
from pixelproof.models.novelty import Novelty, fit_novelty
from pixelproof.models.registry import Lineup
from pixelproof.models.selection import Selection, select_model
from pixelproof.options import Options
from pixelproof.pipeline.splitting import Split
from pixelproof.tasks.table import ScoredTable


@dataclass(frozen=True, kw_only=True)
class Fit:
    selection: Selection
    scorers: Mapping[str, Scorer]  # by model
    table: ScoredTable  # by the chosen model, for the examples that it held out
    novelty: Novelty
    embeddings: Matrix  # normalised, of every example

    @property
    def scorer(self) -> Scorer:
        return self.scorers[self.selection.name]

    def as_if_chosen(self, name: str) -> "Fit":
        """With another model's validation, for the checks that train again."""
        validation = self.selection.models[name].held_out
        selection = replace(self.selection, name=name, validation=validation)
        return replace(
            self, selection=selection, table=self.scorers[name].table(validation.outputs)
        )


def fit(lineup: Lineup, split: Split, options: Options) -> Fit:
    examples = split.examples
    selection = select_model(lineup, examples)
    scorers = {}
    for name, model in selection.models.items():
        asked = options if name == selection.name else None  # only it needs their thresholds
        scorers[name] = Scorer.calibrated(examples, model.held_out.outputs, split.paths, asked)
    features = examples.images.mapped(selection.fitted.features)
    novelty = fit_novelty(features, examples, shows_pixels=selection.fitted.shows_pixels)
    scorer = scorers[selection.name]
    novelty = replace(novelty, threshold=scorer.learning.unknown_beyond(novelty.threshold))
    return Fit(
        selection=selection,
        scorers=scorers,
        table=scorer.table(selection.validation.outputs),
        novelty=novelty,
        embeddings=mapped(novelty.normalised_embeddings, features),
    )
