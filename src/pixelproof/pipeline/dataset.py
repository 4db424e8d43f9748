"""Read and embed: from DATA to the images that can be used, and the reasons for the rest."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from pixelproof.data import (
    Annotation,
    Catalogue,
    DecodeOptions,
    Entry,
    ImageInfo,
    Notation,
    UnreadableLabel,
    survey,
    text_of,
)
from pixelproof.data.names import left_out_note
from pixelproof.data.storage.remote import remote_readers
from pixelproof.devices import embedding_device
from pixelproof.errors import InputError
from pixelproof.features.cluster import RayWorkers
from pixelproof.features.extractor import Extractor
from pixelproof.features.image_set import ImageSet
from pixelproof.models.base import Context
from pixelproof.options import Options
from pixelproof.run.corrections import Correction, read_corrections, redact_path
from pixelproof.splits.parts import supplied_test
from pixelproof.stats.ids import Mask, Rows
from pixelproof.stats.wording import listed
from pixelproof.tasks import read_for_task
from pixelproof.tasks.scoring import Task
from pixelproof.workers import Workers

Data = Any  # a path, (images, labels), a data frame, or a sequence of records or pairs

_NO_LABEL = "no label"


@dataclass(frozen=True, kw_only=True)
class OpenImages:
    """The readable images in the order of their digests, so that no result depends on a name."""

    entries: Sequence[Entry]
    infos: Sequence[ImageInfo]
    images: ImageSet
    unreadable: Sequence[tuple[Entry, str]]

    @cached_property
    def image_side(self) -> int:
        return int(np.median([max(info.width, info.height) for info in self.infos]))

    def context(self, options: Options) -> Context:
        workers = self.images.workers
        choose = workers.embedding_device if isinstance(workers, RayWorkers) else embedding_device
        return Context(
            images=self.images,
            image_side=self.image_side,
            aspect=float(np.median([info.height / info.width for info in self.infos])),
            options=options,
            embedding_device=choose(options.device),
        )


@dataclass(frozen=True, kw_only=True)
class Dataset(OpenImages):
    """The usable ones, with corrections applied."""

    catalogue: Catalogue
    task_type: type[Task]
    left_out: Sequence[tuple[Entry, str]]  # readable, but not to be used
    corrections: Mapping[str, Correction]

    @cached_property
    def annotations(self) -> list[Annotation]:
        return [entry.annotation for entry in self.entries if entry.annotation is not None]

    @cached_property
    def labels(self) -> list[str]:
        """The canonical text of each annotation."""
        return [entry.label or "" for entry in self.entries]

    @cached_property
    def paths(self) -> list[str]:
        return [entry.path for entry in self.entries]

    @cached_property
    def supplied_test(self) -> Mask:
        return supplied_test([entry.part for entry in self.entries])

    @cached_property
    def digests(self) -> list[str]:
        return [info.digest for info in self.infos]

    @property
    def notes(self) -> list[str]:
        """What the user should know of how the files were read."""
        remarks = Counter(info.note for info in self.infos if info.note)
        counted = [f"{count} read as: {note}." for note, count in remarks.items()]
        unlabelled = [entry.path for entry, reason in self.left_out if reason == _NO_LABEL]
        if unlabelled:
            used = f"Only the {len(self.entries):,} labelled images are used."
            counted.append(f"{left_out_note(unlabelled, 'image', ' with no label')} {used}")
        return [*self.catalogue.notes, *counted]

    def paths_at(self, rows: Rows) -> list[str]:
        return [self.paths[row] for row in rows.tolist()]

    def embedded(self, extractors: Sequence[Extractor]) -> "Dataset":
        """With these features computed, and without the files that turned out to be damaged."""
        failures = {row: each.reason for row, each in self.images.embed(extractors).items()}
        unreadable = [*self.unreadable, *self._reasoned(failures)]
        _refuse_mostly_unreadable(unreadable, self.catalogue)
        return replace(self._without(failures), unreadable=unreadable)

    def leaving_out(self, reasons: Mapping[int, str]) -> "Dataset":
        return replace(self._without(reasons), left_out=[*self.left_out, *self._reasoned(reasons)])

    def _reasoned(self, reasons: Mapping[int, str]) -> list[tuple[Entry, str]]:
        return [(self.entries[row], reason) for row, reason in reasons.items()]

    def _without(self, rows: Mapping[int, str]) -> "Dataset":
        return replace(
            self,
            entries=[entry for row, entry in enumerate(self.entries) if row not in rows],
            infos=[info for row, info in enumerate(self.infos) if row not in rows],
            images=self.images.without(rows),
        )


def read_dataset(
    data: Data,
    options: Options,
    *,
    cluster: Workers | None = None,
    decoding: DecodeOptions | None = None,
    task: Task | None = None,
) -> Dataset:
    """List, hash and correct the images. A saved run passes its `decoding` and `task`."""
    if options.device is not None:
        embedding_device(options.device)  # refuses one that is not here, before any work
    task_type, catalogue = read_for_task(data, options, task)
    workers, corrections = cluster or remote_readers([data]), {}
    if options.corrections:
        corrections = _corrections_for(catalogue, Path(options.corrections))
        catalogue, corrections = _without_deleted(catalogue, corrections)
        labels = [e.annotation for e in catalogue.entries if e.label is not None and not e.problem]
        known = task_type.from_labels(labels, options, catalogue.notation)
        corrections = _checked(catalogue, corrections, known)
    entries, left_out = _corrected(catalogue, corrections)
    opened = open_images(entries, options, workers, decoding)
    _refuse_mostly_unreadable(opened.unreadable, catalogue)
    if not opened.entries:
        raise InputError("No image is left that has a label. Label some, or drop fewer.")
    return Dataset(
        **vars(opened),
        catalogue=catalogue,
        task_type=task_type,
        left_out=left_out,
        corrections=corrections,
    )


def open_images(
    entries: Sequence[Entry],
    options: Options,
    workers: Workers | None,
    decoding: DecodeOptions | None = None,
) -> OpenImages:
    present = [entry for entry in entries if not entry.problem]
    wanted = DecodeOptions(channels=options.channels, channel_pattern=options.channel_pattern)
    found = survey([entry.source for entry in present], decoding or wanted, workers)
    usable, unreadable = [], [(entry, entry.problem) for entry in entries if entry.problem]
    for entry, info in zip(present, found.facts, strict=True):
        if isinstance(info, ImageInfo):
            usable.append((entry, info))
        else:
            unreadable.append((entry, info.reason))
    usable.sort(key=lambda pair: pair[1].digest)
    images = ImageSet(
        sources=[entry.source for entry, _ in usable],
        digests=[info.digest for _, info in usable],
        decoding=found.decoding,
        reuse_cache=options.cache,
        workers=workers,
    )
    return OpenImages(
        entries=[entry for entry, _ in usable],
        infos=[info for _, info in usable],
        images=images,
        unreadable=unreadable,
    )


def _corrections_for(catalogue: Catalogue, file: Path) -> dict[str, Correction]:
    paths = {redact_path(entry.path): entry.path for entry in catalogue.entries}
    named = (
        replace(each, path=paths.get(key, key)) for key, each in read_corrections(file).items()
    )
    return {each.path: each for each in named}


def _without_deleted(
    catalogue: Catalogue, corrections: Mapping[str, Correction]
) -> tuple[Catalogue, dict[str, Correction]]:
    """People delete the files that they dropped. A note shows a path that is only misspelled."""
    paths = {entry.path for entry in catalogue.entries}
    gone = [p for p, each in corrections.items() if each.action == "drop" and p not in paths]
    if gone:
        note = f"The corrections drop {listed(gone)}, which DATA does not hold."
        catalogue = replace(catalogue, notes=(*catalogue.notes, note))
    return catalogue, {path: each for path, each in corrections.items() if path not in gone}


def _corrected(
    catalogue: Catalogue, corrections: Mapping[str, Correction]
) -> tuple[list[Entry], list[tuple[Entry, str]]]:
    """The entries to use, and those that are left out, with the reason."""
    kept, left_out = [], []
    for entry in catalogue.entries:
        correction = corrections.get(entry.path, Correction(entry.path, "keep"))
        if correction.action == "drop":
            left_out.append((entry, "dropped by a correction"))
        elif correction.label:
            kept.append(replace(entry, annotation=catalogue.notation.parse(correction.label)))
        elif entry.label is None:
            left_out.append((entry, entry.label_problem or _NO_LABEL))
        else:
            kept.append(entry)
    return kept, left_out


def _checked(
    catalogue: Catalogue, corrections: Mapping[str, Correction], task: Task
) -> dict[str, Correction]:
    """With each new label as canonical text."""
    checked = dict(corrections)
    paths = {entry.path for entry in catalogue.entries}
    labels = (entry.label for entry in catalogue.entries if entry.label)
    for each in corrections.values():
        if each.path not in paths:
            raise InputError(
                f"The corrections name {each.path}, which is not among the images. Paths are "
                f"relative to DATA, like {catalogue.entries[0].path}. Fix or delete that row."
            )
        try:
            if each.label:
                label = usable_label(each.label, catalogue.notation, task)
                checked[each.path] = replace(each, label=label)
        except UnreadableLabel as problem:
            raise InputError(
                f"The corrections give {each.path} a label that cannot be used: {problem}. "
                f"Use one like the others, such as {listed(list(dict.fromkeys(labels)), most=8)}."
            ) from problem
    return checked


def usable_label(text: str, notation: Notation, task: Task) -> str:
    """The canonical text of a label that someone typed, or else UnreadableLabel."""
    annotation = notation.parse(text)
    if problem := task.rejection(annotation):
        raise UnreadableLabel(problem)
    return text_of(annotation)


def _refuse_mostly_unreadable(unreadable: Sequence[tuple[Entry, str]], whole: Catalogue) -> None:
    needed = max(len(unreadable), sum(entry.label is not None for entry in whole.entries))
    if 2 * len(unreadable) > needed:
        reason = Counter(reason for _, reason in unreadable).most_common(1)[0][0]
        entry = next(entry for entry, its_reason in unreadable if its_reason == reason)
        raise InputError(
            f"{len(unreadable)} of {needed} files cannot be read, such as "
            f"{entry.path}: {reason}. Fix that, or take these files out of DATA."
        )
