"""Labels that held-out predictions disagree with."""

import numpy as np
from numpy.typing import NDArray

from pixelproof.models.base import Logits
from pixelproof.stats.scores import Labels


def suspect_rows(logits: Logits, labels: Labels) -> NDArray[np.intp]:
    """The rows predicted as another class, the widest margin over their own label first."""
    margins = logits.max(axis=1) - logits[np.arange(len(labels)), labels]
    wrong = np.flatnonzero(margins > 0)  # false for NaN: images that were never held out
    return wrong[np.argsort(-margins[wrong], kind="stable")]
