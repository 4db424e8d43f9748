"""Labelling one folder: its classes, the next grid of images, and the decisions on them."""

import math
import threading
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pixelproof.data import LABEL_SEPARATOR, NONE, Entry, find_images, read_catalogue
from pixelproof.data.names import folded, tidied
from pixelproof.errors import InputError
from pixelproof.explorer.backend.label_table import (
    MODEL,
    PERSON,
    Cells,
    LabelTable,
    label_by_person,
)
from pixelproof.explorer.backend.previews import preview_urls
from pixelproof.models.active_learning import ActiveLearner, Checkpoint, Choice, reserve
from pixelproof.options import Options
from pixelproof.pipeline.suggest import Pool, embed_pool

GRID = 15
SKIPPED = ""  # in place of a class's name
_SIDE, _LONGEST_NAME = 320, 60


@dataclass(frozen=True)
class Decision:
    label: str = ""
    labelled_by: str = ""
    skipped: str = ""

    @property
    def is_made(self) -> bool:
        return bool(self.skipped or (self.label and self.labelled_by != MODEL))


SKIP = Decision(skipped="yes")


@dataclass(frozen=True)
class Tile:
    choice: Choice
    name: str
    picture: str  # a data URL


@dataclass(frozen=True)
class Screen:
    """A grid of new images, or one page of the images that are `viewing` a class."""

    tiles: Sequence[Tile] = ()
    at: int = 0  # the marked tile
    viewing: str | None = None
    rows: Sequence[int] = ()  # of all its pages, which stay put while their labels are corrected
    page: int = 1

    @property
    def pages(self) -> int:
        return max(1, math.ceil(len(self.rows) / GRID))


@dataclass(frozen=True, kw_only=True)
class _Step:
    screen: Screen
    undoing: dict[int, Decision]
    classes_before: list[str]
    classes_after: list[str]


@dataclass(frozen=True, kw_only=True)
class Standing:
    """How far the labelling has come."""

    history: list[Checkpoint]
    change: float | None
    levelled_off: bool
    can_guess: bool


class Labelling:
    """Shared by all the tabs that label the folder. Images go by their row in the pool.

    Labels and classes are always read from the table, which others may have changed. Each change
    takes the `screen` that it was made on, to which `undo` returns.
    """

    def __init__(self, pool: Pool, table: LabelTable) -> None:
        self.pool, self.table = pool, table
        self._paths = [entry.path for entry in pool.entries]
        self._rows = {path: row for row, path in enumerate(self._paths)}
        self._steps: list[_Step] = []
        self._lock = threading.RLock()

    @classmethod
    def open(cls, folder: Path, home: Path, options: Options) -> "Labelling":
        """Embed the folder's images, and go on with its table in `home` if there is one."""
        table = LabelTable(folder, home)
        earlier = {} if table.rows else _labels_of_table_in(folder, table)
        found = find_images([folder])
        entries = [Entry(path=table.path_of(Path(p)), source=s, annotation=None) for p, s in found]
        job = cls(embed_pool(entries, options, str(folder)), table)
        job.start(earlier)
        return job

    def start(self, earlier: Mapping[str, Cells]) -> None:
        """List every image in the table, with the `earlier` labels, and reserve the test part."""
        known = {**earlier, **self.table.rows}
        rows = [known.get(path, {}) for path in self._paths]
        test = np.array([row.get("split") == "test" for row in rows])
        reserved = reserve(test, np.array([bool(row.get("label")) for row in rows]))
        self.table.update(
            {
                path: {**earlier.get(path, {}), "split": "test" if reserved[row] else "train"}
                for path, row in sorted(self._rows.items())
            }
        )
        self._renew_guesses()
        self.table.write_classes(list(self.counts()))

    def counts(self) -> dict[str, int]:
        """The labels that people gave, by class. A class keeps its place, and so its key."""
        with self._lock:
            found = Counter(filter(None, map(label_by_person, self.table.rows.values())))
            return {name: found[name] for name in [*self.table.read_classes(), *found]}

    def add_class(self, name: str) -> None:
        self.table.write_classes([*self.counts(), self._new_name(name)])

    def rename(self, old: str, new: str, screen: Screen) -> None:
        new = self._new_name(new, old)
        classes = [new if name == old else name for name in self.counts()]
        self._step(self._relabelled(old, new), classes, screen)

    def remove_class(self, name: str, into: str, screen: Screen) -> None:
        """Its images go `into` another class or, if that is empty, lose their labels."""
        classes = [each for each in self.counts() if each != name]
        self._step(self._relabelled(name, into), classes, screen)

    def _relabelled(self, old: str, new: str) -> dict[int, Decision]:
        rows = [row for row, cells in self._cells().items() if label_by_person(cells) == old]
        return dict.fromkeys(rows, Decision(new, PERSON) if new else Decision())

    def _new_name(self, name: str, replacing: str = "") -> str:
        name = tidied(name)
        if not name or len(name) > _LONGEST_NAME or not name.isprintable() or ";" in name:
            raise InputError(f"Give a name of 1 to {_LONGEST_NAME} characters, without ';'.")
        if folded(name) in (folded(each) for each in self.counts() if each != replacing):
            raise InputError(f'There is a class named "{name}" already. Choose another name.')
        return name

    def decision(self, row: int) -> Decision:
        with self._lock:
            cells = self.table.rows.get(self._paths[row], {})
        return Decision(*(cells.get(name, "") for name in ("label", "labelled_by", "skipped")))

    def decide(self, decisions: Mapping[int, Decision], screen: Screen) -> None:
        if decisions:
            self._step(decisions, list(self.counts()), screen)

    @property
    def can_undo(self) -> bool:
        return bool(self._steps)

    def undo(self) -> Screen:
        with self._lock:
            step = self._steps[-1]
            added = [name for name in self.counts() if name not in step.classes_after]
            self._save(step.undoing, list(dict.fromkeys([*step.classes_before, *added])))
            return self._steps.pop().screen

    def _step(self, decisions: Mapping[int, Decision], classes: list[str], screen: Screen) -> None:
        if gone := {each.label for each in decisions.values()} - {"", *classes}:
            raise InputError(f'The class "{gone.pop()}" has been renamed or removed. Try again.')
        with self._lock:
            step = _Step(
                screen=screen,
                undoing={row: self.decision(row) for row in decisions},
                classes_before=list(self.counts()),
                classes_after=classes,
            )
            self._save(decisions, classes)
            self._steps.append(step)

    def _save(self, decisions: Mapping[int, Decision], classes: list[str]) -> None:
        self.table.update({self._paths[row]: vars(each) for row, each in decisions.items()})
        if classes != self.table.read_classes():
            self.table.write_classes(classes)
        self._renew_guesses()

    def _renew_guesses(self) -> None:
        """The rows that the model labelled follow what it has learned since."""
        cells = self._cells()
        rows = [row for row, each in cells.items() if each["labelled_by"] == MODEL]
        guesses = zip(rows, self._learner()[0].guesses(rows), strict=True) if rows else ()
        stale = {row: guess or "" for row, guess in guesses if cells[row]["label"] != guess}
        if stale:
            self.table.update({self._paths[row]: {"label": stale[row]} for row in stale})

    def tally(self) -> Counter[str]:
        """The images that a "person" or the "model" labelled, "skipped" ones, and those "left"."""
        return Counter(
            PERSON
            if label_by_person(cells)
            else (MODEL if cells["label"] else "skipped" if cells["skipped"] else "left")
            for cells in self._cells().values()
        )

    def next_grid(self, *, test_only: bool = False) -> Screen:
        learner, skipped = self._learner()
        choices = learner.choose(GRID, skipped, test_only=test_only)
        return Screen(self._tiles(_alike_together(choices, learner)))

    def rows_of(self, name: str) -> list[int]:
        """Those of a class or the `SKIPPED` ones: people's, the latest first, then the model's."""
        cells = dict(reversed(self._cells().items()))
        if name == SKIPPED:
            return [row for row, each in cells.items() if each["skipped"]]
        given = [row for row, each in cells.items() if label_by_person(each) == name]
        # A random check must not be seen under the model's guess.
        marks = {"label": name, "labelled_by": MODEL, "split": "train"}.items()
        return given + [row for row, each in cells.items() if marks <= each.items()]

    def view(self, name: str, rows: Sequence[int], page: int) -> Screen:
        shown = rows[(page - 1) * GRID : page * GRID]
        made = {row: self.decision(row) for row in shown}
        guesses = {row: each.label for row, each in made.items() if each.labelled_by == MODEL}
        choices = [Choice(row, guesses.get(row), False) for row in shown]
        return Screen(self._tiles(choices), viewing=name, rows=rows, page=page)

    def _tiles(self, choices: Sequence[Choice]) -> list[Tile]:
        entries = [self.pool.entries[each.row] for each in choices]
        pictures = preview_urls([entry.source for entry in entries], self.pool.decoding, _SIDE)
        return list(map(Tile, choices, (entry.path for entry in entries), pictures))

    def standing(self) -> Standing:
        learner, _ = self._learner()
        return Standing(
            history=learner.history(),
            change=learner.recent_change(),
            levelled_off=learner.has_levelled_off(),
            can_guess=bool(learner.classes),
        )

    def guess_the_rest(self) -> dict[int, Decision]:
        """The model's label for each image that nobody has labelled or skipped."""
        learner, skipped = self._learner()
        if not learner.classes:
            raise InputError("The model needs examples of two classes first. Label some more.")
        rest = sorted(set(self._rows.values()) - {*learner.labels, *skipped})
        guesses = zip(rest, learner.guesses(rest), strict=True)
        return {row: Decision(guess or "", MODEL) for row, guess in guesses}

    def _cells(self) -> dict[int, Cells]:
        with self._lock:
            rows = self.table.rows
        return {self._rows[path]: cells for path, cells in rows.items() if path in self._rows}

    def _learner(self) -> tuple[ActiveLearner, list[int]]:
        """And the skipped rows."""
        cells = self._cells()
        reserved = np.zeros(len(self._paths), bool)
        reserved[[row for row, each in cells.items() if each["split"] == "test"]] = True
        labels = {row: label for row, each in cells.items() if (label := label_by_person(each))}
        skipped = [row for row, each in cells.items() if each["skipped"]]
        return ActiveLearner(vectors=self.pool.vectors, reserved=reserved, labels=labels), skipped


def _alike_together(choices: Sequence[Choice], learner: ActiveLearner) -> list[Choice]:
    """The random sample first, where its place hints at nothing; then by guess and by likeness."""
    left, chain = [each for each in choices if not each.is_test], list[Choice]()
    while left:
        last = learner.vectors[(chain or left)[-1].row]
        likeness = learner.vectors[[each.row for each in left]] @ last
        chain.append(left.pop(int(likeness.argmax())))
    return [
        *(each for each in choices if each.is_test),
        *sorted(chain, key=lambda c: c.guess or ""),
    ]


def _labels_of_table_in(folder: Path, table: LabelTable) -> dict[str, Cells]:
    """Labels that the user has already typed into a table of their own, which is not changed."""
    with suppress(InputError):
        catalogue = read_catalogue(folder, kind="class", unlabelled=True)
        lists_tags = any(LABEL_SEPARATOR in each or each == NONE for each in catalogue.labels)
        if catalogue.labels_from == "table" and not lists_tags:
            group = catalogue.group_column
            return {
                table.path_of(folder / entry.path): {
                    "label": entry.label or "",
                    "labelled_by": PERSON if entry.label else "",
                    "split": entry.part or "",
                    **({"group": entry.columns[group]} if group else {}),
                }
                for entry in catalogue.entries
                if any(entry.columns.values())  # else the table does not list it
            }
    return {}
