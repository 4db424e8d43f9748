"""The features that images are compared by. They depend on the data, never on the models."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from pixelproof.features.backbones import Backbone, open_backbone
from pixelproof.features.extractor import THUMBNAIL, Extractor
from pixelproof.features.image_set import ImageSet
from pixelproof.features.registry import GENERAL
from pixelproof.grouping.records import DescriptorRecord
from pixelproof.matrices import Matrix, mapped
from pixelproof.models.base import Context
from pixelproof.models.views import PixelView, matrix_of

TINY_SIDE = 40  # pixels; a backbone sees little in such images that their pixels do not show
_MIXTURES = 64


class Descriptor:
    def __init__(self, context: Context, like: DescriptorRecord | None = None) -> None:
        """With `like`, the features are comparable with those that a run has stored."""
        self._context = replace(context, options=replace(context.options, size=None))
        self._like = like
        self.is_tiny = like.size is None if like else context.image_side <= TINY_SIDE

    @cached_property
    def extractor(self) -> Extractor:
        if self.is_tiny:
            return THUMBNAIL
        options, device = self._context.options, self._context.embedding_device
        if self._like:
            backbone = open_backbone(GENERAL, size=self._like.size, weights=options.weights_folder)
            precision = self._like.precision
        else:
            backbone = self._context.backbone(GENERAL)
            precision = options.group_precision or backbone.precision
        # Rounding moves the groups, so only precisions that every computer has are used.
        if precision == "int8":
            return replace(backbone, precision="int8", device="cpu")
        return replace(backbone, precision="fp32", device=device)

    @property
    def record(self) -> DescriptorRecord:
        if not isinstance(self.extractor, Backbone):
            return DescriptorRecord(size=None, precision=None)
        return DescriptorRecord(size=self.extractor.size, precision=self.extractor.precision)

    def of(self, images: ImageSet) -> Matrix:
        if not isinstance(self.extractor, Backbone):
            return matrix_of(PixelView(), images)
        # The earlier blocks' class tokens are the features that int8 rounds worst.
        return images.matrix(self.extractor, self.extractor.columns("mean", "last token"))

    def to_store(self, images: ImageSet) -> Matrix:
        """As a run keeps them. Pixels could be looked at, so only mixtures of them are kept."""
        features = self.of(images)
        if not self.is_tiny:
            return features
        # RandomState gives the same numbers in every release of NumPy.
        mixing = np.random.RandomState(0).standard_normal((features.shape[1], _MIXTURES))
        return mapped(lambda block: ((block / 255 - 0.5) @ mixing).astype(np.float32), features)
