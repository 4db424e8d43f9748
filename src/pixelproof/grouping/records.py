"""What grouping is given, and what a run records of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from pixelproof.data import Catalogue, Entry, ImageInfo, Size
from pixelproof.features.image_set import ImageSet
from pixelproof.models.base import Context
from pixelproof.options import Options
from pixelproof.stats.ids import Mask

GroupSource = Literal["pixels", "subfolders", "column", "pattern", "time", "identical files"]


class ListedImages(Protocol):
    """Images with all that came with them. Each sequence has an item for each image."""

    @property
    def catalogue(self) -> Catalogue: ...
    @property
    def images(self) -> ImageSet: ...
    @property
    def entries(self) -> Sequence[Entry]: ...
    @property
    def infos(self) -> Sequence[ImageInfo]: ...
    @property
    def paths(self) -> Sequence[str]: ...
    @property
    def digests(self) -> Sequence[str]: ...
    @property
    def labels(self) -> Sequence[str]: ...
    @property
    def supplied_test(self) -> Mask: ...
    def context(self, options: Options) -> Context: ...


@dataclass(frozen=True, kw_only=True)
class DescriptorRecord:
    """How the images were embedded to compare them. Both are None where their pixels served."""

    size: Size | None
    precision: str | None
