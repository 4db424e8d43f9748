"""Group: which images belong together, by the user's word or else by their pixels."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pixelproof.data import Entry
from pixelproof.errors import InputError
from pixelproof.features.backbones import Backbone
from pixelproof.features.extractor import THUMBNAIL, Extractor
from pixelproof.features.image_set import ImageSet
from pixelproof.features.registry import GENERAL
from pixelproof.models.base import Context
from pixelproof.models.views import PixelView
from pixelproof.options import Options
from pixelproof.pipeline.dataset import Dataset
from pixelproof.pipeline.labelling import LabelledSet
from pixelproof.run.evidence import GroupSource, SplitKind
from pixelproof.splits.copies import conflicts, find_copies, signatures
from pixelproof.splits.groups import Relations, guessed_relations, named_relations
from pixelproof.splits.linkage import numbered
from pixelproof.splits.related import related_levels, repeat_levels
from pixelproof.stats.ids import Mask

TINY_SIDE = 40  # pixels; a backbone sees little in such images that their pixels do not show
_SUBFOLDERS_THAT_GROUP = 5


class Descriptor:
    """The features that images are compared by. They depend on the data, never on the models."""

    def __init__(self, context: Context) -> None:
        self._context = replace(context, options=replace(context.options, size=None))
        self.is_tiny = context.image_side <= TINY_SIDE

    @cached_property
    def extractor(self) -> Extractor:
        return THUMBNAIL if self.is_tiny else self._context.backbone(GENERAL)

    def of(self, images: ImageSet) -> NDArray[np.float32]:
        if not isinstance(self.extractor, Backbone):
            return PixelView().features(images)
        # The earlier blocks' class tokens are the features that int8 rounds worst.
        return images.features(self.extractor, self.extractor.columns("mean", "last token"))


@dataclass(frozen=True)
class GroupingPlan:
    """Where the groups will come from. It is decided once, before any image is embedded."""

    source: GroupSource
    descriptor: Descriptor
    name_of: Callable[[Entry], str | None] | None = None  # gives None for one that stands alone
    binding: bool = True  # the user or DATA asked for these names, so no split may cross them
    settled: SplitKind | None = None  # an earlier run made the parts so, and they stand as they are

    @property
    def extractors(self) -> list[Extractor]:
        guessing = self.source == "pixels" and not self.name_of
        return [THUMBNAIL, self.descriptor.extractor] if guessing else [THUMBNAIL]


@dataclass(frozen=True, kw_only=True)
class Grouping:
    source: GroupSource
    relations: Relations
    titles: Sequence[str]  # of each image's group: the user's name for it, or else a number


def plan_grouping(dataset: Dataset, options: Options) -> GroupingPlan:
    catalogue, descriptor = dataset.catalogue, Descriptor(dataset.context(options))
    asked = options.groups or catalogue.group_column
    if options.split == "random":
        return GroupingPlan("identical files", descriptor)
    if column := next((c for c in catalogue.columns if c.lower() == (asked or "").lower()), None):
        return GroupingPlan("column", descriptor, lambda entry: entry.columns[column] or None)
    if asked == "folder" and not any(entry.subfolder for entry in dataset.entries):
        raise InputError(
            "--groups folder needs folders inside the class folders, and there are none. "
            "Make one for each group, or name a table's column or a pattern instead."
        )
    if asked == "folder" or (not asked and fewest_subfolders(dataset) >= _SUBFOLDERS_THAT_GROUP):
        return GroupingPlan("subfolders", descriptor, lambda e: e.subfolder, binding=bool(asked))
    if asked:
        return GroupingPlan("pattern", descriptor, _capture(asked, dataset))
    return GroupingPlan("pixels", descriptor)


def fewest_subfolders(dataset: Dataset) -> int:
    """Of any label. Test labels are not read."""
    subfolders: dict[str, set[str | None]] = {}
    for row in np.flatnonzero(~dataset.supplied_test).tolist():
        subfolders.setdefault(dataset.labels[row], set()).add(dataset.entries[row].subfolder)
    return min(len(names - {None}) for names in subfolders.values())


def _capture(expression: str, dataset: Dataset) -> Callable[[Entry], str | None]:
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
    names = {}
    for path in dataset.paths:
        # An image left alone in silence could carry its group across the split.
        if not (match := pattern.search(path)):
            raise InputError(f"--groups {expression} does not match {path}. {remedy}")
        names[path] = match[1]
    return lambda entry: names[entry.path]


def find_groups(labelled: LabelledSet, plan: GroupingPlan, visible: Mask) -> Grouping:
    """Copies, repeats and groups. Only the strata of the `visible` images are looked at."""
    dataset, strata = labelled.dataset, np.where(visible, labelled.strata, -1)
    identical = numbered(dataset.digests)
    names = [plan.name_of(entry) if plan.name_of else None for entry in dataset.entries]
    if plan.source == "identical files":
        relations = guessed_relations([identical], identical, strata)
    else:
        copies = find_copies(signatures(dataset.images.features(THUMBNAIL)), identical)
        if plan.name_of:
            named = numbered(names)
            relations = named_relations(named, copies.certain, strata, binding=plan.binding)
        else:
            find_levels = repeat_levels if plan.descriptor.is_tiny else related_levels
            levels = find_levels(plan.descriptor.of(dataset.images), copies)
            relations = guessed_relations(levels, copies.certain, strata)
    titles = _titles(relations.groups.tolist(), names)
    return Grouping(source=plan.source, relations=relations, titles=titles)


def _titles(groups: Sequence[int], names: Sequence[str | None]) -> list[str]:
    titles: dict[int, str] = {}
    for group, name in zip(groups, names, strict=True):
        if name is not None:
            titles[group] = min(name, titles.get(group, name))
    return [titles.get(group, f"#{group + 1}") for group in groups]


def conflicting_paths(dataset: Dataset, relations: Relations) -> list[list[str]]:
    """Copies of one picture with different labels."""
    thumbnails = dataset.images.features(THUMBNAIL)
    found = conflicts(relations.copies, numbered(dataset.labels), thumbnails)
    return sorted(sorted(dataset.paths_at(rows)) for rows in found)
