"""Clues that should not give the label away, and whether they do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixelproof.data import ImageInfo
from pixelproof.features.extractor import THUMBNAIL
from pixelproof.models.base import TrainingSet
from pixelproof.splits.folds import spread_sample
from pixelproof.stats.ids import GroupIds
from pixelproof.stats.scores import Metric, Score
from pixelproof.tasks.learning import HeadLearning, Learning
from pixelproof.tasks.scoring import Task
from pixelproof.tasks.table import Answers, ScoredTable, concatenated

# How far from chance towards a perfect score a clue must get. Size and type are never evidence;
# colour and the edge of the frame often are a part of it.
_FAR = {"image size": 0.2, "file type": 0.2, "mean colour": 0.5, "the border": 0.5}
_FAR_FOR_FACTORS = 0.2
_MOST_IMAGES = 3000
_VOTERS = 7
_BORDER = 2  # pixels of the thumbnail's 32


@dataclass(frozen=True, kw_only=True)
class Clue:
    clue: str  # such as "image size"
    score: Score  # from the clue alone
    chance: float

    def is_shortcut(self, metric: Metric) -> bool:
        """Whether it predicts the label far better than chance."""
        estimate, by_chance = metric.of(self.score), metric.shortfall(self.chance)
        far = _FAR.get(self.clue, _FAR_FOR_FACTORS)
        is_far = metric.shortfall(estimate.value) <= (1 - far) * by_chance
        return is_far and max(map(metric.shortfall, estimate.interval)) < by_chance


def measure_clues(
    learning: Learning[Any, Any],
    examples: TrainingSet,
    infos: Sequence[ImageInfo],
    factors: Mapping[str, GroupIds] | None = None,
) -> list[Clue]:
    """The score of each clue that varies among the images. `factors` are more, such as the site."""
    if not isinstance(learning, HeadLearning):  # no clue can say where something is
        return []
    task: Task = learning.task
    rows = spread_sample(examples.strata, examples.groups, _MOST_IMAGES)
    sample = examples.take(rows)
    held = np.concatenate([np.flatnonzero(fold) for fold in sample.fold_masks()])
    if len(np.unique(sample.targets[held], axis=0)) < 2:
        return []

    def score(answers: Answers) -> Score:
        table = ScoredTable(truth=sample.targets[held], answers=answers, groups=sample.groups[held])
        return task.score(table)

    one_answer = learning.vote(np.ones((1, len(sample)), bool), sample.targets)
    chance = score({name: each.repeat(len(held), axis=0) for name, each in one_answer.items()})
    clues = _clues(sample, [infos[row] for row in rows])
    clues |= {name: np.eye(ids.max() + 1)[ids[rows]] for name, ids in (factors or {}).items()}
    return [
        Clue(
            clue=clue,
            score=score(_vote(learning, values, sample)),
            chance=task.metric.of(chance).value,
        )
        for clue, values in clues.items()
        if np.ptp(values, axis=0).any()
    ]


def _clues(examples: TrainingSet, infos: Sequence[ImageInfo]) -> dict[str, NDArray[np.float64]]:
    pixels = examples.images.features(THUMBNAIL)  # (N, 32, 32, 3)
    edges = (slice(_BORDER), slice(-_BORDER, None))
    sides = [pixels[:, edge] for edge in edges] + [pixels[:, :, edge] for edge in edges]
    kinds = np.unique([f"{each.format} {each.deep}" for each in infos], return_inverse=True)[1]
    return {
        "image size": np.array([(f.width, f.height, f.width / f.height) for f in infos]),
        "file type": kinds[:, np.newaxis].astype(float),
        "mean colour": _colour(pixels),
        "the border": np.hstack([_colour(side) for side in sides]),
    }


def _colour(pixels: NDArray[np.uint8]) -> NDArray[np.float64]:
    """Brightness and two opponent colours of the mean pixel."""
    red, green, blue = pixels.mean(axis=(1, 2)).T
    return np.column_stack([red + green + blue, red - green, red + green - 2 * blue])


def _vote(
    learning: HeadLearning[Any, Any], values: NDArray[np.float64], examples: TrainingSet
) -> Answers:
    """Fold by fold, among the nearest images of the other folds. Equally near ones all vote."""
    from scipy.spatial.distance import cdist

    values, folds = values / (values.std(axis=0) + 1e-9), []
    for held in examples.fold_masks():
        distances = cdist(values[held], values[~held])
        rank = min(_VOTERS, distances.shape[1]) - 1
        voters = distances <= np.partition(distances, rank, axis=1)[:, [rank]]
        folds.append(learning.vote(voters, examples.targets[~held]))
    return concatenated(folds)
