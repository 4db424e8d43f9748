"""Labelling by keyboard. The page shows a decision only once it is saved."""

import asyncio
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from nicegui import background_tasks, ui

from pixelproof.errors import InputError
from pixelproof.explorer import frame
from pixelproof.explorer.backend.label_table import MODEL, PERSON
from pixelproof.explorer.backend.labelling import (
    SKIP,
    SKIPPED,
    Decision,
    Labelling,
    Screen,
    Standing,
    Tile,
)
from pixelproof.explorer.backend.previews import examples_of
from pixelproof.explorer.pages.workbench import parts
from pixelproof.explorer.pages.workbench.label.classes import CLASS_KEYS, ClassBar, ClassList
from pixelproof.explorer.pages.workbench.label.estimate import EstimatePanel
from pixelproof.explorer.pages.workbench.label.grid import COLUMNS, Grid
from pixelproof.explorer.pages.workbench.parts import button, div, key_button
from pixelproof.explorer.widgets import Live, switch
from pixelproof.stats.wording import counted

_MOVES = {"arrowleft": -1, "arrowright": 1, "arrowup": -COLUMNS, "arrowdown": COLUMNS}
_TALLY = {PERSON: "labelled", MODEL: "by the model", "skipped": "skipped", "left": "left"}


class Desk:
    def __init__(self, job: Labelling, folder: Path) -> None:
        self._job, self._screen = job, Screen()
        self._stamps = job.table.stamps  # as of the last drawing
        self._coming: Callable[[], Screen] | None = None  # the screen that is on its way
        self._naming = self._has_grid = False
        with frame.section(folder.name, f"Labels are saved at once in {job.table.file}") as card:
            self._notice = card.notice
            with card.controls:
                self._add_controls()
            with div("desk"):
                with frame.stack():
                    self._add_grid()
                with frame.stack():
                    self._add_finishing()
            unseen = frame.Notice().classes("hidden")  # drawing meets the same faults, and tells
            self._standing = Live(job.standing, self._show_standing, notice=unseen)
            ui.timer(1, self._follow_table)
        self._fetch_grid()

    def _add_controls(self) -> None:
        frame.text("h3", "Classes")
        self._classes = ClassList(self._label_as, self._view, self._rename)
        with div("field-row"):
            self._name = ui.input("Name a class (N)").props("outlined dense")
            self._name.on("keydown.enter", self._add_class)
            self._name.on("keydown.esc", js_handler="(event) => event.target.blur()")
            self._name.on("focus", partial(self._set_naming, True), [])
            self._name.on("blur", partial(self._set_naming, False), [])
            self._name.props["autofocus"] = not self._job.table.read_classes()
            button("Add", self._add_class)
        key_button("Skip this image", "S", partial(self._decide, SKIP))
        self._undo_button = key_button("Undo", "U", self._undo)
        ui.label(
            "The arrow keys or a click mark another image. A random check hides the model's "
            "guess, so that it can give a fair score."
        ).classes("quiet")
        self._tally = ui.label().props("data-name=Tally")
        self._skipped = button("See the skipped images", partial(self._view, SKIPPED), look="flat")

    def _add_grid(self) -> None:
        with div("prompt") as prompt:
            self._confirm = key_button("Next", "Enter", self._next, "unelevated")
            self._restore = button("Write it again", self._restore_table, look="unelevated")
        self._confirm.visible = self._restore.visible = False
        self._notice.move(prompt, 0)
        self._bar = ClassBar(self._turn_to, self._remove_class, self._fetch_grid)
        self._grid = Grid(self._move_to)
        self._by_model = frame.stack()
        for note in self._job.pool.notes:
            parts.complaint().text = note
        parts.Keys(self._shortcuts())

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
            **{key: partial(self._label_as, number) for number, key in enumerate(CLASS_KEYS)},
            **{key: partial(self._move, step) for key, step in _MOVES.items()},
            "s": partial(self._decide, SKIP),
            "backspace": partial(self._decide, Decision()),
            "u": self._undo,
            "n": partial(self._name.run_method, "focus"),
            "enter": self._next,
        }

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Draw the result, or else say what went wrong."""
        try:
            try:
                yield
            finally:
                self._draw()
        except InputError as error:
            self._notice.complain(str(error))

    def _follow_table(self) -> None:
        """Another tab or a spreadsheet may have changed it."""
        if self._job.table.stamps != self._stamps and not self._coming:
            with self._changing():
                if not self._has_grid:
                    self._fetch_grid()

    def _restore_table(self) -> None:
        with self._changing():
            self._job.table.restore()
            self._fetch_grid()

    def _set_naming(self, naming: bool) -> None:
        if naming != self._naming:
            with self._changing():
                self._naming = naming

    def _add_class(self) -> None:
        with self._changing():
            name = (self._name.value or "").strip()
            if name:
                self._job.add_class(name)
            self._name.value = ""
            # At the start, people name several in a row, and their letters must not be shortcuts.
            if not name or any(self._job.counts().values()):
                self._naming = False
                self._name.run_method("blur")

    def _rename(self, old: str, new: str) -> None:
        self._job.rename(old, new, self._screen)  # its dialog shows a refusal
        self._draw()

    def _remove_class(self, into: str) -> None:
        with self._changing():
            if self._screen.viewing:
                self._job.remove_class(self._screen.viewing, into, self._screen)

    def _move(self, step: int) -> None:
        self._move_to(self._screen.at + step)

    def _move_to(self, index: int) -> None:
        if 0 <= index < len(self._screen.tiles):
            with self._changing():
                self._screen = replace(self._screen, at=index)

    def _label_as(self, number: int) -> None:
        if number < len(self._classes.names):
            self._decide(Decision(self._classes.names[number], PERSON))

    def _decide(self, decision: Decision) -> None:
        screen = self._screen
        if screen.tiles and not self._coming:
            with self._changing():
                self._job.decide({screen.tiles[screen.at].choice.row: decision}, screen)
                self._screen = replace(screen, at=min(screen.at + 1, len(screen.tiles) - 1))

    def _next(self) -> None:
        """Accept the guesses that are left, unless an image has neither a guess nor a label."""
        screen = self._screen
        if self._coming:
            return
        with self._changing():
            undecided = self._undecided()
            blank = [each for each in undecided if not each.choice.guess]
            if blank and screen.viewing is None:
                self._screen = replace(screen, at=screen.tiles.index(blank[0]))
                raise InputError(f"{counted(len(blank), 'image')} still to label or skip.")
            guessed = [each.choice for each in undecided]
            self._job.decide({c.row: Decision(c.guess, PERSON) for c in guessed if c.guess}, screen)
            if screen.page < screen.pages:
                self._turn_to(screen.page + 1)
            else:
                self._fetch_grid()

    async def _label_the_rest(self) -> None:
        guesses: Mapping[int, Decision] = {}
        with self._changing():
            found = self._job.guess_the_rest()
            self._job.decide(found, self._screen)
            guesses, self._screen, self._coming = found, Screen(), None
        if not guesses:
            return
        pool = self._job.pool
        labelled = [(each.label, pool.entries[row].source) for row, each in guesses.items()]
        examples = await asyncio.to_thread(examples_of, labelled, pool.decoding)
        if not self._screen.tiles and not self._notice.is_deleted:
            with self._by_model.clear():
                parts.show_examples(examples)

    def _undo(self) -> None:
        if self._job.can_undo:
            with self._changing():
                self._screen, self._coming = self._job.undo(), None

    def _download(self) -> None:
        with self._changing():
            if self._job.table.rows:
                file = self._job.table.file
                ui.download.content(file.read_bytes(), file.name, "text/csv")

    def _view(self, name: str) -> None:
        self._fetch(lambda: self._job.view(name, self._job.rows_of(name), 1))

    def _turn_to(self, page: int) -> None:
        screen = self._screen
        if screen.viewing is not None and page != screen.page:
            self._fetch(partial(self._job.view, screen.viewing, screen.rows, page))

    def _fetch_grid(self) -> None:
        self._fetch(partial(self._job.next_grid, test_only=bool(self._test_only.value)))

    def _fetch(self, make: Callable[[], Screen]) -> None:
        """Until it comes, no decision is taken: the grid on the screen is about to go."""
        self._coming = make
        background_tasks.create(self._receive(make), name="next grid")

    async def _receive(self, make: Callable[[], Screen]) -> None:
        making = asyncio.ensure_future(asyncio.to_thread(make))
        await asyncio.wait([making])
        if self._coming is make and not self._notice.is_deleted:
            with self._changing():
                self._coming, self._has_grid = None, False
                self._screen, self._has_grid = making.result(), True

    def _show_standing(self, standing: Standing) -> None:
        self._estimate.show(standing)
        self._rest.enabled = self._train.enabled = standing.can_guess

    def _undecided(self) -> list[Tile]:
        return [t for t in self._screen.tiles if not self._job.decision(t.choice.row).is_made]

    def _draw(self) -> None:
        job, screen = self._job, self._screen
        has_changed, self._stamps = self._stamps != job.table.stamps, job.table.stamps
        self._restore.visible, self._confirm.visible = job.table.is_lost, False
        counts, tally, undecided = job.counts(), job.tally(), self._undecided()
        if has_changed:
            self._standing.refresh()
        guesses = [each.choice.guess for each in undecided if each.choice.guess]
        if {*guesses, screen.viewing or SKIPPED} - {*counts, SKIPPED} and not self._coming:
            self._fetch_grid()  # it names a class that is gone
        self._grid.show(screen, [job.decision(t.choice.row) for t in screen.tiles], list(counts))
        self._classes.show(counts)
        self._bar.show(screen, list(counts))
        if screen.tiles:
            self._by_model.clear()
        self._confirm.text = _action(screen, len(guesses))
        has_more = bool(screen.tiles or screen.viewing is not None or tally["left"] or tally[MODEL])
        self._confirm.visible = has_more and bool(counts or not undecided)
        self._undo_button.enabled, self._skipped.visible = job.can_undo, bool(tally["skipped"])
        self._tally.text = ", ".join(f"{tally[k]:,} {w}" for k, w in _TALLY.items() if tally[k])
        if self._naming and len(counts) > 1:
            self._notice.say("Name another class, or press Enter to label the images.")
        else:
            blank = len(undecided) - len(guesses)
            self._notice.say(_prompt(screen, len(counts), blank, len(guesses), tally[MODEL]))


def _action(screen: Screen, guesses: int) -> str:
    if guesses:
        return f"Accept {counted(guesses, 'guess')}"
    if screen.tiles and (screen.viewing is None or screen.page < screen.pages):
        return "Next images"
    return "Go on labelling"


def _prompt(screen: Screen, classes: int, blank: int, guesses: int, by_model: int) -> str:
    if screen.viewing is not None:
        return "To correct one, mark it and press its class's number. Backspace clears it."
    if not screen.tiles and by_model:
        return (
            f"The model labelled {counted(by_model, 'image')}. The CSV marks those rows as "
            "the model's, and no score or training counts them as truth."
        )
    if not screen.tiles:
        return "Every image is labelled or skipped. Download the CSV, or train on your labels."
    if classes < 2:
        return "Name the classes that you see, on the left. You can add more at any time."
    if blank:
        return "Press the number of the marked image's class, or click the class."
    if guesses:
        return "Correct any guess that is wrong, and then press Enter."
    return "These are saved. Press Enter for the next images."
