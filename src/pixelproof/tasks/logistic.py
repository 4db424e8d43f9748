"""The loss of a yes-or-no question."""

import numpy as np

from pixelproof.models.base import Outputs
from pixelproof.stats.estimates import Floats
from pixelproof.stats.ids import Mask


def sigmoid(logits: Floats) -> Floats:
    return np.asarray(np.exp(-np.logaddexp(0, -logits)))


def logistic_loss(logits: Floats, targets: Mask) -> tuple[Floats, Outputs]:
    """Each image's loss, summed over its questions, and the gradient."""
    losses = np.logaddexp(0, logits) - logits * targets
    return losses.sum(axis=1), np.asarray(sigmoid(logits) - targets, dtype=np.float32)
