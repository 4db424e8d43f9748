"""Labelling by keyboard. The page shows a decision only once it is saved."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from nicegui import background_tasks, ui

from pixelproof.errors import InputError
from pixelproof.explorer import frame
from pixelproof.explorer.backend.label_table import MODEL, PERSON
from pixelproof.explorer.backend.labelling import SKIP, Decision, Labelling, Tile
from pixelproof.explorer.backend.previews import examples_of
from pixelproof.explorer.pages.workbench import parts
from pixelproof.explorer.pages.workbench.label.estimate import EstimatePanel
from pixelproof.explorer.pages.workbench.label.grid import COLUMNS, Grid, class_colour
from pixelproof.explorer.pages.workbench.parts import button, div, key_button
from pixelproof.explorer.widgets import switch
from pixelproof.stats.wording import counted

_CLASS_KEYS = "1234567890qwertyiopadfghjklzxcvbm"  # without N, S and U
_MOVES = {"arrowleft": -1, "arrowright": 1, "arrowup": -COLUMNS, "arrowdown": COLUMNS}


@dataclass(frozen=True)
class _Step:
    """What was on the screen before a decision, and what undoes it."""

    tiles: list[Tile]
    at: int
    undoing: dict[int, Decision]


class Desk:
    def __init__(self, job: Labelling, folder: Path) -> None:
        self._job = job
        self._tiles: list[Tile] = []
        self._steps: list[_Step] = []
        self._listed: dict[str, int] = {}
        self._at, self._waiting, self._naming = 0, False, False
        intro = f"Labels are saved at once in {job.table.file.name}, where you started pixelproof."
        with frame.section(folder.name, intro) as card:
            self._notice = card.notice
            with card.controls:
                self._add_controls()
            with div("desk"):
                with frame.stack() as middle:
                    with div("prompt") as prompt:
                        self._confirm = key_button("Next", "Enter", self._next, "unelevated")
                    self._grid = Grid(self._move_to)
                    self._by_model = frame.stack()
                    for note in job.pool.notes:
                        ui.label(note).classes("complaint")
                card.notice.move(prompt, 0)
                with frame.stack():
                    self._add_finishing()
            with middle:
                parts.Keys(self._shortcuts())
        self._fetch_grid()

    def _add_controls(self) -> None:
        frame.text("h3", "Classes")
        self._classes = div("classes", "Classes")
        with div("field-row"):
            self._name = ui.input("Name a class (N)").props("outlined dense")
            self._name.on("keydown.enter", self._add_class)
            self._name.on("keydown.esc", js_handler="(event) => event.target.blur()")
            self._name.on("focus", partial(self._set_naming, True), [])
            self._name.on("blur", partial(self._set_naming, False), [])
            self._name.props["autofocus"] = not self._job.counts()
            button("Add", self._add_class)
        key_button("Skip this image", "S", partial(self._decide, SKIP))
        self._undo_button = key_button("Undo", "U", self._undo)
        ui.label(
            "The arrow keys or a click mark another image. A random check hides the model's "
            "guess, so that it can give a fair score."
        ).classes("quiet")
        self._tally = ui.label().props("data-name=Tally")

    def _add_finishing(self) -> None:
        self._estimate = EstimatePanel()
        self._test_only = switch("Random checks only").on_value_change(self._fetch_grid)
        self._test_only.props["title"] = "They narrow the interval, and teach the model nothing."
        self._rest = button("Let the model label the rest", self._label_the_rest, "auto_awesome")
        training = parts.address("/train", data=self._job.table.file)
        self._train = button("Train on my labels", partial(ui.navigate.to, training), "play_arrow")
        button("Download the CSV", self._download, "download", look="flat")

    def _shortcuts(self) -> dict[str, Callable[[], object]]:
        return {
            **{key: partial(self._label_as, number) for number, key in enumerate(_CLASS_KEYS)},
            **{key: partial(self._move, step) for key, step in _MOVES.items()},
            "s": partial(self._decide, SKIP),
            "u": self._undo,
            "n": partial(self._name.run_method, "focus"),
            "enter": self._next,
        }

    def _set_naming(self, naming: bool) -> None:
        changed, self._naming = naming != self._naming, naming
        if changed and self._tiles:
            self._draw()

    def _add_class(self) -> None:
        name = (self._name.value or "").strip()
        try:
            if name:
                self._job.add_class(name)
        except InputError as error:
            self._notice.complain(str(error))
            return
        self._name.value = ""
        # At the start, people name several in a row, and their letters must not act as shortcuts.
        if not name or any(self._job.counts().values()):
            self._naming = False
            self._name.run_method("blur")
        self._draw()

    def _rename(self, old: str, new: str) -> None:
        self._job.rename(old, new)
        self._steps.clear()  # they would bring the old name back
        self._tiles = [
            replace(tile, choice=replace(tile.choice, guess=new))
            if tile.choice.guess == old
            else tile
            for tile in self._tiles
        ]
        self._draw()

    def _move(self, step: int) -> None:
        self._move_to(self._at + step)

    def _move_to(self, index: int) -> None:
        if 0 <= index < len(self._tiles):
            self._at = index
            self._draw()

    def _label_as(self, number: int) -> None:
        if number < len(names := list(self._listed)):
            self._decide(Decision(names[number], PERSON))

    def _decide(self, decision: Decision) -> None:
        if self._tiles and self._save({self._tiles[self._at].choice.row: decision}):
            self._at = min(self._at + 1, len(self._tiles) - 1)
            self._draw()

    def _next(self) -> None:
        """Accept the guesses that are left, unless an image has neither a guess nor a label."""
        open_tiles = [each for each in self._tiles if not self._decision(each).is_made]
        if blank := [each for each in open_tiles if not each.choice.guess]:
            self._move_to(self._tiles.index(blank[0]))
            self._notice.complain(f"{counted(len(blank), 'image')} still to label or skip.")
        elif self._tiles and self._save(
            {each.choice.row: Decision(each.choice.guess or "", PERSON) for each in open_tiles}
        ):
            self._fetch_grid()

    async def _label_the_rest(self) -> None:
        try:
            guesses = self._job.guess_the_rest()
        except InputError as error:
            self._notice.complain(str(error))
            return
        if not self._save(guesses):
            return
        self._tiles = []
        self._draw()
        self._notice.say(
            f"The model labelled {counted(len(guesses), 'image')}. The CSV marks those rows as "
            "the model's, and no score or training counts them as truth."
        )
        pool = self._job.pool
        labelled = [(each.label, pool.entries[row].source) for row, each in guesses.items()]
        examples = await asyncio.to_thread(examples_of, labelled, pool.decoding)
        if not self._tiles and not self._notice.is_deleted:
            with self._by_model:
                parts.show_examples(examples)
                button("Go on labelling", self._fetch_grid).classes("back")

    def _save(self, decisions: Mapping[int, Decision]) -> bool:
        if self._waiting:  # the grid on the screen is about to go
            return False
        try:
            self._steps.append(_Step(self._tiles, self._at, self._job.decide(decisions)))
        except InputError as error:
            self._notice.complain(str(error))
            return False
        return True

    def _undo(self) -> None:
        if self._steps and self._save((step := self._steps[-1]).undoing):
            del self._steps[-2:]
            self._tiles, self._at = step.tiles, step.at
            self._draw()

    def _download(self) -> None:
        file = self._job.table.file
        ui.download.content(file.read_bytes(), file.name, "text/csv")

    def _fetch_grid(self) -> None:
        if not self._waiting:
            self._waiting = True
            background_tasks.create(self._show_next_grid(), name="next grid")

    async def _show_next_grid(self) -> None:
        try:
            fetch = partial(self._job.next_grid, test_only=bool(self._test_only.value))
            self._tiles, standing = await asyncio.to_thread(fetch)
        except InputError as error:
            self._notice.complain(str(error))
            return
        finally:
            self._waiting = False
        if not self._notice.is_deleted:
            self._at = 0
            self._estimate.show(standing)
            self._rest.enabled = self._train.enabled = standing.can_guess
            self._draw()

    def _decision(self, tile: Tile) -> Decision:
        return self._job.decision(tile.choice.row)

    def _draw(self) -> None:
        counts, tally = self._job.counts(), self._job.tally()
        made = [self._decision(each) for each in self._tiles]
        self._grid.show(self._tiles, made, self._at, list(counts))
        self._by_model.clear()
        if list(counts.items()) != list(self._listed.items()):
            self._list_classes(counts)
        open_tiles = [t for t, each in zip(self._tiles, made, strict=True) if not each.is_made]
        guesses = sum(bool(each.choice.guess) for each in open_tiles)
        self._confirm.text = f"Accept {counted(guesses, 'guess')}" if guesses else "Next images"
        self._confirm.visible = bool(self._tiles) and bool(counts or not open_tiles)
        self._undo_button.enabled = bool(self._steps)
        words = {PERSON: "labelled", MODEL: "by the model", "skipped": "skipped", "left": "left"}
        self._tally.text = ", ".join(f"{tally[k]:,} {w}" for k, w in words.items() if tally[k])
        if self._naming and len(counts) > 1:
            self._notice.say("Name another class, or press Enter to label the images.")
        else:
            blank = len(open_tiles) - guesses
            self._notice.say(_prompt(len(counts), len(self._tiles), blank, guesses))

    def _list_classes(self, counts: dict[str, int]) -> None:
        self._listed = counts
        with self._classes.clear():
            for number, (name, count) in enumerate(counts.items()):
                with div("class-line").style(f"--colour: {class_colour(name, list(counts))}"):
                    pick = ui.element("button").on("click", partial(self._label_as, number), [])
                    with pick:
                        frame.text("kbd", _CLASS_KEYS[number : number + 1].upper())
                        frame.text("span", name)
                        frame.text("span", f"{count:,}").classes("quiet")
                    renaming = partial(self._rename, name)
                    ask = partial(parts.ask_text, "Rename", "New name", name, renaming)
                    parts.icon_button(f"Rename {name}", "edit", ask)


def _prompt(classes: int, tiles: int, blank: int, guesses: int) -> str:
    if not tiles:
        return "Every image is labelled or skipped. Download the CSV, or train on your labels."
    if classes < 2:
        return "Name the classes that you see, on the left. You can add more at any time."
    if blank:
        return "Press the number of the marked image's class, or click the class."
    if guesses:
        return "Correct any guess that is wrong, and then press Enter."
    return "These are saved. Press Enter for the next images."
