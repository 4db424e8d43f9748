"""Group: which images belong together, by the user's word or else by their pixels."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pixelproof.errors import InputError
from pixelproof.features.backbones import Backbone, open_backbone, select_precision
from pixelproof.features.extractor import THUMBNAIL, Extractor
from pixelproof.features.image_set import ImageSet
from pixelproof.models.views import PixelView
from pixelproof.pipeline.dataset import Dataset
from pixelproof.pipeline.settings import Settings
from pixelproof.run.evidence import GroupSource
from pixelproof.splits.copies import find_copies, signatures
from pixelproof.splits.groups import Relations, guessed_relations, named_relations
from pixelproof.splits.linkage import numbered
from pixelproof.splits.related import related_levels, repeat_levels
from pixelproof.stats.scores import Labels

TINY_SIDE = 40  # pixels; a backbone sees little in such images that their pixels do not show
_SUBFOLDERS_THAT_GROUP = 5


class Descriptor:
    """The features that images are compared by. They depend on the data, never on the models."""

    def __init__(self, dataset: Dataset, settings: Settings) -> None:
        self._dataset, self._settings = dataset, settings
        self.is_tiny = dataset.image_side <= TINY_SIDE

    @cached_property
    def extractor(self) -> Extractor:
        if self.is_tiny:
            return THUMBNAIL
        backbone = open_backbone(
            "dinov2",
            image_side=self._dataset.image_side,
            weights=self._settings.weights,
            device=self._settings.embedding_device,
        )
        return select_precision(backbone, self._dataset.images)

    def of(self, images: ImageSet) -> NDArray[np.float32]:
        if not isinstance(self.extractor, Backbone):
            return PixelView().features(images)
        # The earlier blocks' class tokens are the features that int8 rounds worst.
        return images.features(self.extractor, self.extractor.columns("mean", "last token"))


@dataclass(frozen=True)
class GroupNames:
    source: GroupSource
    names: Sequence[str | None] = ()  # None for an image that stands alone


def group_names(dataset: Dataset, settings: Settings) -> GroupNames:
    """Where the groups come from, and each image's group if the user or DATA names it."""
    entries, catalogue = dataset.entries, dataset.catalogue
    asked = settings.groups or catalogue.group_column
    if settings.split == "random":
        return GroupNames("identical files")
    if column := next((c for c in catalogue.columns if c.lower() == (asked or "").lower()), None):
        return GroupNames("column", [entry.columns[column] or None for entry in entries])
    if asked == "folder" and not any(entry.subfolder for entry in entries):
        raise InputError(
            "--groups folder needs folders inside the class folders, and there are none. "
            "Make one for each group, or name a table's column or a pattern instead."
        )
    if asked == "folder" or (not asked and fewest_subfolders(dataset) >= _SUBFOLDERS_THAT_GROUP):
        return GroupNames("subfolders", [entry.subfolder for entry in entries])
    return GroupNames("pattern", _captures(asked, dataset)) if asked else GroupNames("pixels")


def fewest_subfolders(dataset: Dataset) -> int:
    pairs = {(entry.label, entry.subfolder) for entry in dataset.entries if entry.subfolder}
    return min(sum(label == name for label, _ in pairs) for name in dataset.classes)


def _captures(expression: str, dataset: Dataset) -> list[str | None]:
    columns = dataset.catalogue.columns
    remedy = (
        f"Use folder, {'a column (' + ', '.join(columns) + '), ' if columns else ''}or a regular "
        r"expression whose first brackets capture the group, such as 'patient(\d+)'."
    )
    try:
        pattern = re.compile(expression)
    except re.error as error:
        raise InputError(f"--groups {expression} is not valid: {error}. {remedy}") from error
    if not pattern.groups:
        raise InputError(f"--groups {expression} captures nothing. {remedy}")
    names: list[str | None] = []
    for entry in dataset.entries:
        # An image left alone in silence could carry its group across the split.
        if not (match := pattern.search(entry.path)):
            raise InputError(f"--groups {expression} does not match {entry.path}. {remedy}")
        names.append(match[1])
    return names


def relate(
    dataset: Dataset, settings: Settings, descriptor: Descriptor, labelled: NDArray[np.bool_]
) -> Relations:
    """Copies, repeats and groups. Only the labels under `labelled` may be looked at."""
    named = group_names(dataset, settings)
    identical = numbered(dataset.digests)
    labels = np.where(labelled, dataset.labels, -1)
    if named.source == "identical files":
        return guessed_relations([identical], identical, labels)
    copies = find_copies(signatures(dataset.images.features(THUMBNAIL)), identical)
    if named.names:
        binding = named.source != "subfolders" or settings.groups is not None
        return named_relations(numbered(named.names), copies.certain, labels, binding=binding)
    find_levels = repeat_levels if descriptor.is_tiny else related_levels
    return guessed_relations(
        find_levels(descriptor.of(dataset.images), copies), copies.certain, labels
    )


def group_titles(dataset: Dataset, settings: Settings, groups: Labels) -> list[str]:
    """A name for each image's group: the user's where there is one, else a number."""
    names = group_names(dataset, settings).names or [None] * len(groups)
    titles: dict[int, str] = {}
    for group, name in zip(groups.tolist(), names, strict=True):
        if name is not None:
            titles[group] = min(name, titles.get(group, name))
    return [titles.get(group, f"#{group + 1}") for group in groups.tolist()]
