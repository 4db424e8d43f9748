"""Read and embed: from DATA to the images that can be used, and the reasons for the rest."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from pixelproof.data import (
    Catalogue,
    DecodeOptions,
    Entry,
    ImageInfo,
    natural_key,
    read_catalogue,
    survey,
)
from pixelproof.data.storage.remote import remote_readers
from pixelproof.errors import InputError
from pixelproof.features.extractor import Extractor
from pixelproof.features.image_set import ImageSet
from pixelproof.pipeline.settings import Settings
from pixelproof.run.corrections import Correction, read_corrections, redact_path
from pixelproof.stats.scores import Labels
from pixelproof.workers import Workers

Data = str | Path | tuple[Sequence[Any], Sequence[Any]]  # a path, or (images, labels)


@dataclass(frozen=True, kw_only=True)
class Dataset:
    """The usable images in the order of their digests, so that no result depends on a name."""

    catalogue: Catalogue
    entries: Sequence[Entry]  # with corrections applied
    facts: Sequence[ImageInfo]
    images: ImageSet
    unreadable: Sequence[tuple[Entry, str]]
    left_out: Sequence[tuple[Entry, str]]  # readable, but not to be used
    corrections: Mapping[str, Correction]

    @cached_property
    def classes(self) -> list[str]:
        return sorted({entry.label for entry in self.entries}, key=natural_key)

    @cached_property
    def labels(self) -> Labels:
        numbers = {name: number for number, name in enumerate(self.classes)}
        return np.array([numbers[entry.label] for entry in self.entries], dtype=np.intp)

    @cached_property
    def digests(self) -> list[str]:
        return [facts.digest for facts in self.facts]

    @cached_property
    def image_side(self) -> int:
        return int(np.median([max(facts.width, facts.height) for facts in self.facts]))

    @property
    def notes(self) -> list[str]:
        """What the user should know of how the files were read."""
        remarks = Counter(facts.note for facts in self.facts if facts.note)
        counted = [f"{count} read as: {note}." for note, count in remarks.items()]
        return [*self.catalogue.notes, *counted]

    def paths(self, rows: Sequence[int] | Labels) -> list[str]:
        return [self.entries[row].path for row in rows]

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
            facts=[facts for row, facts in enumerate(self.facts) if row not in rows],
            images=self.images.without(rows),
        )


def read_dataset(
    data: Data,
    settings: Settings,
    decoding: DecodeOptions | None = None,
    cluster: Workers | None = None,
) -> Dataset:
    """List, hash and correct the images. A saved run passes the `reading` it was trained with."""
    catalogue, workers = read_catalogue(data, settings.layout), cluster or remote_readers([data])
    corrections = _corrections_for(catalogue, settings.corrections) if settings.corrections else {}
    entries, dropped = _corrected(catalogue, corrections)
    present = [entry for entry in entries if not entry.problem]
    wanted = DecodeOptions(
        channels=settings.channels, channel_pattern=settings.layout.channel_pattern
    )
    found = survey([entry.source for entry in present], decoding or wanted, workers)

    usable, unreadable = [], [(entry, entry.problem) for entry in entries if entry.problem]
    for entry, facts in zip(present, found.facts, strict=True):
        if isinstance(facts, ImageInfo):
            usable.append((entry, facts))
        else:
            unreadable.append((entry, facts.reason))
    _refuse_mostly_unreadable(unreadable, catalogue)
    if not usable:
        raise InputError("The corrections drop every image. Keep some of them.")
    usable.sort(key=lambda pair: pair[1].digest)
    images = ImageSet(
        sources=[entry.source for entry, _ in usable],
        digests=[facts.digest for _, facts in usable],
        decoding=found.decoding,
        reuse_cache=settings.cache,
        workers=workers,
    )
    return Dataset(
        catalogue=catalogue,
        entries=[entry for entry, _ in usable],
        facts=[facts for _, facts in usable],
        images=images,
        unreadable=unreadable,
        left_out=[(entry, "dropped by a correction") for entry in dropped],
        corrections=corrections,
    )


def _corrections_for(catalogue: Catalogue, file: Path) -> dict[str, Correction]:
    paths = {redact_path(entry.path): entry.path for entry in catalogue.entries}
    named = (
        replace(each, path=paths.get(key, key)) for key, each in read_corrections(file).items()
    )
    return {each.path: each for each in named}


def _corrected(
    catalogue: Catalogue, corrections: Mapping[str, Correction]
) -> tuple[list[Entry], list[Entry]]:
    _refuse_stray_corrections(catalogue, corrections)
    kept, dropped = [], []
    for entry in catalogue.entries:
        correction = corrections.get(entry.path, Correction(entry.path, "keep"))
        if correction.action == "drop":
            dropped.append(entry)
        else:
            kept.append(replace(entry, label=correction.label) if correction.label else entry)
    return kept, dropped


def _refuse_stray_corrections(catalogue: Catalogue, corrections: Mapping[str, Correction]) -> None:
    paths = {entry.path for entry in catalogue.entries}
    for each in corrections.values():
        if each.path not in paths:
            raise InputError(
                f"The corrections name {each.path}, which is not among the images. Paths are "
                f"relative to DATA, like {catalogue.entries[0].path}. Mend or delete that row."
            )
        if each.label and each.label not in catalogue.classes:
            raise InputError(
                f"The corrections give {each.path} the label {each.label!r}, which is not a class. "
                f"Use one of: {', '.join(catalogue.classes)}."
            )


def _refuse_mostly_unreadable(unreadable: Sequence[tuple[Entry, str]], whole: Catalogue) -> None:
    if 2 * len(unreadable) > len(whole.entries):
        reason = Counter(reason for _, reason in unreadable).most_common(1)[0][0]
        entry = next(entry for entry, its_reason in unreadable if its_reason == reason)
        raise InputError(
            f"{len(unreadable)} of {len(whole.entries)} files cannot be read, such as "
            f"{entry.path}: {reason}. Mend that, or take these files out of DATA."
        )
