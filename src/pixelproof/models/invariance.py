"""Which changes to an image leave its label as it is, judged by a model's held-out answers."""

import numpy as np
import torch

from pixelproof.features.extractor import Thumbnail
from pixelproof.models.blending import HeldOutLoss
from pixelproof.models.tunable import TunedModel
from pixelproof.models.validation import CrossValidation
from pixelproof.nets.augment import CHANGES, changed
from pixelproof.nets.training import channels_first
from pixelproof.progress import track
from pixelproof.stats.estimates import Floats

_SAMPLE = 120  # images
# Of the model's gain over a constant: what a change may cost all images, and those of one label.
_MOST_COST, _MOST_COST_TO_A_LABEL = 0.2, 0.7


def harmless_changes(validation: CrossValidation[TunedModel]) -> tuple[str, ...]:
    """A model that has learned its labels fails where a change alters them, as mirroring a b does.

    It also fails somewhat on any change that it has not seen, so a small cost is allowed.
    """
    examples, generator = validation.examples, torch.Generator().manual_seed(0)
    held = np.flatnonzero(np.any([fold.held for fold in validation.folds], axis=0))
    by_stratum = held[np.argsort(examples.strata[held], kind="stable")]
    is_sampled = np.isin(np.arange(len(examples)), by_stratum[:: -(-len(held) // _SAMPLE)])
    centred = validation.outputs[is_sampled] - examples.offset
    scale = HeldOutLoss(examples, is_sampled).scale(centred)
    strata = np.unique(examples.strata[is_sampled], return_inverse=True)[1]

    def losses(outputs: Floats) -> Floats:
        """For each stratum."""
        scaled = np.asarray(scale * outputs + examples.offset, np.float32)
        each = examples.head_objective.loss(scaled, examples.targets[is_sampled])[0]
        return np.bincount(strata, each) / np.bincount(strata)

    def outputs_after(change: str) -> Floats:
        outputs = validation.outputs.copy()
        for model, fold in zip(validation.models, validation.folds, strict=True):
            if (rows := fold.held & is_sampled).any():
                pixels = examples.images.take(rows).quietly().features(Thumbnail(model.size))
                images = changed(channels_first(pixels).float(), generator, change=change)
                outputs[rows] = model.outputs_of(images)
        return np.asarray(outputs[is_sampled] - examples.offset)

    usual = losses(centred)
    gain = (losses(np.zeros_like(centred)) - usual).mean()

    def is_harmless(change: str) -> bool:
        costs = losses(outputs_after(change)) - usual
        return bool(costs.mean() < _MOST_COST * gain and costs.max() < _MOST_COST_TO_A_LABEL * gain)

    return tuple(filter(is_harmless, track(CHANGES, "Choosing the augmentation", len(CHANGES))))
