"""`suggest`: the unlabelled images whose labels would help most."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from pixelproof.data import DecodeOptions, Entry, Layout, read_catalogue
from pixelproof.data.names import left_out_note
from pixelproof.data.storage.remote import remote_readers
from pixelproof.errors import InputError
from pixelproof.grouping.descriptor import Descriptor
from pixelproof.models.active_learning import ActiveLearner, compact, reserve
from pixelproof.options import Options
from pixelproof.pipeline.dataset import open_images
from pixelproof.stats.vectors import Vectors
from pixelproof.stats.wording import counted, percent, span
from pixelproof.tasks import named_task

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

    def learner(self) -> ActiveLearner:
        labels = {row: e.label for row, e in enumerate(self.entries) if e.label is not None}
        labelled = np.array([entry.label is not None for entry in self.entries])
        test = np.array([entry.part == "test" for entry in self.entries])
        return ActiveLearner(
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
    named = named_task(options)
    kind = named.kind if named else None
    catalogue = read_catalogue(data, Layout.of(options), kind=kind, unlabelled=True)
    entries, notes = catalogue.entries, []
    if catalogue.labels_from == "folders" and all(entry.label is not None for entry in entries):
        # Nothing would be left to pick, so these folders are days or cameras, and not classes.
        entries = tuple(replace(entry, annotation=None, part=None) for entry in entries)
        notes.append("The names of the subfolders are not taken as labels.")
    pool = embed_pool(entries, options, str(data))
    has_classes = catalogue.notation.kind == "class" or all(e.label is None for e in entries)
    return replace(pool, notes=[*notes, *pool.notes], has_classes=has_classes)


def embed_pool(entries: Sequence[Entry], options: Options, data: str) -> Pool:
    opened = open_images(entries, options, remote_readers([data]))
    _require_some(len(opened.entries), data)
    descriptor = Descriptor(opened.context(options))
    damaged = opened.images.embed([descriptor.extractor])
    _require_some(len(opened.entries) - len(damaged), data)
    failed = [*(entry for entry, _ in opened.unreadable), *(opened.entries[row] for row in damaged)]
    return Pool(
        entries=[entry for row, entry in enumerate(opened.entries) if row not in damaged],
        vectors=compact(descriptor.of(opened.images.without(damaged))[:]),
        decoding=opened.images.decoding,
        notes=[left_out_note([e.path for e in failed], "unreadable file")] if failed else [],
    )


def _require_some(readable: int, data: str | Path) -> None:
    if not readable:
        raise InputError(f"No image in {data} can be read. Check that the files open elsewhere.")
