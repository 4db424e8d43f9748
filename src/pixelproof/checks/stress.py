"""Does the model survive a different day? Held-out training images under changed conditions."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pixelproof.checks.conditions import CONDITIONS
from pixelproof.data import DecodeOptions, as_source, decode
from pixelproof.features.embedding import decoding_size
from pixelproof.features.image_set import ImageSet
from pixelproof.models.base import Examples, Trial, held_out
from pixelproof.models.novelty import spread_sample
from pixelproof.stats.scores import Difference, Score, paired_difference, score

_SAMPLE = 120

Picture = NDArray[np.uint8]


@dataclass(frozen=True)
class Outcome:
    condition: str
    score: Score
    change: Difference


def stress(trial: Trial, examples: Examples, size: int) -> list[Outcome]:
    """Score one sample under each condition. `size` is the model's working resolution."""
    held = np.flatnonzero(held_out(trial.logits))
    rows = held[spread_sample(examples.labels[held], examples.groups[held], _SAMPLE)]
    sample = examples.take(rows)
    sources = [sample.images.source(at) for at in range(len(rows))]
    pictures = [decode(source, sample.images.decoding, decoding_size(size)) for source in sources]
    before = trial.logits[rows].argmax(axis=1)

    def outcome(condition: str, alter: Callable[[Picture], Picture]) -> Outcome:
        altered = [as_source(alter(picture)) for picture in pictures]
        images = ImageSet(
            sources=altered, digests=None, decoding=DecodeOptions(), task=f"Stress: {condition}"
        )
        after = trial.rescore(rows, images).argmax(axis=1)
        change = paired_difference(sample.labels, after, before, sample.groups)
        return Outcome(condition, score(sample.labels, after, sample.groups), change)

    return [outcome(condition, alter) for condition, alter in CONDITIONS.items()]
