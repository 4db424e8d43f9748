"""Review suspect labels by keyboard. Each decision is saved at once."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from nicegui import ui

from pixelproof.data import UnreadableLabel
from pixelproof.errors import InputError
from pixelproof.explorer import frame
from pixelproof.explorer.backend.review import Review
from pixelproof.explorer.launch import Launch
from pixelproof.explorer.pages.workbench.drop import drop_zone
from pixelproof.explorer.pages.workbench.parts import Keys, ask_text, button, complaint, key_button
from pixelproof.explorer.pages.workbench.runs.gallery import (
    SAVED_ANSWER,
    Gallery,
    Thumb,
    add_legend,
    answered,
    thumb,
)
from pixelproof.explorer.pages.workbench.runs.report import follow_decisions
from pixelproof.explorer.runs import RUNS
from pixelproof.explorer.widgets import Live, Picture, Table
from pixelproof.pixels.arrays import Array
from pixelproof.run.corrections import Action, Correction
from pixelproof.stats.wording import chance_text, counted

_LOOKALIKES, _LISTED, _SIDE = 4, 6, 480


@dataclass(frozen=True)
class _Shown:
    at: int  # one past the last suspect is the end of the review
    picture: Thumb | None
    lookalikes: list[Thumb]
    decisions: dict[str, Correction]
    answer: Array | None = None  # the picture under the model's mask or objects


class Reviewing:
    def __init__(self, review: Review, launch: Launch) -> None:
        self._review, self._launch, self._suspects = review, launch, review.run.record.suspects
        self._keys: dict[str, Callable[[], None]] = {}
        self._history: list[tuple[int, Correction | None]] = []  # where, and what stood before
        self._at = self._first_undecided()
        intro = "Decisions go to corrections.csv in the run. Your images are never changed."
        with frame.section("Review suspect labels", intro) as card:
            self._notice = card.notice
            with card.controls:
                self._add_controls()
            with frame.figures("minmax(0, 2fr) minmax(0, 3fr)") as self._figures:
                self._picture = Picture("Suspect").classes("suspect")
                with frame.stack() as self._beside:
                    self._answer = Picture(SAVED_ANSWER).classes("suspect")
                    self._answer.visible = bool(review.dense)
                    frame.text("h3", "The nearest training images").visible = not review.dense
                    self._lookalikes = Gallery("Look-alikes", _LOOKALIKES)
            self._below = frame.stack()
            self._table = Table("Decisions", ("Image", "Label", "Suggested", "Decision"))
            self._live = Live(self._compute, self._draw, notice=card.notice)
            Keys(self._keys)
            follow_decisions(review, self._live.refresh)

    def _add_controls(self) -> None:
        with frame.stack() as self._deciding:
            self._keep = self._button("Keep its label", "K", partial(self._decide, "keep"))
            self._relabel = self._button("Relabel", "R", partial(self._decide, "relabel"))
            self._button("Drop the image", "D", partial(self._decide, "drop"))
            if self._review.dense:  # a mask or a box is corrected in the tool that drew it
                self._relabel.visible = False
                del self._keys["r"]
                add_legend(self._review)
            elif not self._review.run.record.task.offered:
                button("Another label", self._ask_label)
            else:
                with ui.dropdown_button("Another label", auto_close=True) as menu:
                    for name in self._review.run.classes:
                        ui.item(name, on_click=partial(self._decide, "relabel", name))
                menu.props("outline no-caps dense")
        with frame.stack() as moving:
            self._button("Undo", "U", self._undo)
            self._button("Previous", "←", partial(self._move, -1), "arrowleft")
            self._button("Next", "→", partial(self._move, 1), "arrowright")
        moving.visible = bool(self._suspects)
        button("Train again", self._train_again, "play_arrow", look="unelevated")
        drop_zone("Load a corrections.csv", self._load, accept=".csv")
        self._loaded = ui.label().classes("quiet").props("data-name=Loaded")
        self._problem = complaint()

    def _button(self, text: str, hint: str, act: Callable[[], None], key: str = "") -> ui.button:
        self._keys[key or hint.lower()] = act
        return key_button(text, hint, act)

    def _first_undecided(self) -> int:
        try:
            decided = self._review.decisions()
        except InputError:  # the first drawing says what is wrong with the file
            return 0
        undecided = (n for n, each in enumerate(self._suspects) if each.path not in decided)
        return next(undecided, len(self._suspects))

    def _move(self, step: int) -> None:
        self._at = min(max(self._at + step, 0), len(self._suspects))
        self._live.refresh()

    def _decide(self, action: Action, label: str = "") -> None:
        # After a failure, the picture on the screen is not this suspect's.
        if self._live.has_failed or self._at == len(self._suspects):
            return
        suspect = self._suspects[self._at]
        label = (label or suspect.suggested) if action == "relabel" else ""
        with self._complaining():
            before = self._review.decisions().get(suspect.path)
            self._review.decide({suspect.path: Correction(suspect.path, action, label)})
            self._history.append((self._at, before))
            self._move(1)

    def _ask_label(self) -> None:
        def relabel(label: str) -> None:
            if not label:
                raise InputError("That label cannot be used: it is empty.")
            try:
                self._decide("relabel", self._review.label(label))
            except UnreadableLabel as problem:
                raise InputError(f"That label cannot be used: {problem}.") from problem

        ask_text("Relabel", "Another label", self._suspects[self._at].label, relabel)

    def _undo(self) -> None:
        """Take back the last decision; if none was made on this page, the shown suspect's."""
        at, before = self._history[-1] if self._history else (self._at, None)
        if at < len(self._suspects):
            with self._complaining():
                self._review.decide({self._suspects[at].path: before})
                del self._history[-1:]
                self._move(at - self._at)

    async def _load(self, folder: Path) -> None:
        self._loaded.text = ""
        with self._complaining():
            for file in sorted(folder.iterdir()):
                added, differing = self._review.merge(file)
                self._loaded.text = f"Added {counted(added, 'decision')} from {file.name}." + (
                    f" Yours stand for {counted(differing, 'image')} on which you differ."
                    if differing
                    else ""
                )
            self._move(self._first_undecided() - self._at)

    def _train_again(self) -> None:
        with self._complaining():
            review = self._review
            RUNS.train(self._launch, review.training_options, decisions=review.decisions_file)

    @contextmanager
    def _complaining(self) -> Iterator[None]:
        self._problem.text = ""
        try:
            yield
        except InputError as error:
            self._problem.text = str(error)

    def _compute(self) -> _Shown:
        at, review = self._at, self._review
        if at == len(self._suspects):
            return _Shown(at, None, [], review.decisions())
        row = review.rows[self._suspects[at].path]
        picture = thumb(review, row, side=_SIDE)
        if review.dense:
            return _Shown(at, picture, [], review.decisions(), answered(review, row, _SIDE))
        alike = [thumb(review, each) for each in review.lookalikes(row, _LOOKALIKES)]
        return _Shown(at, picture, alike, review.decisions())

    def _draw(self, shown: _Shown) -> None:
        total, decisions = len(self._suspects), shown.decisions
        first = max(0, min(shown.at - 2, total - _LISTED))
        rows = [
            (each.path.rpartition("/")[2], each.label, each.suggested, _said(decision))
            for each in self._suspects[first : first + _LISTED]
            for decision in [decisions.get(each.path)]
        ]
        self._table.show(rows, bold_row=shown.at - first)
        self._table.visible = bool(rows)
        self._table.move(self._beside if shown.picture else self._below)
        self._figures.visible = self._deciding.visible = shown.picture is not None
        if shown.picture is None:
            self._notice.say(f"{self._ending(decisions)} {self._tally(decisions)}")
            return
        suspect = self._suspects[shown.at]
        self._picture.show(shown.picture.image, suspect.path)
        self._lookalikes.show(shown.lookalikes)
        if shown.answer is None:
            self._keep.text = f"Keep {suspect.label}"
        else:
            self._answer.show(shown.answer)
        self._relabel.text = f"Make it {suspect.suggested}"
        sure = "" if suspect.probability is None else f" ({chance_text(suspect.probability)})"
        if self._review.dense:
            sure = f" ({suspect.strength})"
        self._notice.say(
            f"Suspect {shown.at + 1} of {total} is labelled {suspect.label}, but a model that "
            f"never saw it says {suspect.suggested}{sure}. Either may be the wrong one. "
            f"{self._tally(decisions)}"
        )

    def _ending(self, decisions: dict[str, Correction]) -> str:
        if not self._suspects:
            return "The held-out predictions dispute no label that is still undecided."
        if left := sum(each.path not in decisions for each in self._suspects):
            return f"That was the last suspect. You passed over {left:,}; ← goes back to them."
        return "The review is finished: every suspect has a decision."

    def _tally(self, decisions: dict[str, Correction]) -> str:
        saved = f"{counted(len(decisions), 'decision')} saved"
        if pending := sum(map(self._review.is_pending, decisions.values())):
            return f"{saved}; Train again to use the {pending:,} that this model lacks."
        return f"{saved}."


def _said(decision: Correction | None) -> str:
    if decision is None:
        return "–"
    return {"keep": "kept", "drop": "dropped"}.get(decision.action, f"now {decision.label}")
