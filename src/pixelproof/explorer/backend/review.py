"""Going through a saved run: its pictures, mistakes and groups, and decisions on its labels."""

import itertools
import threading
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixelproof.data import (
    ImageSource,
    UnreadableImage,
    decode_preview,
)
from pixelproof.data.storage.sources import MemorySource
from pixelproof.errors import InputError
from pixelproof.run import folder as names
from pixelproof.run.corrections import Correction, read_corrections, write_corrections
from pixelproof.run.image_table import ImageRow
from pixelproof.run.saved import Run

_deciding = threading.Lock()


@dataclass(frozen=True)
class Review:
    run: Run
    data: str | None = None  # where the images are now, if they have moved

    @property
    def location(self) -> str:
        return self.run.location(self.data)

    @cached_property
    def rows(self) -> dict[str, ImageRow]:
        return {row.path: row for row in self.run.images}

    @cached_property
    def sources(self) -> dict[str, ImageSource]:
        return self.run.sources(self.data)

    def source(self, path: str) -> ImageSource:
        if path not in self.sources:
            raise UnreadableImage("not among this run's images", path)
        return self.sources[path]

    def picture(self, source: ImageSource, at_least: int) -> NDArray[np.uint8]:
        """Read with the channels and the value range that training used."""
        return decode_preview(source, self.run.model.decoding, at_least)

    def upload(self, content: bytes, name: str, at_least: int) -> NDArray[np.uint8]:
        return self.picture(MemorySource(content, name), at_least)

    def lookalikes(self, row: ImageRow, count: int) -> list[ImageRow]:
        """The nearest training images outside its own group; none for a file that is lost."""
        try:
            direction = self.run.model.explain(self.source(row.path)).direction
        except UnreadableImage:
            return []
        relatives = sum(other.group == row.group for other in self.run.images)
        nearest = self.run.nearest(direction, count + relatives)
        return [other for other in nearest if other.group != row.group][:count]

    @cached_property
    def mistakes(self) -> list[ImageRow]:
        """The most confident first. Test images are left out, so that no choice rests on them."""
        training = (row for row in self.run.images if row.part == "train")
        wrong = (row for row in training if row.predicted not in ("", row.label))
        return sorted(wrong, key=lambda row: -(row.probability or 0))

    @cached_property
    def groups(self) -> list[list[ImageRow]]:
        """Those of two images or more, the largest first."""
        members = defaultdict(list)
        for row in self.run.images:
            members[row.group].append(row)
        return sorted((rows for rows in members.values() if len(rows) > 1), key=len, reverse=True)

    def decisions(self) -> dict[str, Correction]:
        path = self.run.folder / names.CORRECTIONS
        return read_corrections(path) if path.exists() else {}

    def decide(self, path: str, correction: Correction | None) -> None:
        """Save one decision beside those already on disk; None takes it back."""
        if path not in self.rows:
            raise InputError(f"{path} is not among this run's images. Pick one from images.csv.")
        with _deciding:
            decisions = self.decisions() | {path: correction}
            try:
                kept = filter(None, decisions.values())
                write_corrections(self.run.folder / names.CORRECTIONS, kept)
            except OSError as error:
                raise InputError(
                    f"Cannot save the decision in {self.run.folder}: {error.strerror}. Copy the "
                    "run to a folder that you may write to, and open the copy."
                ) from error

    def training_options(self) -> dict[str, Any]:
        """Arguments for `train` that repeat this run, with its decisions, in a new folder."""
        corrections = self.run.folder / names.CORRECTIONS
        return self.run.record.settings.repeated() | {
            "data": self.location,
            "out": _next_to(self.run.folder.resolve()),
            "corrections": corrections if corrections.exists() else None,
        }


def _next_to(run: Path) -> Path:
    stem, _, ending = run.name.rpartition("-")
    numbered = bool(stem) and ending.isdecimal()
    name, first = (stem, int(ending) + 1) if numbered else (run.name, 2)
    candidates = (run.with_name(f"{name}-{number}") for number in itertools.count(first))
    return next(path for path in candidates if not path.exists())
