"""Relate: what a stored run knows of its training images, to tell their relatives by."""

from collections.abc import Mapping
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from pixelproof.data import ImageSource, UnreadableImage
from pixelproof.data.images.surveying import content_digest
from pixelproof.errors import InputError
from pixelproof.grouping.copies import Copies
from pixelproof.grouping.descriptor import TINY_SIDE, Descriptor
from pixelproof.grouping.find import PIXELS_ONLY, picture
from pixelproof.grouping.ids import Names
from pixelproof.grouping.new_images import TrainingImages
from pixelproof.grouping.overlap_search import Pictures
from pixelproof.grouping.similarity import Similarity, coarse_similarity, similarity
from pixelproof.matrices import blocks, from_blocks
from pixelproof.pipeline.dataset import Dataset
from pixelproof.progress import track
from pixelproof.run import folder as names
from pixelproof.run.saved import Run


def training_images(run: Run, dataset: Dataset, descriptor: Descriptor) -> TrainingImages:
    """`dataset` holds the new images, and `descriptor` embeds them as the run's were."""
    rows, task, split = run.training_images, run.record.task, run.record.split
    is_random = split.groups_from == "identical files"
    # A trained network gives all of a class nearly the same features, so those relate nothing.
    can_compare = not is_random and (split.descriptor or not run.record.model.is_trained)
    return TrainingImages(
        paths=[row.path for row in rows],
        digests=[row.sha256 for row in rows],
        strata=task.strata(task.stored_truth([row.label for row in rows])),
        signatures=run.array(names.SIGNATURES),
        names=_names(run),
        names_kept_apart=split.names_kept_apart,
        by_names=not is_random and run.record.settings.groups != PIXELS_ONLY,
        pictures=_pictures(run),
        similarity=partial(_similarity, run, dataset, descriptor) if can_compare else None,
    )


def _names(run: Run) -> dict[str, Names]:
    rows, split = run.training_images, run.record.split
    options = split.joined_options
    if not options and split.groups_from not in ("pixels", "identical files"):  # formats 1 and 2
        usual = "folder" if split.groups_from == "subfolders" else "group"
        options = [split.groups_option or run.record.settings.groups or usual]
    if names.GROUP_NAMES in run.record.files:
        stored = run.array(names.GROUP_NAMES).reshape(len(rows), -1).T.tolist()
    else:
        stored = [["" if row.group.startswith("#") else row.group for row in rows]]
    columns = ([name or None for name in column] for column in stored)
    return dict(zip(options, columns, strict=False))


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


def _pictures(run: Run) -> Pictures:
    """The training images, as far as they are still there and unchanged."""
    rows, decoding = run.training_images, run.model.decoding

    @cache
    def sources() -> Mapping[str, ImageSource]:
        try:
            return run.sources()
        except InputError:  # they are gone, or at an address that nobody has named
            return {}

    def picture_at(row: int) -> NDArray[np.uint8] | None:
        source = sources().get(rows[row].path)
        try:
            if source and content_digest(source, decoding) == rows[row].sha256:
                return picture(source, decoding)
        except UnreadableImage:
            pass
        return None

    return picture_at
