"""Which new images are related to those that a run was trained on, as `train` would relate them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pixelproof.data import ImageSource, UnreadableImage
from pixelproof.data.images.surveying import content_digest
from pixelproof.errors import InputError
from pixelproof.features.extractor import THUMBNAIL
from pixelproof.matrices import blocks, from_blocks
from pixelproof.options import Options
from pixelproof.pipeline.dataset import Dataset
from pixelproof.pipeline.descriptor import TINY_SIDE, Descriptor
from pixelproof.pipeline.grouping import PIXELS_ONLY, picture
from pixelproof.pipeline.naming import Names, Naming, asked_naming
from pixelproof.progress import track
from pixelproof.run import folder as names
from pixelproof.run.saved import Run
from pixelproof.splits.copies import Copies, find_copies, signatures
from pixelproof.splits.groups import found_relations, named_relations
from pixelproof.splits.linkage import numbered
from pixelproof.splits.related import Similarity, coarse_similarity, similarity
from pixelproof.stats.ids import GroupIds

_MANY_SHOTS = 0.1  # of the new images
_REASONS = {
    "copy": "the run was trained on this image, or on a copy of it",
    "repeat": "nearly the same shot as a training image",
    "overlap": "overlaps a training image",
    "group": "in a group with a training image",
}


@dataclass(frozen=True)
class Relatives:
    reasons: dict[int, str]  # by row of the new images
    notes: list[str]  # on what could not be checked


def find_relatives(
    run: Run, dataset: Dataset, descriptor: Descriptor, options: Options
) -> Relatives:
    """The training images and the new ones are treated as the two parts of a supplied split."""
    trained, task, split = run.training_images, run.record.task, run.record.split
    known = task.strata(task.encode([row.label for row in trained]))
    strata = np.append(known, np.full(len(dataset.entries), -1))
    copies = find_copies(
        np.vstack([run.array(names.SIGNATURES), signatures(dataset.images.blocks(THUMBNAIL))]),
        numbered([*(row.sha256 for row in trained), *dataset.digests]),
    )
    named, notes = _named_groups(run, dataset, options)
    pictures = _Pictures(run, dataset)
    # A trained network gives all of a class nearly the same features, so those relate nothing.
    can_compare = split.descriptor or (
        (named is None or split.groups_from == "pixels") and not run.record.model.is_trained
    )
    if split.groups_from == "identical files" or not can_compare:
        clusters = copies.certain if named is None else named
        relations = named_relations(clusters, copies.certain, strata)
    else:
        found = _similarity(run, dataset, descriptor, copies)
        relations = found_relations(found, strata, pictures, named, binding=split.names_kept_apart)
    kinds = {each.test - len(trained): each.kind for each in reversed(relations.leaks)}
    shots = {"repeat", *["group"] * (named is None), *["overlap"] * pictures.some_are_gone}
    if sum(kind in shots for kind in kinds.values()) >= _MANY_SHOTS * len(dataset.entries):
        # The looser relatives are then shots too. Unlike in `train`, doubt costs no accuracy here.
        shared = np.isin(relations.groups[len(trained) :], relations.groups[: len(trained)])
        kinds = {row: kinds.get(row, "group") for row in (*kinds, *np.flatnonzero(shared).tolist())}
    return Relatives({row: _REASONS[kind] for row, kind in kinds.items()}, notes)


def _named_groups(
    run: Run, dataset: Dataset, options: Options
) -> tuple[GroupIds | None, list[str]]:
    split, given = run.record.split, options.groups
    if given == PIXELS_ONLY or (not given and split.groups_from in ("pixels", "identical files")):
        return None, []
    column = dataset.catalogue.group_column if split.groups_from == "column" else None
    stored = split.groups_option or run.record.settings.groups
    asked = (
        given or column or stored or ("folder" if split.groups_from == "subfolders" else "group")
    )
    try:
        naming = asked_naming(asked, dataset)
    except InputError:
        return None, [
            f"The run's groups came from --groups {asked}, which does not fit these images, so "
            "some of them may be in a group with a training image."
        ]
    return naming.clusters([*_training_names(run, naming), *naming.names(dataset)]), []


def _training_names(run: Run, naming: Naming) -> Names:
    rows, split = run.training_images, run.record.split
    if naming.source == "pattern" and naming.option != split.groups_option:
        matches = [re.search(naming.option, row.path) for row in rows]
        if any(matches):
            return [match[1] if match else None for match in matches]
    if (naming.source == "time") != (split.groups_from == "time"):
        return [None] * len(rows)
    if names.GROUP_NAMES in run.record.files:
        return [name or None for name in run.array(names.GROUP_NAMES).tolist()]
    return [None if row.group.startswith("#") else row.group for row in rows]


def _similarity(run: Run, dataset: Dataset, descriptor: Descriptor, copies: Copies) -> Similarity:
    if run.record.split.descriptor:
        stored, fresh = run.array(names.DESCRIPTORS), descriptor.to_store(dataset.images)
        is_coarse = descriptor.is_tiny
    else:  # the chosen model's own features are all that the run has
        sources = track(dataset.entries, "Comparing with the training images", len(dataset.entries))
        fresh = np.stack([run.model.explain(entry.source).direction for entry in sources])
        stored = run.array(names.FEATURES)
        is_coarse = dataset.image_side <= TINY_SIDE or not run.record.model.pretrained
    parts = (block.astype(np.float32) for each in (stored, fresh) for _, block in blocks(each))
    both = from_blocks(len(stored) + len(fresh), parts)
    return (coarse_similarity if is_coarse else similarity)(both, copies)


class _Pictures:
    """The training images, as far as they are still there, and then the new ones."""

    def __init__(self, run: Run, dataset: Dataset) -> None:
        self._run, self._dataset = run, dataset
        self.some_are_gone = False

    def __call__(self, row: int) -> NDArray[np.uint8] | None:
        trained, decoding = self._run.training_images, self._run.model.decoding
        if row >= len(trained):
            return picture(self._dataset.entries[row - len(trained)].source, decoding)
        source = self._sources.get(trained[row].path)
        if source and _is_unchanged(source, trained[row].sha256, self._run):
            return picture(source, decoding)
        self.some_are_gone = True
        return None

    @cached_property
    def _sources(self) -> Mapping[str, ImageSource]:
        try:
            return self._run.sources()
        except InputError:  # they are gone, or at an address that nobody has named
            return {}


def _is_unchanged(source: ImageSource, digest: str, run: Run) -> bool:
    try:
        return content_digest(source, run.model.decoding) == digest
    except UnreadableImage:
        return False
