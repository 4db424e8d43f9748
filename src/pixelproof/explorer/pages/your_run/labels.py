"""Review suspect labels by keyboard. Each decision is saved at once."""

from collections.abc import Callable
from functools import partial

from nicegui import events, ui

from pixelproof.errors import InputError
from pixelproof.explorer import frame
from pixelproof.explorer.backend.review import Review
from pixelproof.explorer.pages.your_run.gallery import Gallery, Thumb, thumb
from pixelproof.explorer.pages.your_run.training import Trainer
from pixelproof.explorer.widgets import Live, Picture, Table
from pixelproof.run.corrections import Action, Correction
from pixelproof.stats.wording import chance_text, counted

_TITLE = "Review suspect labels"
_LOOKALIKES, _LISTED, _SIDE = 4, 6, 480


def labels_topic(review: Review, trainer: Trainer) -> None:
    if review.run.record.suspects:
        _Reviewing(review, trainer)
        return
    with frame.section(_TITLE) as card:
        card.notice.say("The held-out predictions dispute no label that is still undecided.")


class _Reviewing:
    def __init__(self, review: Review, trainer: Trainer) -> None:
        self._review, self._suspects = review, review.run.record.suspects
        self._keys: dict[str, Callable[[], None]] = {}
        self._at = self._first_undecided()
        intro = "Decisions go to corrections.csv in the run. Your images are never changed."
        with frame.section(_TITLE, intro) as card:
            self._card = card
            with card.controls.classes("choices"):
                self._add_controls(trainer)
            with frame.figures("minmax(0, 2fr) minmax(0, 3fr)"):
                self._picture = Picture("Suspect").classes("suspect")
                with frame.stack():
                    frame.text("h3", "The nearest training images")
                    self._lookalikes = Gallery("Look-alikes", _LOOKALIKES)
                    self._table = Table("Decisions", ("Image", "Label", "Suggested", "Decision"))
            self._live = Live(self._compute, self._draw, notice=card.notice)
        ui.keyboard(self._press, repeating=False, ignore=["input", "select", "textarea"])

    def _add_controls(self, trainer: Trainer) -> None:
        self._keep = self._button("Keep its label", "K", partial(self._decide, "keep"))
        self._relabel = self._button("Relabel", "R", partial(self._decide, "relabel"))
        self._button("Drop the image", "D", partial(self._decide, "drop"))
        with ui.dropdown_button("Another label", auto_close=True).props("outline no-caps dense"):
            for name in self._review.run.classes:
                ui.item(name, on_click=partial(self._decide, "relabel", name)).props("dense")
        self._button("Undo its decision", "U", partial(self._decide, None))
        self._button("Previous", "←", partial(self._move, -1), "ArrowLeft")
        self._button("Next", "→", partial(self._move, 1), "ArrowRight")
        again = ui.button("Train again", icon="play_arrow").props("no-caps dense unelevated")
        again.on_click(lambda: trainer.start(self._review.training_options))
        self._problem = ui.label().classes("complaint").props("role=alert")

    def _button(self, text: str, hint: str, act: Callable[[], None], key: str = "") -> ui.button:
        self._keys[(key or hint).lower()] = act
        with ui.button(text, on_click=act).props("outline no-caps dense") as button:
            frame.text("kbd", hint)
        return button

    def _press(self, event: events.KeyEventArguments) -> None:
        in_view = all(each.visible for each in self._card.controls.ancestors())
        plain = not (event.modifiers.ctrl or event.modifiers.meta or event.modifiers.alt)
        act = self._keys.get(event.key.name.lower())
        if act and event.action.keydown and in_view and plain:
            act()

    def _first_undecided(self) -> int:
        try:
            decided = self._review.decisions()
        except InputError:  # the first drawing says what is wrong with the file
            return 0
        return next((n for n, each in enumerate(self._suspects) if each.path not in decided), 0)

    def _move(self, step: int) -> None:
        self._at = min(max(self._at + step, 0), len(self._suspects) - 1)
        self._live.refresh()

    def _decide(self, action: Action | None, label: str = "") -> None:
        if self._live.has_failed:  # the picture on the screen, if any, is not this suspect's
            return
        suspect = self._suspects[self._at]
        label = (label or suspect.suggested) if action == "relabel" else ""
        try:
            self._review.decide(suspect.path, action and Correction(suspect.path, action, label))
        except InputError as error:
            self._problem.text = str(error)
            return
        self._problem.text = ""
        self._move(1 if action else 0)

    def _compute(self) -> tuple[int, Thumb, list[Thumb], dict[str, Correction]]:
        at, review = self._at, self._review
        row = review.rows[self._suspects[at].path]
        alike = [thumb(review, each) for each in review.lookalikes(row, _LOOKALIKES)]
        return at, thumb(review, row, side=_SIDE), alike, review.decisions()

    def _draw(self, result: tuple[int, Thumb, list[Thumb], dict[str, Correction]]) -> None:
        at, shown, alike, decisions = result
        suspect, total = self._suspects[at], len(self._suspects)
        self._picture.show(shown.image, suspect.path)
        self._lookalikes.show(alike)
        self._keep.text = f"Keep {suspect.label}"
        self._relabel.text = f"Make it {suspect.suggested}"
        first = max(0, min(at - 2, total - _LISTED))
        rows = [
            (each.path.rpartition("/")[2], each.label, each.suggested, _said(decision))
            for each in self._suspects[first : first + _LISTED]
            for decision in [decisions.get(each.path)]
        ]
        self._table.show(rows, bold_row=at - first)
        decided = sum(each.path in decisions for each in self._suspects)
        self._card.notice.say(
            f"Suspect {at + 1} of {total} is labelled {suspect.label}, but a model that never "
            f"saw it says {suspect.suggested} ({chance_text(suspect.probability or 0)}). "
            f"Either may be the wrong one. {counted(decided, 'decision')} saved."
        )


def _said(decision: Correction | None) -> str:
    if decision is None:
        return "–"
    return {"keep": "kept", "drop": "dropped"}.get(decision.action, f"now {decision.label}")
