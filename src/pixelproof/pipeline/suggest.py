"""`suggest`: the unlabelled images whose labels would help most."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from pixelproof.data import DecodeOptions, Entry, ImageInfo, Layout, read_catalogue, survey
from pixelproof.data.names import left_out_note
from pixelproof.data.storage.remote import remote_readers
from pixelproof.devices import embedding_device
from pixelproof.errors import InputError
from pixelproof.features.image_set import ImageSet
from pixelproof.models.base import Context
from pixelproof.options import Options
from pixelproof.pipeline.active_learning import Learner, compact, reserve
from pixelproof.pipeline.descriptor import Descriptor
from pixelproof.stats.vectors import Vectors
from pixelproof.stats.wording import counted, percent, span
from pixelproof.tasks import task_for

MOST_SUGGESTED = 1000


@dataclass(frozen=True, kw_only=True)
class Suggestion:
    path: str
    suggested: str  # the model's guess; empty for a test image, and until two classes are labelled
    split: Literal["train", "test"]


@dataclass(frozen=True, kw_only=True)
class Pool:
    """The readable images of DATA, in the order of their digests, which is a random one."""

    entries: Sequence[Entry]
    vectors: Vectors
    decoding: DecodeOptions
    notes: Sequence[str]
    has_classes: bool = True

    def learner(self) -> Learner:
        labels = {row: e.label for row, e in enumerate(self.entries) if e.label is not None}
        labelled = np.array([entry.label is not None for entry in self.entries])
        test = np.array([entry.part == "test" for entry in self.entries])
        return Learner(
            vectors=self.vectors,
            reserved=reserve(test, labelled),
            labels=labels,
            has_classes=self.has_classes,
        )


def suggest(
    data: str | Path,
    count: int = 20,
    *,
    announce: Callable[[str], None] = lambda sentence: None,
    **options: Any,
) -> list[Suggestion]:
    """Pick the images to label next. Gives each one's `path`, `suggested` label and `split`.

    >>> suggest("unlabelled", 10)[0].path  # doctest: +SKIP

    data: a folder or zip of unlabelled images, or a table with empty labels. It is not changed.
    count: how many to pick. A fifth of them are a random sample, whose `split` is "test".
    announce: is told how the data was read and how good its labels are, a sentence at a time.
    options: those of `train` for reading DATA, and `weights` and `device`.
    """
    if not 1 <= count <= MOST_SUGGESTED:
        raise InputError(f"--count is {count}. Use 1 to {MOST_SUGGESTED:,}.")
    pool = read_pool(data, Options.parse(**options))
    learner = pool.learner()
    if len(learner.labels) == len(pool.entries):
        raise InputError(
            f"Every image in {data} has a label. List the others in the table with an empty "
            "label, or train on these."
        )
    found = f"{len(learner.labels):,} of {counted(len(pool.entries), 'image')} have a label."
    for sentence in (found, *pool.notes):
        announce(sentence)
    if point := learner.checkpoint():
        announce(
            f"The guesses are right for {percent(point.accuracy.value)} of the "
            f"{counted(point.tested, 'test image')} (95% interval {span(point.accuracy.interval)})."
        )
    return [
        Suggestion(
            path=pool.entries[each.row].path,
            suggested=each.guess or "",
            split="test" if each.is_test else "train",
        )
        for each in learner.choose(count)
    ]


def read_pool(data: str | Path, options: Options) -> Pool:
    """List and embed every image of DATA, with or without a label."""
    catalogue = read_catalogue(data, Layout.of(options), unlabelled=True)
    entries, notes = catalogue.entries, []
    if catalogue.labels_from == "folders" and all(entry.label is not None for entry in entries):
        # Nothing would be left to pick, so these folders are days or cameras, and not classes.
        entries = tuple(replace(entry, label=None, part=None) for entry in entries)
        notes.append("The names of the subfolders are not taken as labels.")
    pool = embed_pool(entries, options, str(data))
    is_labelled = any(entry.label is not None for entry in entries)
    has_classes = not is_labelled or not task_for(catalogue, options)[0].has_free_labels
    return replace(pool, notes=[*notes, *pool.notes], has_classes=has_classes)


def embed_pool(entries: Sequence[Entry], options: Options, data: str) -> Pool:
    workers, failed = remote_readers([data]), [entry for entry in entries if entry.problem]
    entries = [entry for entry in entries if not entry.problem]
    wanted = DecodeOptions(channels=options.channels, channel_pattern=options.channel_pattern)
    found = survey([entry.source for entry in entries], wanted, workers)
    pairs = list(zip(entries, found.facts, strict=True))
    failed += [entry for entry, info in pairs if not isinstance(info, ImageInfo)]
    usable = [(entry, info) for entry, info in pairs if isinstance(info, ImageInfo)]
    usable.sort(key=lambda pair: pair[1].digest)
    _require_some(len(usable), data)
    images = ImageSet(
        sources=[entry.source for entry, _ in usable],
        digests=[info.digest for _, info in usable],
        decoding=found.decoding,
        reuse_cache=options.cache,
        workers=workers,
    )
    side = int(np.median([max(info.width, info.height) for _, info in usable]))
    device = embedding_device(options.device)
    descriptor = Descriptor(
        Context(images=images, image_side=side, options=options, embedding_device=device)
    )
    damaged = images.embed([descriptor.extractor])
    _require_some(len(usable) - len(damaged), data)
    paths = [entry.path for entry in (*failed, *(usable[row][0] for row in damaged))]
    return Pool(
        entries=[entry for row, (entry, _) in enumerate(usable) if row not in damaged],
        vectors=compact(descriptor.of(images.without(damaged))[:]),
        decoding=found.decoding,
        notes=[left_out_note(paths, "unreadable file")] if paths else [],
    )


def _require_some(readable: int, data: str | Path) -> None:
    if not readable:
        raise InputError(f"No image in {data} can be read. Check that the files open elsewhere.")
