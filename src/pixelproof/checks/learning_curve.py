"""Would more images help? The validation score with fewer groups to learn from."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pixelproof.checks.scoring import Scorer
from pixelproof.models.base import Outputs
from pixelproof.models.validation import CrossValidation
from pixelproof.splits.folds import make_folds
from pixelproof.stats.estimates import Difference
from pixelproof.stats.ids import Mask
from pixelproof.stats.scores import Score
from pixelproof.tasks.table import ScoredTable
from pixelproof.workers import in_parallel

_EIGHTHS = (1, 2, 4)
_ABOUT_HALF = 0.7  # with few groups, half of the slices may hold nearly all of them


@dataclass(frozen=True, kw_only=True)
class CurvePoint:
    groups: int  # learned from, in the mean fold
    images: int
    score: Score
    gain: Difference | None = None  # of the last point over the one with about half of its groups


def learning_curve(
    validation: CrossValidation[Any], scorer: Scorer
) -> tuple[list[CurvePoint], ScoredTable | None]:
    """The points, all scored on the same held-out images, and the answers with half the groups."""
    examples = scorer.examples
    if not scorer.can_repeat(validation):
        return [], None
    slices = make_folds(examples.strata, examples.groups, examples.seed + 1, most=8)

    def has_every_stratum(usable: Mask) -> bool:
        pairs = zip(examples.split(usable), examples.split(), strict=True)
        strata = examples.strata
        return all(set(strata[some.learning]) == set(strata[full.learning]) for some, full in pairs)

    def group_count(usable: Mask) -> int:
        learned = (examples.groups[fold.learning] for fold in examples.split(usable))
        return round(np.mean([len(np.unique(each)) for each in learned]))

    subsets = [*filter(has_every_stratum, (slices < eighths for eighths in _EIGHTHS)), slices < 8]
    by_groups = {group_count(usable): usable for usable in subsets}  # few groups make equal slices

    def outputs_from(usable: Mask) -> Outputs:
        return validation.outputs if usable.all() else validation.repeat(examples, usable)

    run = map if validation.is_trained else in_parallel  # a network uses every core by itself
    by_subset = run(outputs_from, by_groups.values())
    points, with_half = [], None
    for (groups, usable), outputs in zip(by_groups.items(), by_subset, strict=True):
        table = scorer.table(outputs)
        images = round(np.mean([fold.learning.sum() for fold in examples.split(usable)]))
        points.append(CurvePoint(groups=groups, images=images, score=scorer.task.score(table)))
        if groups <= _ABOUT_HALF * max(by_groups):
            with_half = table
    if with_half:
        points[-1] = replace(points[-1], gain=scorer.task.compare(table, with_half))
    return points, with_half
