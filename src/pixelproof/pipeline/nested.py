"""Nested cross-validation: a score from every group, for when the test part alone says little."""

from dataclasses import replace

import numpy as np

from pixelproof.checks.scoring import Scorer
from pixelproof.grouping.relations import Relations
from pixelproof.models.selection import select_model
from pixelproof.options import Options
from pixelproof.pipeline.fitting import Fit
from pixelproof.pipeline.labelling import LabelledSet
from pixelproof.progress import listen, track
from pixelproof.splits.folds import make_folds
from pixelproof.splits.parts import Parts
from pixelproof.stats.estimates import Estimate
from pixelproof.stats.ids import Mask
from pixelproof.stats.scores import Metric, Score
from pixelproof.tasks.base import Predicted

_OTHER_FOLDS = 4  # with the test part, five of about one size
_WIDE = 0.15  # of a share's interval
_WIDE_ERROR = 0.4  # of an error's interval, against the error itself
# Each fold trains the others' models. For a simulated linear model, that made the variance 1.1 to
# 1.8 times that of independent answers, and the most at chance.
_VARIANCE_FACTOR = 1.6


def _test_says_little(parts: Parts, fit: Fit) -> bool:
    """Judged from validation, so that a lucky test score cannot keep itself as the headline."""
    metric = fit.scorer.task.metric
    if not metric.is_measured(score := fit.scorer.task.score(fit.predicted)):
        return False
    estimate = metric.of(score)
    expected = estimate.width * np.sqrt(len(fit.predicted.targets) / parts.test.sum())
    return bool(expected >= (_WIDE if metric.is_share else _WIDE_ERROR * estimate.value))


def nested_score(
    labelled: LabelledSet,
    relations: Relations,
    parts: Parts,
    fit: Fit,
    tested: Predicted,
    options: Options,
) -> Score | None:
    """Each fold is answered by a model that was chosen, fitted and calibrated without it.

    The test part is the first fold. Trained networks are too slow to take part, so there is no
    such score where one was chosen.
    """
    models, lineup = fit.selection.models, fit.selection.lineup
    quick = [name for name in lineup.candidates if not models[name].held_out.description.is_trained]
    if parts.kind == "supplied" or fit.selection.validation.description.is_trained:
        return None
    if not _test_says_little(parts, fit):
        return None
    lineup = replace(lineup, names=quick)
    folds = np.full(len(parts.train), -1)
    strata, groups = labelled.strata[parts.train], relations.groups[parts.train]
    folds[parts.train] = make_folds(strata, groups, options.seed, most=_OTHER_FOLDS)

    def answer(held: Mask) -> Predicted:
        learning = (parts.train | parts.test) & ~held
        examples = labelled.examples(learning, relations.fold_groups, options.seed)
        with listen(lambda *progress: None):
            selection = select_model(lineup, examples)
        scorer = Scorer.calibrated(
            labelled.task, examples, (), selection.validation.outputs, Options()
        )
        outputs = selection.fitted.outputs(labelled.dataset.images.take(held))
        targets, groups = labelled.targets[held], relations.groups[held]
        return Predicted(paths=(), targets=targets, groups=groups, decoded=scorer.decoder(outputs))

    masks = [folds == fold for fold in np.unique(folds[folds >= 0])]
    answers = [answer(held) for held in track(masks, "Nested cross-validation", len(masks))]
    score = labelled.task.score(_joined([*answers, tested]), in_full=True)
    return widened(score, labelled.task.metric)


def widened(score: Score, metric: Metric) -> Score:
    """With intervals that allow for folds whose errors are not independent."""

    def wider(key: str, estimate: Estimate) -> Estimate:
        low, high = (
            estimate.value + (end - estimate.value) * _VARIANCE_FACTOR**0.5
            for end in estimate.interval
        )
        is_bounded = estimate.high <= 1 and (metric.is_share or key != metric.key)
        ends = max(low, 0.0) if estimate.low >= 0 else low, min(high, 1.0) if is_bounded else high
        return Estimate(estimate.value, ends)

    metrics = {key: wider(key, estimate) for key, estimate in score.metrics.items()}
    return Score(score.images, score.groups, metrics, score.errors)


def _joined(parts: list[Predicted]) -> Predicted:
    return replace(
        parts[0],
        targets=np.concatenate([each.targets for each in parts]),
        groups=np.concatenate([each.groups for each in parts]),
        decoded={
            name: np.concatenate([each.decoded[name] for each in parts])
            for name in parts[0].decoded
        },
    )
