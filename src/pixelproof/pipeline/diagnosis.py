"""Checks of the data and of the chosen model, on the training part, as records."""

from itertools import compress

import numpy as np

from pixelproof.checks.learning_curve import learning_curve
from pixelproof.checks.shortcuts import find_shortcuts
from pixelproof.checks.suspects import suspect_rows
from pixelproof.features.extractor import THUMBNAIL
from pixelproof.models.base import Examples, Logits, Trial, held_out
from pixelproof.models.linear import LinearTrial
from pixelproof.pipeline.dataset import Dataset
from pixelproof.pipeline.grouping import fewest_subfolders
from pixelproof.pipeline.splitting import Split, refolded
from pixelproof.run.evidence import CurvePoint, Shortcut, Stress, Suspect
from pixelproof.splits.copies import conflicts
from pixelproof.splits.linkage import joined, numbered
from pixelproof.splits.parts import Mask
from pixelproof.stats.calibration import Floats
from pixelproof.stats.scores import Labels, Score, score

_TOO_FEW_RELATIVES = 0.005  # of the images: validation is then a random split in all but name


def held_out_score(logits: Logits, examples: Examples, rows: Mask | None = None) -> Score:
    rows = held_out(logits) if rows is None else rows
    return score(examples.labels[rows], logits[rows].argmax(axis=1), examples.groups[rows])


def random_split_score(trial: Trial, split: Split) -> Score:
    """What a split that keeps only identical files together would claim."""
    examples = split.examples
    identical = numbered(split.dataset.digests)[split.parts.train]
    has_relative = np.bincount(examples.groups)[examples.groups] > np.bincount(identical)[identical]
    if has_relative.mean() < _TOO_FEW_RELATIVES:
        return held_out_score(trial.logits, examples)
    ungrouped = refolded(examples, identical, examples.seed)
    return held_out_score(trial.repeat(ungrouped), ungrouped)


def subfolder_score(trial: Trial, split: Split) -> Score | None:
    """The score with whole subfolders held out, where they are not the groups already."""
    if split.relations.is_named or fewest_subfolders(split.dataset) < 2:
        return None
    subfolders = numbered([entry.subfolder for entry in split.dataset.entries])
    groups = joined(subfolders, split.relations.copies)[split.parts.train]
    examples = refolded(split.examples, groups, split.examples.seed)
    return held_out_score(trial.repeat(examples), examples) if examples.fold_masks() else None


def shortcut_records(dataset: Dataset, rows: Mask, examples: Examples) -> list[Shortcut]:
    found = find_shortcuts(examples, list(compress(dataset.facts, rows)))
    return [
        Shortcut(clue=clue, score=each, chance=chance) for clue, (each, chance) in found.items()
    ]


def suspect_records(
    dataset: Dataset, rows: Labels, logits: Logits, probabilities: Floats, test: Mask
) -> list[Suspect]:
    """The suspects among `rows`, less those that the user has already decided on."""
    return [
        Suspect(
            path=entry.path,
            label=entry.label,
            suggested=dataset.classes[logits[at].argmax()],
            probability=float(probabilities[at].max()),
            part="test" if test[rows[at]] else "train",
        )
        for at in suspect_rows(logits, dataset.labels[rows])
        if (entry := dataset.entries[rows[at]]).path not in dataset.corrections
    ]


def conflict_paths(dataset: Dataset, copies: Labels) -> list[list[str]]:
    thumbnails = dataset.images.features(THUMBNAIL)
    found = conflicts(copies, dataset.labels, thumbnails)
    return sorted(sorted(dataset.paths(rows)) for rows in found)


def curve_records(trial: Trial, examples: Examples) -> list[CurvePoint]:
    """Empty for a trained network, where each point would cost another training."""
    points = learning_curve(trial, examples) if isinstance(trial, LinearTrial) else []
    return [CurvePoint(groups=each.groups, images=each.images, score=each.score) for each in points]


def stress_records(trial: Trial, examples: Examples, size: int) -> list[Stress]:
    from pixelproof.checks.stress import stress

    outcomes = stress(trial, examples, size)
    return [Stress(condition=o.condition, score=o.score, change=o.change) for o in outcomes]
