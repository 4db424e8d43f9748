"""Nested cross-validation: a score from every group, for when the test part alone says little."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pixelproof.checks.scoring import Scorer
from pixelproof.grouping.relations import Relations
from pixelproof.models.baselines import DUMMY
from pixelproof.models.selection import select_model
from pixelproof.options import Options
from pixelproof.pipeline.fitting import Fit
from pixelproof.pipeline.labelling import LabelledSet
from pixelproof.progress import listen, track
from pixelproof.splits.folds import make_folds
from pixelproof.splits.parts import Parts
from pixelproof.stats.estimates import Difference, Estimate
from pixelproof.stats.ids import Mask
from pixelproof.stats.scores import Metric, Score
from pixelproof.tasks.table import ScoredTable
from pixelproof.workers import in_parallel

_OTHER_FOLDS = 4  # with the test part, five of about one size
# Each fold trains the others' models. For a simulated linear model, that made the variance 1.1 to
# 1.8 times that of independent answers, and the most at chance.
_VARIANCE_FACTOR = 1.6


@dataclass(frozen=True)
class Nested:
    """By model, on the same images. The chosen one stands for whichever each fold chose."""

    table: ScoredTable  # of the chosen one
    scores: Mapping[str, Score]
    leads: Mapping[str, Difference]  # of the chosen one


def cross_validate_nested(
    labelled: LabelledSet,
    relations: Relations,
    parts: Parts,
    fit: Fit,
    tested: Mapping[str, ScoredTable],
    options: Options,
) -> Nested | None:
    """Each fold is answered by models that were chosen, fitted and calibrated without it.

    The test part is the first fold. Trained networks are too slow to take part, so there is no
    such score where one was chosen.
    """
    models, lineup, chosen = fit.selection.models, fit.selection.lineup, fit.selection.name
    if parts.kind == "supplied" or fit.selection.validation.is_trained:
        return None
    if not _test_says_little(parts, fit):
        return None
    quick = [name for name in lineup.candidates if not models[name].held_out.description.is_trained]
    folds = np.full(len(parts.train), -1)
    strata, groups = labelled.strata[parts.train], relations.groups[parts.train]
    folds[parts.train] = make_folds(strata, groups, options.seed, most=_OTHER_FOLDS)

    def answer(held: Mask) -> dict[str, ScoredTable]:
        learning = (parts.train | parts.test) & ~held
        examples = labelled.examples(learning, relations.fold_groups, options.seed)
        with listen(lambda *progress: None):
            selection = select_model(replace(lineup, names=quick), examples)
        # One constant for all folds, or the differences between them would rank the images.
        own = {**selection.models, chosen: selection.models[selection.name], DUMMY: models[DUMMY]}
        rows, tables = np.flatnonzero(held), {}
        images, paths = labelled.dataset.images.take(rows), labelled.dataset.paths_at(rows)
        for name, model in own.items():
            examples, outputs = model.held_out.examples, model.held_out.outputs
            scorer = Scorer.calibrated(examples, outputs, (), options if name == chosen else None)
            answers = scorer.decoder(model.predictor.outputs(images))
            truth, groups = labelled.targets[rows], relations.groups[rows]
            table = ScoredTable(truth=truth, answers=answers, groups=groups, paths=paths)
            tables[name] = scorer.task.measured(table)
        return tables

    masks = [folds == fold for fold in np.unique(folds[folds >= 0])]
    bar = track(masks, "Nested cross-validation", len(masks))
    next(bar, None)
    by_fold = [*in_parallel(answer, masks, done=partial(next, bar, None)), tested]
    names = [name for name in models if all(name in each for each in by_fold)]
    tables = {name: ScoredTable.joined([each[name] for each in by_fold]) for name in names}
    task, scores, leads = labelled.task, {}, {}
    for name, table in tables.items():
        scores[name] = widened(task.score(table, in_full=name == chosen), task.metric)
        lead = task.compare(tables[chosen], table)
        leads[name] = Difference(lead.difference, _wider(lead.difference, lead.interval))
    return Nested(tables[chosen], scores, leads)


def _test_says_little(parts: Parts, fit: Fit) -> bool:
    """Judged from validation, so that a lucky test score cannot keep itself as the headline."""
    metric, score = fit.scorer.task.metric, fit.scorer.task.score(fit.table)
    if not metric.is_measured(score):
        return False
    expected = metric.of(score).width * np.sqrt(len(fit.table) / parts.test.sum())
    return bool(expected >= metric.tolerance(score, points=15, relative=0.4))


def widened(score: Score, metric: Metric) -> Score:
    """With intervals that allow for folds whose errors are not independent."""
    metrics = {}
    for key, each in score.metrics.items():
        low, high = np.clip(_wider(each.value, each.interval), *metric.limits_of(key))
        metrics[key] = Estimate(each.value, (float(low), float(high)))
    return Score(score.images, score.groups, metrics, score.errors)


def _wider(value: float, interval: tuple[float, float]) -> tuple[float, float]:
    low, high = (value + (end - value) * _VARIANCE_FACTOR**0.5 for end in interval)
    return low, high
