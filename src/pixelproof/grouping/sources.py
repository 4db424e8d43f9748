"""From the names that came with the images to those that the groups follow, and how to say so."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from pixelproof.data.labels.patients import DICOM_COLUMNS
from pixelproof.errors import InputError
from pixelproof.grouping.ids import Names, Rank, id_parts
from pixelproof.grouping.joining import FEWEST_IDS, Proposal, chains, join_names, tells_stratum
from pixelproof.grouping.naming import SUBFOLDERS, Naming, possible_namings
from pixelproof.grouping.records import ListedImages
from pixelproof.grouping.similarity import Similarity
from pixelproof.splits.linkage import joined
from pixelproof.stats.ids import GroupIds, Mask, Strata
from pixelproof.stats.wording import counted, listed

_MOST_MISSING = 0.1  # of the images; so many may be set aside for want of an id
_SAMPLE = 500  # images
_NO_CODE = re.compile(r"[^\W\d]{3}[\D]*|-?[01](\.0)?")  # a word, or a flag


@dataclass(frozen=True, kw_only=True)
class NameSources:
    joined: Sequence[Naming] = ()  # the main one first
    groups: Sequence[GroupIds] = ()  # that each of those gives
    binding: Sequence[GroupIds] = ()  # those that a supplied split must not divide
    main: Naming | None = None  # the one that titles the groups
    crossing: Sequence[Naming] = ()  # ids that cut across the groups
    announcement: str | None = None  # of what nobody asked for


def offered_namings(dataset: ListedImages, asked: Naming | None, seen: Mask) -> list[Naming]:
    """All that might mark groups, but for what merely repeats the labels of the `seen` images."""
    offered = [asked] if asked else []
    for naming in possible_namings(dataset):
        if asked and (naming.option == asked.option or naming.rank is Rank.FACTOR):
            continue
        if naming is SUBFOLDERS and fewest_subfolders(dataset) >= FEWEST_IDS:
            offered.append(replace(naming, rank=Rank.ID))
        elif naming.rank is Rank.GROUP or not _is_label(naming, dataset, seen):
            offered.append(naming)
    return offered


def fewest_subfolders(dataset: ListedImages) -> int:
    """Of any label. Test labels are not read."""
    subfolders = defaultdict(set)
    for row in np.flatnonzero(~dataset.supplied_test).tolist():
        subfolders[dataset.labels[row]].add(dataset.entries[row].subfolder)
    return min(len(names - {None}) for names in subfolders.values())


def _is_label(naming: Naming, dataset: ListedImages, seen: Mask) -> bool:
    """As the 3 of the folder person3 is, where the task is to tell who is who."""
    rows, same = np.flatnonzero(seen)[:_SAMPLE].tolist(), 0
    for row in rows:
        name = id_parts(naming.name_of(dataset.entries[row], dataset.infos[row]) or "?")
        same += id_parts(dataset.labels[row])[-len(name) :] == name
    return 2 * same > len(rows)


def missing_ids(dataset: ListedImages, offered: Sequence[Naming]) -> dict[int, str]:
    """The rows whose id is empty, with the reason. Each could belong to any group.

    Raises InputError if they are too many to set aside. A supplied test part is left as it is.
    """
    names = {each: each.names(dataset) for each in offered if each.rank <= Rank.ID}
    subjects = [names[e] for e in names if e.rank <= Rank.SUBJECT or e.source == "subfolders"]
    rows, reasons = np.flatnonzero(~dataset.supplied_test).tolist(), dict[int, str]()
    for column, ids in names.items():
        if not _needs_every_id(column, ids):
            continue
        empty = [row for row in rows if not ids[row] and not any(each[row] for each in subjects)]
        if len(empty) > _MOST_MISSING * len(rows):
            raise InputError(
                f"{len(empty):,} of {len(rows):,} ids are empty in {column.title}, such as that of "
                f"{min(dataset.paths[row] for row in empty)}, so those images could belong to any "
                "group. Give every row its id: merged cells keep it only in their first row, and "
                "an unrelated image needs one of its own. To do without ids, use --groups pixels."
            )
        reasons |= dict.fromkeys(empty, f"no id in {column.title}")
    return reasons


def _needs_every_id(naming: Naming, names: Names) -> bool:
    if naming.source != "column" or naming.option in DICOM_COLUMNS:
        return False
    given = [name for name in names if name]
    if naming.rank is Rank.ASKED or (naming.rank is Rank.GROUP and given):
        return True
    if naming.rank is Rank.SUBJECT:
        return not _are_words(given) or len(set(given)) >= FEWEST_IDS
    return len(set(given)) == len(given) >= FEWEST_IDS and 2 * len(given) <= len(names)  # merged


def _are_words(names: Names) -> bool:
    return all(_NO_CODE.fullmatch(name) for name in set(names) if name)


def choose_sources(
    dataset: ListedImages, offered: Sequence[Naming], similarity: Similarity, strata: Strata
) -> NameSources:
    namings = {_proposal(naming, naming.names(dataset)): naming for naming in offered}
    accepted = join_names(list(namings), similarity, strata)
    together = joined(similarity.copies, *(each.groups for each in accepted))
    left = [each for each in namings if each.rank <= Rank.ID and each not in accepted]
    crossing = [namings[each] for each in left if chains(each.groups, together)]
    # The coarsest come first. A name that joins nothing more is kept for new images, but not told.
    told: list[Naming] = []
    groups = similarity.copies
    for each in sorted(accepted, key=lambda e: (e.rank is not Rank.ASKED, e.groups.max())):
        before, groups = groups, joined(groups, each.groups)
        if groups.max() < before.max() or (each.rank in (Rank.ASKED, Rank.GROUP) and not told):
            told.append(namings[each])
    main = told[0] if told else None
    accepted.sort(key=lambda each: namings[each] is not main)
    return NameSources(
        joined=[namings[each] for each in accepted],
        groups=[each.groups for each in accepted],
        binding=[each.groups for each in accepted if binds(namings[each], each.groups, strata)],
        main=main,
        crossing=crossing,
        announcement=_announcement(dataset, told, crossing),
    )


def binds(naming: Naming, groups: GroupIds, strata: Strata) -> bool:
    """Whether such a name on both sides of a supplied split is a leak.

    Subfolders and guesses that mix the labels freely give none of them away.
    """
    is_id = naming.rank <= Rank.ID and naming.source != "subfolders"
    return is_id or naming.rank is Rank.ASKED or tells_stratum(groups, strata)


def _proposal(naming: Naming, names: Names) -> Proposal:
    groups = naming.clusters(names)
    return Proposal(
        groups,
        values=len(set(compress(groups.tolist(), names))),
        rank=naming.rank,
        is_column=naming.source == "column",
        is_words=_are_words(names),
    )


def _announcement(
    dataset: ListedImages, told: Sequence[Naming], crossing: Sequence[Naming]
) -> str | None:
    def described(naming: Naming) -> str:
        names = naming.names(dataset)
        example = Counter(name for name in names if name).most_common(1)[0][0]
        values = counted(_proposal(naming, names).values, "value")
        return f"{naming.title} ({values}, such as {example})"

    sentences = []
    if any(each.rank not in (Rank.ASKED, Rank.GROUP) for each in told):
        sources = " and by ".join(map(described, told))
        sentences.append(f"Grouped by {sources}. If that is wrong, use --groups pixels.")
        if len(told) == 1:
            sentences.append(
                f"To always group this way, use --groups {shlex.quote(told[0].option)}."
            )
    if crossing:
        titles = listed([each.title for each in crossing])
        sentences.append(
            f"Grouping by {titles} as well would leave too few groups, so that is checked as a "
            "batch effect instead."
        )
    return " ".join(sentences) or None
