"""Frozen features as a scikit-learn step."""

from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from pixelproof.data import DecodeOptions, ImageInfo, as_source, survey
from pixelproof.devices import embedding_device
from pixelproof.errors import InputError
from pixelproof.features.backbones import ALL_BLOCKS, LAST_BLOCK, Backbone, open_backbone
from pixelproof.features.image_set import ImageSet
from pixelproof.features.registry import GENERAL


class FrozenFeatures(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns images (paths, arrays or PIL images) into a pretrained backbone's features.

    backbone: a model's name as `train` takes it, or `timm:NAME`.
    blocks:   `last`, or `all` for four blocks of a transformer, with the spread of their patches.
    size:     the working resolution, if not the backbone's usual one.
    weights:  a folder of weights, to use instead of a download.

    `transform` gives a float32 array with one row for each image.
    Features are cached by image content, so a grid search embeds each image once.
    """

    def __init__(
        self,
        backbone: str = GENERAL,
        *,
        blocks: str = "last",
        size: int | None = None,
        weights: str | Path | None = None,
    ) -> None:
        self.backbone = backbone
        self.blocks = blocks
        self.size = size
        self.weights = weights

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fix the value range that images deeper than 8 bits share. Nothing else is learned."""
        if self.blocks not in ("last", "all"):
            raise InputError(f"blocks is {self.blocks!r}. Use 'last' or 'all'.")
        self.decoding_ = survey([as_source(image) for image in X], DecodeOptions()).decoding
        return self

    def transform(self, X: Any) -> NDArray[np.float32]:
        check_is_fitted(self)
        sources = [as_source(image) for image in X]
        digests = []
        for facts in survey(sources, self.decoding_).facts:
            if not isinstance(facts, ImageInfo):
                raise facts
            digests.append(facts.digest)
        backbone = self._open()
        images = ImageSet(sources=sources, digests=digests, decoding=self.decoding_)
        return images.features(backbone, self._columns(backbone))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        tags.input_tags.string = True
        return tags

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        check_is_fitted(self)
        names = [f"{self.backbone}_{column}" for column in self._columns(self._open())]
        return np.array(names, dtype=object)

    def _open(self) -> Backbone:
        weights = None if self.weights is None else Path(self.weights)
        device = embedding_device()
        return open_backbone(self.backbone, size=self.size, weights=weights, device=device)

    def _columns(self, backbone: Backbone) -> NDArray[np.intp]:
        return backbone.columns(*(LAST_BLOCK if self.blocks == "last" else ALL_BLOCKS))
