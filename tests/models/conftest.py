import numpy as np
import pytest

from pixelproof.data import DecodeOptions, as_source
from pixelproof.features.image_set import ImageSet
from pixelproof.models.base import TrainingSet
from pixelproof.splits.folds import make_folds
from pixelproof.tasks import learning_for
from pixelproof.tasks.classification.task import Classification


@pytest.fixture
def examples_of():
    """A classification's training part, in which each image is a group of its own."""

    def build(pictures, labels):
        groups = np.arange(len(labels))
        sources = [as_source(each) for each in pictures]
        return TrainingSet(
            images=ImageSet(sources=sources, digests=None, decoding=DecodeOptions()),
            targets=labels,
            strata=labels,
            groups=groups,
            folds=make_folds(labels, groups, 0),
            objective=learning_for(Classification(tuple("abcd"[: labels.max() + 1]))),
            seed=0,
        )

    return build
