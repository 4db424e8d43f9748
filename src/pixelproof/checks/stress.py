"""Does the model survive a different day? Held-out training images under changed conditions."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from pixelproof.checks.scoring import Scorer
from pixelproof.data import DecodeOptions, UnreadableImage, decode_frames
from pixelproof.data.images.video import MemoryClip
from pixelproof.errors import InputError
from pixelproof.features.embedding import decoding_size
from pixelproof.features.image_set import ImageSet
from pixelproof.models.base import held_out
from pixelproof.models.validation import CrossValidation
from pixelproof.splits.folds import spread_sample
from pixelproof.stats.estimates import Difference
from pixelproof.stats.scores import Score

_SAMPLE = 120
_MOST_BYTES = 2**30  # of its pixels


@dataclass(frozen=True, kw_only=True)
class Stress:
    condition: str
    score: Score
    change: Difference  # against the same images unaltered


def stress(validation: CrossValidation[Any], scorer: Scorer) -> list[Stress]:
    """Score one sample under each condition, in as much detail as the model was trained on."""
    from pixelproof.checks.conditions import CONDITIONS  # colour science is slow to import

    examples, size = scorer.examples, validation.description.size
    at_least = decoding_size(size) if size else None  # a decoder sees images at their own size
    held, pictures, room = np.flatnonzero(held_out(validation.outputs)), {}, _MOST_BYTES
    for row in held[spread_sample(examples.strata[held], examples.groups[held], _SAMPLE)].tolist():
        with suppress(UnreadableImage):  # gone since it was embedded
            source = examples.images.source(row)
            pictures[row] = decode_frames(source, examples.images.decoding, at_least)
            room -= sum(frame.nbytes for frame in pictures[row])
        if room < 0:
            break
    if not pictures:
        raise InputError("None of the held-out images can still be read.")
    rows = np.array(list(pictures))
    before = scorer.at(rows, validation.outputs[rows])

    results = []
    for condition, alter in CONDITIONS.items():
        sources = [MemoryClip([*map(alter, frames)]) for frames in pictures.values()]
        title = f"Stress: {condition}"
        images = ImageSet(sources=sources, digests=None, decoding=DecodeOptions(), task=title)
        after = scorer.at(rows, validation.rescore(rows, images))
        change = scorer.task.compare(after, before)
        results.append(Stress(condition=condition, score=scorer.task.score(after), change=change))
    return results
