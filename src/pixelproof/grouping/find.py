"""The entry: `plan_grouping` says what to embed, and `find_groups` then gives the groups."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from pixelproof.data import DecodeOptions, ImageSource, UnreadableImage, decode
from pixelproof.features.extractor import THUMBNAIL, Extractor
from pixelproof.grouping.copies import conflicts, find_copies, signatures
from pixelproof.grouping.descriptor import Descriptor
from pixelproof.grouping.ids import Names, Rank
from pixelproof.grouping.naming import Naming, asked_naming
from pixelproof.grouping.records import GroupSource, ListedImages
from pixelproof.grouping.relations import Relations, relate, relate_by_names, settle
from pixelproof.grouping.similarity import Similarity, coarse_similarity, similarity
from pixelproof.grouping.sources import NameSources, choose_sources, missing_ids, offered_namings
from pixelproof.grouping.videos import video_groups
from pixelproof.options import Options
from pixelproof.splits.linkage import joined, members, numbered
from pixelproof.stats.ids import GroupIds, Mask, Strata

PIXELS_ONLY = "pixels"  # the value of --groups that looks at nothing else
_OVERLAP_SIDE = 224  # pixels that the search for overlaps needs


@dataclass(frozen=True)
class GroupingPlan:
    """What the groups may come from. It is decided once, before any image is embedded."""

    descriptor: Descriptor
    by_pixels: bool = True
    by_names: bool = True
    asked: Naming | None = None
    earlier_groups: Mapping[str, str] | None = None  # by path; they stand as they are

    @property
    def extractors(self) -> list[Extractor]:
        return [THUMBNAIL, self.descriptor.extractor] if self.by_pixels else [THUMBNAIL]


@dataclass(frozen=True, kw_only=True)
class Grouping:
    relations: Relations
    titles: Sequence[str]  # of each image's group: a name that it holds, or else a number
    names: NameSources = field(default_factory=NameSources)
    unplaced: Mapping[int, str] = field(default_factory=dict)  # why a row is safe in no part
    descriptor: Descriptor | None = None  # None, as is the next, for a random split
    similarity: Similarity | None = None

    @property
    def source(self) -> GroupSource:
        if self.names.main:
            return self.names.main.source
        return "pixels" if self.descriptor else "identical files"

    @property
    def look_alikes(self) -> list[NDArray[np.intp]]:
        """The rows of each group that only likeness holds together."""
        related = self.relations.related
        return [rows for rows in members(self.relations.groups) if np.ptp(related[rows])]


def plan_grouping(dataset: ListedImages, options: Options) -> GroupingPlan:
    """Raises InputError if --groups does not fit these images, or many of their ids are empty."""
    descriptor = Descriptor(dataset.context(options))
    if options.split == "random":
        return GroupingPlan(descriptor, by_pixels=False, by_names=False)
    if options.groups == PIXELS_ONLY:
        return GroupingPlan(descriptor, by_names=False)
    asked = asked_naming(options.groups, dataset) if options.groups else None
    missing_ids(dataset, offered_namings(dataset, asked, ~dataset.supplied_test))
    return GroupingPlan(descriptor, asked=asked)


def find_groups(
    dataset: ListedImages, plan: GroupingPlan, strata: Strata, test: Mask | None = None
) -> Grouping:
    """Copies, groups, and the leaks between a test part and the other images.

    strata: a number for each image, such as its class. Those of the test part are not looked at.
    test: by default, the test part that came with the images, if any.
    """
    strata = np.where(dataset.supplied_test if test is None else test, -1, strata)
    identical = numbered(dataset.digests)
    if not plan.by_pixels:
        found = Grouping(relations=relate_by_names([], identical, strata), titles=())
        return _titled(found, dataset, plan, strata)
    copies = find_copies(signatures(dataset.images.blocks(THUMBNAIL)), identical)
    compare = coarse_similarity if plan.descriptor.is_tiny else similarity
    alike = compare(plan.descriptor.of(dataset.images), copies)
    offered = offered_namings(dataset, plan.asked, strata >= 0) if plan.by_names else []
    names = choose_sources(dataset, offered, alike, strata)
    relations = relate(
        alike,
        strata,
        lambda row: picture(dataset.entries[row].source, dataset.images.decoding),
        names=names.groups,
        binding=names.binding,
        videos=video_groups(dataset.paths) if plan.by_names else None,
        look_alikes=not any(each.rank in (Rank.ASKED, Rank.GROUP) for each in names.joined),
    )
    found = Grouping(
        relations=relations,
        titles=(),
        names=names,
        unplaced=missing_ids(dataset, offered),
        descriptor=plan.descriptor,
        similarity=alike,
    )
    return _titled(found, dataset, plan, strata)


def _titled(found: Grouping, dataset: ListedImages, plan: GroupingPlan, strata: Strata) -> Grouping:
    relations = found.relations
    if plan.earlier_groups is None:
        names = found.names.main.names(dataset) if found.names.main else []
        return replace(found, titles=_titles(relations.groups, names))
    titles = [plan.earlier_groups[path] for path in dataset.paths]
    named = numbered([None if title.startswith("#") else title for title in titles])
    relations = settle(numbered(titles), relations.copies, joined(relations.related, named), strata)
    return replace(found, relations=relations, titles=titles, unplaced={})


def _titles(groups: GroupIds, names: Names) -> list[str]:
    titles = dict[int, str]()
    for group, name in zip(groups.tolist(), names, strict=False):
        if name is not None:
            titles[group] = min(name, titles.get(group, name))
    return [titles.get(group, f"#{group + 1}") for group in groups.tolist()]


def picture(source: ImageSource, decoding: DecodeOptions) -> NDArray[np.uint8] | None:
    """For the search for overlaps. None if the file is gone."""
    try:
        return decode(source, decoding, _OVERLAP_SIDE)
    except UnreadableImage:
        return None


def conflicting_paths(dataset: ListedImages, relations: Relations) -> list[list[str]]:
    """Copies of one picture with different labels."""
    images, labels = dataset.images, numbered(dataset.labels)
    found = conflicts(relations.copies, labels, lambda rows: images.take(rows).features(THUMBNAIL))
    return sorted(sorted(dataset.paths[row] for row in rows) for rows in found)
