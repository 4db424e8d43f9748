"""Going through a saved run: its pictures, mistakes and groups, and decisions on its labels."""

import threading
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixelproof.data import Entry, ImageSource, UnreadableImage, UnreadableLabel, decode_preview
from pixelproof.data.names import numbered_names
from pixelproof.data.storage.sources import MemorySource
from pixelproof.errors import InputError
from pixelproof.pipeline.dataset import usable_label
from pixelproof.run import folder as names
from pixelproof.run.corrections import Correction, read_corrections, redact_path, write_corrections
from pixelproof.run.image_table import ImageRow
from pixelproof.run.saved import Run
from pixelproof.tasks import read_for_task
from pixelproof.tasks.dense.amounts import Amounts
from pixelproof.tasks.dense.task import DenseTask

_deciding = threading.Lock()


@dataclass(frozen=True)
class Review:
    run: Run
    data: str | None = None  # where the images are now, if they have moved

    @property
    def location(self) -> str:
        try:
            return self.run.location(self.data)
        except InputError as error:
            where = str(error).partition(" To use them")[0]
            raise InputError(f"{where} Point to them at the top of this page.") from error

    @cached_property
    def dense(self) -> DenseTask | None:
        """Its task, if that gives masks, boxes or points."""
        task = self.run.record.task
        return task if isinstance(task, DenseTask) else None

    @cached_property
    def _annotated(self) -> dict[str, Entry]:
        _, catalogue = read_for_task(self.location, self.run.record.settings, self.dense)
        return {entry.path: entry for entry in catalogue.entries if entry.path in self.rows}

    @cached_property
    def rows(self) -> dict[str, ImageRow]:
        return {row.path: row for row in self.run.images}

    @cached_property
    def sources(self) -> dict[str, ImageSource]:
        if self.dense:
            sources = {path: entry.source for path, entry in self._annotated.items()}
        else:
            sources = self.run.sources(self.location)
        if not sources:
            raise InputError(
                f"{self.location} holds none of this run's images, such as {next(iter(self.rows))}."
            )
        return sources

    @cached_property
    def unredacted(self) -> dict[str, str]:
        """Each image's path, by the name that a report gives it."""
        return {redact_path(path): path for path in self.rows}

    def source(self, path: str) -> ImageSource:
        if path not in self.sources:
            raise UnreadableImage("not among this run's images", path)
        return self.sources[path]

    def picture(self, source: ImageSource, at_least: int) -> NDArray[np.uint8]:
        """Read with the channels and the value range that training used."""
        return decode_preview(source, self.run.model.decoding, at_least)

    def upload(self, content: bytes, name: str, at_least: int) -> NDArray[np.uint8]:
        return self.picture(MemorySource(content, name), at_least)

    def drawn(self, picture: NDArray[np.uint8], annotation: Any) -> NDArray[np.uint8]:
        return picture if annotation is None else self.run.record.task.draw(picture, annotation)

    def truth(self, row: ImageRow) -> Any:
        """Its mask or objects, if the task has those."""
        return self._annotated[row.path].annotation if self.dense else None

    def answer(self, row: ImageRow) -> Any:
        """The mask or objects that the saved model gives."""
        answer = self.run.model.answer(self.source(row.path))
        return self.run.prediction(row.path, answer).annotation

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
        """The worst first. Test images are left out, so that no choice rests on them."""
        task, rows = self.run.record.task, [r for r in self.run.training_images if r.predicted]
        if not rows:
            return []
        if self.dense:  # a run stores only how much was true, given and both
            amounts = Amounts.of(self.run.table(rows), self.dense.foreground)
            union = amounts.true + amounts.given - amounts.hit
            shares = (union - amounts.hit) / np.maximum(union, 1)
            return [rows[at] for at in np.argsort(-shares, kind="stable") if shares[at] > 0]
        wrong = [rows[each.row] for each in task.disagreements(self.run.table(rows))]
        return sorted(wrong, key=lambda row: -(row.probability or 0))

    @cached_property
    def groups(self) -> list[list[ImageRow]]:
        """Those of two images or more, the largest first."""
        members = defaultdict(list)
        for row in self.run.images:
            members[row.group].append(row)
        return sorted((rows for rows in members.values() if len(rows) > 1), key=len, reverse=True)

    @property
    def decisions_file(self) -> Path:
        return self.run.folder / names.CORRECTIONS

    def decisions(self) -> dict[str, Correction]:
        return read_corrections(self.decisions_file) if self.decisions_file.exists() else {}

    def decide(self, changes: Mapping[str, Correction | None]) -> None:
        """Save decisions, by path, beside those already on disk; None takes one back."""
        if stray := next((path for path in changes if path not in self.rows), None):
            raise InputError(
                f"{stray} is not among this run's images. Use corrections that were made for them."
            )
        with _deciding:
            decisions = {**self.decisions(), **changes}
            try:
                write_corrections(self.decisions_file, filter(None, decisions.values()))
            except OSError as error:
                raise InputError(
                    f"Cannot save the decision in {self.run.folder}: {error.strerror}. Copy the "
                    "run to a folder that you may write to, and open the copy."
                ) from error

    def merge(self, file: Path) -> tuple[int, int]:
        """Add someone else's decisions. Gives how many are new, and how many ours overrule."""
        paths, ours = self.unredacted, self.decisions()
        try:
            found = read_corrections(file).values()
        except InputError as error:  # the temporary folder means nothing to the user
            raise InputError(str(error).replace(str(file), file.name)) from error
        theirs = []
        for each in found:
            path = paths.get(each.path, each.path)
            try:
                theirs.append(Correction(path, each.action, each.label and self.label(each.label)))
            except UnreadableLabel as problem:
                raise InputError(
                    f"{file.name} cannot relabel {path}: {problem}. Fix that row."
                ) from problem
        self.decide(new := {each.path: each for each in theirs if each.path not in ours})
        return len(new), sum(ours.get(each.path, each) != each for each in theirs)

    def label(self, text: str) -> str:
        """The canonical text of a typed label, or else UnreadableLabel."""
        task = self.run.record.task
        return usable_label(text, task.notation, task)

    def is_pending(self, decision: Correction) -> bool:
        """Whether training with it would differ from this run."""
        if (row := self.rows.get(decision.path)) is None or decision.action == "keep":
            return False
        if decision.action == "drop":
            return row.part != "excluded"
        try:
            return self.label(row.label) != self.label(decision.label)
        except UnreadableLabel:
            return True

    def training_options(self) -> dict[str, Any]:
        """Arguments for `train` that repeat this run, with its decisions, in a new folder."""
        return self.run.record.settings.repeated() | {
            "data": self.location,
            "out": _next_to(self.run.folder.resolve()),
            "corrections": self.decisions_file if self.decisions_file.exists() else None,
        }


def _next_to(run: Path) -> Path:
    stem, _, ending = run.name.rpartition("-")
    has_number = bool(stem) and ending.isdecimal()
    free = numbered_names(stem, int(ending) + 1) if has_number else numbered_names(run.name, 2)
    return next(path for path in map(run.with_name, free) if not path.exists())
