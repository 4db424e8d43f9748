"""Clues that should not give the label away, and whether they do."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from pixelproof.data import ImageInfo
from pixelproof.features.extractor import THUMBNAIL
from pixelproof.models.base import Examples
from pixelproof.models.novelty import spread_sample
from pixelproof.splits.folds import NEVER_HELD_OUT
from pixelproof.stats.scores import Score, class_weights, score

# How far from chance towards a perfect score a clue must get. Size and type are never evidence;
# colour and the edge of the frame often are a part of it.
_FAR = {"image size": 0.2, "file type": 0.2, "mean colour": 0.5, "the border": 0.5}
_MOST_IMAGES = 3000
_VOTERS = 7
_BORDER = 2  # pixels of the thumbnail's 32


def find_shortcuts(
    examples: Examples, facts: Sequence[ImageInfo]
) -> dict[str, tuple[Score, float]]:
    """The clues that predict the label far better than chance: each one's score, and chance."""
    rows = spread_sample(examples.labels, examples.groups, _MOST_IMAGES)
    sample = examples.take(rows)
    held = sample.folds != NEVER_HELD_OUT
    if (classes := len(np.unique(sample.labels[held]))) < 2:
        return {}
    chance, found = 1 / classes, {}
    for clue, values in _clues(sample, [facts[row] for row in rows]).items():
        if np.ptp(values, axis=0).any():
            result = score(sample.labels[held], _guess(values, sample)[held], sample.groups[held])
            gain = (result["balanced_accuracy"] - chance) / (1 - chance)
            if gain >= _FAR[clue] and result["balanced_accuracy_interval"][0] > chance:
                found[clue] = result, chance
    return found


def _clues(examples: Examples, facts: Sequence[ImageInfo]) -> dict[str, NDArray[np.float64]]:
    pixels = examples.images.features(THUMBNAIL)  # (N, 32, 32, 3)
    edges = (slice(_BORDER), slice(-_BORDER, None))
    sides = [pixels[:, edge] for edge in edges] + [pixels[:, :, edge] for edge in edges]
    kinds = np.unique([f"{each.format} {each.deep}" for each in facts], return_inverse=True)[1]
    return {
        "image size": np.array([(f.width, f.height, f.width / f.height) for f in facts]),
        "file type": kinds[:, np.newaxis].astype(float),
        "mean colour": _colour(pixels),
        "the border": np.hstack([_colour(side) for side in sides]),
    }


def _colour(pixels: NDArray[np.uint8]) -> NDArray[np.float64]:
    """Brightness and two opponent colours of the mean pixel."""
    red, green, blue = pixels.mean(axis=(1, 2)).T
    return np.column_stack([red + green + blue, red - green, red + green - 2 * blue])


def _guess(values: NDArray[np.float64], examples: Examples) -> NDArray[np.intp]:
    """A vote among the nearest images of other folds. Equally near ones all take part."""
    values = values / (values.std(axis=0) + 1e-9)
    guesses = np.zeros_like(examples.labels)
    for held in examples.fold_masks():
        labels, distances = examples.labels[~held], cdist(values[held], values[~held])
        rank = min(_VOTERS, len(labels)) - 1
        voters = distances <= np.partition(distances, rank, axis=1)[:, [rank]]
        ballots = np.eye(examples.classes)[labels] * class_weights(labels)[:, np.newaxis]
        guesses[held] = (voters @ ballots).argmax(axis=1)
    return guesses
