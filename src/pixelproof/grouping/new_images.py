"""Which new images are related to a run's training images, by the rule for a supplied split."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pixelproof.errors import InputError
from pixelproof.features.extractor import THUMBNAIL
from pixelproof.grouping.copies import Copies, find_copies, signatures
from pixelproof.grouping.find import PIXELS_ONLY, picture
from pixelproof.grouping.ids import Names, Rank
from pixelproof.grouping.naming import Naming, naming_for, path_ids, possible_namings
from pixelproof.grouping.overlap_search import Pictures
from pixelproof.grouping.records import ListedImages
from pixelproof.grouping.relations import relate, relate_by_names
from pixelproof.grouping.similarity import Similarity
from pixelproof.grouping.sources import binds, missing_ids
from pixelproof.grouping.videos import video_groups
from pixelproof.splits.linkage import numbered
from pixelproof.stats.ids import GroupIds, Strata
from pixelproof.stats.vectors import Vectors

_MANY_SHOTS = 0.1  # of the new images
_REASONS = {
    "copy": "the run was trained on this image, or on a copy of it",
    "repeat": "nearly the same shot as a training image",
    "overlap": "overlaps a training image",
    "group": "in a group with a training image",
    "alike": "looks like a training image, in a set with many other shots of those",
}


@dataclass(frozen=True, kw_only=True)
class TrainingImages:
    """What a run knows of the images that it learned from."""

    paths: Sequence[str]
    digests: Sequence[str]
    strata: Strata
    signatures: Vectors
    names: Mapping[str, Names]  # by the value of --groups that gives them; the main kind is first
    names_kept_apart: bool
    by_names: bool  # false if the run was told to ignore them
    pictures: Pictures
    similarity: Callable[[Copies], Similarity] | None  # of these images and then the new ones


@dataclass(frozen=True)
class Relatives:
    reasons: dict[int, str]  # by row of the new images
    notes: list[str]  # on what could not be checked


def find_relatives(trained: TrainingImages, new: ListedImages, asked: str | None) -> Relatives:
    """`asked` is the value of --groups for the new images, if any."""
    count, notes, gone = len(trained.paths), list[str](), set[int]()
    strata = np.append(trained.strata, np.full(len(new.paths), -1))
    copies = find_copies(
        np.vstack([trained.signatures, signatures(new.images.blocks(THUMBNAIL))]),
        numbered([*trained.digests, *new.digests]),
    )
    names, unplaced = [], {}
    if asked != PIXELS_ONLY and (asked or trained.by_names):
        names.append(video_groups([*trained.paths, *new.paths]))
        for naming, groups in _named_groups(trained, new, asked, notes):
            if trained.names_kept_apart or binds(naming, groups, strata):
                names.append(groups)
        if trained.names:
            unplaced = missing_ids(
                new, [e for e in possible_namings(new) if e.option in trained.names]
            )

    def pictures(row: int) -> NDArray[np.uint8] | None:
        if row >= count:
            return picture(new.entries[row - count].source, new.images.decoding)
        pixels = trained.pictures(row)
        if pixels is None:
            gone.add(row)
        return pixels

    if trained.similarity:
        relations = relate(trained.similarity(copies), strata, pictures, names=names, binding=names)
    else:
        relations = relate_by_names(names, copies.certain, strata)
    reasons = {each.test - count: _REASONS[each.kind] for each in reversed(relations.leaks)}

    # An overlap with a picture that is gone is only presumed, so others may have been missed.
    shots = {e.test for e in relations.leaks if e.kind == "repeat" or e.train in gone}
    if len(shots) >= _MANY_SHOTS * len(new.paths):
        # The look-alikes are then shots too. Unlike in `train`, doubt costs no accuracy here.
        shared = np.isin(relations.groups[count:], relations.groups[:count])
        reasons = dict.fromkeys(np.flatnonzero(shared).tolist(), _REASONS["alike"]) | reasons
    return Relatives(unplaced | reasons, notes)


def _named_groups(
    trained: TrainingImages, new: ListedImages, asked: str | None, notes: list[str]
) -> Iterator[tuple[Naming, GroupIds]]:
    """For each kind of name, its groups over the training images and then the new ones."""
    fitting = {option: _fitting(option, new) for option in trained.names}
    matched = [(naming, trained.names[option]) for option, naming in fitting.items() if naming]
    # The new images may hold the main names under another header.
    others = [each for each in possible_namings(new) if each.rank in (Rank.SUBJECT, Rank.GROUP)]
    others = [naming_for(asked, new)] if asked else others
    others = [each for each in others if each.option not in fitting and not each.pause]
    main = next(iter(fitting), None)
    if main and (asked or not fitting[main]):
        matched += [(naming, trained.names[main]) for naming in others]
    if main and not matched:
        notes.append(
            f"The run's groups came from --groups {main}, which does not fit these images, so "
            "some of them may be in a group with a training image."
        )
    for naming, known in matched:
        yield naming, naming.clusters([*known, *naming.names(new)])

    # Paths are on record, so their ids count even where the run was not grouped by them.
    paths = [*trained.paths, *new.paths]
    in_paths = [each for each in path_ids(paths) if each.rank is Rank.SUBJECT]
    for naming in [*in_paths, *(each for each in others if each.source == "pattern")]:
        matches = [re.search(naming.option, path) for path in paths]
        yield naming, naming.clusters([match[1] if match else None for match in matches])


def _fitting(option: str, new: ListedImages) -> Naming | None:
    try:
        naming = naming_for(option, new)
    except InputError:
        return None
    return naming if any(naming.names(new)) else None
