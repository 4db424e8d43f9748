"""Group: which images belong together, by the user's word or else by what the data shows."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from pixelproof.data import DecodeOptions, ImageSource, UnreadableImage, decode
from pixelproof.features.extractor import THUMBNAIL, Extractor
from pixelproof.options import Options
from pixelproof.pipeline.dataset import Dataset
from pixelproof.pipeline.descriptor import Descriptor
from pixelproof.pipeline.labelling import LabelledSet
from pixelproof.pipeline.naming import SUBFOLDERS, Names, Naming, asked_naming, possible_namings
from pixelproof.run.evidence import GroupSource, SplitRecord
from pixelproof.splits.adoption import Candidate, adopt
from pixelproof.splits.copies import conflicts, find_copies, signatures
from pixelproof.splits.groups import Relations, found_relations, named_relations
from pixelproof.splits.linkage import numbered
from pixelproof.splits.related import Similarity, coarse_similarity, similarity
from pixelproof.stats.ids import Mask, Strata
from pixelproof.stats.wording import counted

PIXELS_ONLY = "pixels"  # the value of --groups that looks at nothing else
_SUBFOLDERS_THAT_GROUP = 5
_OVERLAP_SIDE = 224  # pixels that the search for overlaps needs


@dataclass(frozen=True, kw_only=True)
class Settled:
    """An earlier run's parts and groups, which stand as they are."""

    split: SplitRecord
    groups: Mapping[str, str]  # by path


@dataclass(frozen=True)
class GroupingPlan:
    """Where the groups may come from. It is decided once, before any image is embedded."""

    descriptor: Descriptor
    naming: Naming | None = None
    by_appearance: bool = False
    may_adopt: bool = False  # whether to look for a naming
    settled: Settled | None = None

    @property
    def extractors(self) -> list[Extractor]:
        return [THUMBNAIL, self.descriptor.extractor] if self.by_appearance else [THUMBNAIL]


@dataclass(frozen=True, kw_only=True)
class Grouping:
    source: GroupSource
    relations: Relations
    titles: Sequence[str]  # of each image's group: a name that it holds, or else a number
    naming: Naming | None = None
    option: str | None = None  # the value of --groups for the named groups
    descriptor: Descriptor | None = None  # if appearance was used
    similarity: Similarity | None = None
    announcement: str | None = None  # of a naming that nobody asked for


def plan_grouping(dataset: Dataset, options: Options) -> GroupingPlan:
    descriptor = Descriptor(dataset.context(options))
    asked = options.groups or dataset.catalogue.group_column
    if options.split == "random":
        return GroupingPlan(descriptor)
    if asked == PIXELS_ONLY:
        return GroupingPlan(descriptor, by_appearance=True)
    if asked:
        return GroupingPlan(descriptor, asked_naming(asked, dataset))
    if fewest_subfolders(dataset) >= _SUBFOLDERS_THAT_GROUP:
        # Whoever supplied a split may have put a copy of a test image in another subfolder.
        return GroupingPlan(descriptor, SUBFOLDERS, bool(dataset.supplied_test.any()))
    return GroupingPlan(descriptor, by_appearance=True, may_adopt=True)


def fewest_subfolders(dataset: Dataset) -> int:
    """Of any label. Test labels are not read."""
    subfolders: dict[str, set[str | None]] = {}
    for row in np.flatnonzero(~dataset.supplied_test).tolist():
        subfolders.setdefault(dataset.labels[row], set()).add(dataset.entries[row].subfolder)
    return min(len(names - {None}) for names in subfolders.values())


def find_groups(labelled: LabelledSet, plan: GroupingPlan, visible: Mask) -> Grouping:
    """Copies, groups, and the leaks between the `visible` images and the others.

    Only the strata of the `visible` images are looked at.
    """
    dataset, strata = labelled.dataset, np.where(visible, labelled.strata, -1)
    identical, naming = numbered(dataset.digests), plan.naming
    if not (naming or plan.by_appearance or plan.settled):
        relations = named_relations(identical, identical, strata)
        return Grouping(source="identical files", relations=relations, titles=_titles(relations))
    copies = find_copies(signatures(dataset.images.blocks(THUMBNAIL)), identical)
    descriptor, found = plan.descriptor if plan.by_appearance else None, None
    if plan.settled:
        names: Names = [plan.settled.groups[path] for path in dataset.paths]
        relations = named_relations(numbered(names), copies.certain, strata)
    elif naming and not descriptor:
        relations = named_relations(
            naming.clusters(names := naming.names(dataset)), copies.certain, strata
        )
    else:
        compare = coarse_similarity if plan.descriptor.is_tiny else similarity
        found = compare(plan.descriptor.of(dataset.images), copies)
        naming = _adopted(dataset, found, strata) if plan.may_adopt else naming
        names = naming.names(dataset) if naming else []
        relations = found_relations(
            found,
            strata,
            lambda row: picture(dataset.entries[row].source, dataset.images.decoding),
            naming.clusters(names) if naming else None,
            binding=bool(naming and naming.is_id),
        )
    source: GroupSource = naming.source if naming else "pixels"
    option = naming.option if naming else None
    return Grouping(
        source=plan.settled.split.groups_from if plan.settled else source,
        option=plan.settled.split.groups_option if plan.settled else option,
        relations=relations,
        titles=_titles(relations, names),
        naming=naming,
        descriptor=descriptor,
        similarity=found,
        announcement=_announcement(naming, names) if naming and plan.may_adopt else None,
    )


def picture(source: ImageSource, decoding: DecodeOptions) -> NDArray[np.uint8] | None:
    """For the search for overlaps. None if the file is gone."""
    try:
        return decode(source, decoding, _OVERLAP_SIDE)
    except UnreadableImage:
        return None


def _adopted(dataset: Dataset, found: Similarity, strata: Strata) -> Naming | None:
    namings, candidates, seen = [], [], strata >= 0
    for naming in possible_namings(dataset):
        names = naming.names(dataset)
        is_label = list(compress(map(str.__eq__, dataset.labels, map(str, names)), seen))
        if 2 * sum(is_label) <= len(is_label):
            namings.append(naming)
            is_column = naming.source == "column"
            candidates.append(Candidate(naming.clusters(names), is_column, naming.is_id))
    chosen = adopt(candidates, found, strata)
    return None if chosen is None else namings[chosen]


def _announcement(naming: Naming, names: Names) -> str:
    groups = naming.clusters(names)
    example = names[int(np.argmax(groups == np.bincount(groups).argmax()))]
    return (
        f"Grouped by {naming.title} ({counted(int(groups.max()) + 1, 'group')}, such as "
        f"{example}): --groups {shlex.quote(naming.option)} pins this, and --groups {PIXELS_ONLY} "
        "turns it off."
    )


def _titles(relations: Relations, names: Names = ()) -> list[str]:
    groups, titles = relations.groups.tolist(), dict[int, str]()
    for group, name in zip(groups, names, strict=False):
        if name is not None:
            titles[group] = min(name, titles.get(group, name))
    return [titles.get(group, f"#{group + 1}") for group in groups]


def conflicting_paths(dataset: Dataset, relations: Relations) -> list[list[str]]:
    """Copies of one picture with different labels."""
    images, labels = dataset.images, numbered(dataset.labels)
    found = conflicts(relations.copies, labels, lambda rows: images.take(rows).features(THUMBNAIL))
    return sorted(sorted(dataset.paths_at(rows)) for rows in found)
