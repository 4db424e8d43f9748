"""Would more images help? The validation score with fewer groups to learn from."""

from dataclasses import dataclass

import numpy as np

from pixelproof.models.base import Examples, held_out
from pixelproof.models.head import fit_heads, in_parallel
from pixelproof.models.linear import LinearTrial
from pixelproof.splits.folds import make_folds
from pixelproof.stats.scores import Score, score

_EIGHTHS = (1, 2, 4)


@dataclass(frozen=True)
class Point:
    groups: int  # learned from, in the mean fold
    images: int
    score: Score


def learning_curve(trial: LinearTrial, examples: Examples) -> list[Point]:
    """Each point is scored on the same held-out images; the last is the validation score."""
    features = trial.view.features(examples.images)
    slices = make_folds(examples.labels, examples.groups, examples.seed + 1, most=8)
    folds, scored = examples.fold_masks(), held_out(trial.logits)

    def point(eighths: int) -> Point:
        used = [~held & (slices < eighths) for held in folds]
        logits = trial.logits.copy()
        if eighths < 8:
            for held, rows in zip(folds, used, strict=True):
                head = fit_heads(features[rows], examples.labels[rows], examples.classes, [trial.c])
                logits[held] = head[0].logits(features[held])
        return Point(
            round(np.mean([len(np.unique(examples.groups[rows])) for rows in used])),
            round(np.mean([rows.sum() for rows in used])),
            score(examples.labels[scored], logits[scored].argmax(1), examples.groups[scored]),
        )

    def has_every_class(eighths: int) -> bool:
        return all(
            set(examples.labels[~held & (slices < eighths)]) == set(examples.labels[~held])
            for held in folds
        )

    points = in_parallel(point, [*filter(has_every_class, _EIGHTHS), 8])
    return list({each.groups: each for each in points}.values())  # few groups make equal slices
