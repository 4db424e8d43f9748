"""Predict: dropped files, a folder or a zip, or the webcam."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from pixelproof import pixels
from pixelproof.data import as_source
from pixelproof.data.storage.sources import MemorySource
from pixelproof.errors import InputError
from pixelproof.explorer import frame
from pixelproof.explorer.backend.review import Review
from pixelproof.explorer.pages.workbench.camera import Camera
from pixelproof.explorer.pages.workbench.drop import drop_zone
from pixelproof.explorer.pages.workbench.parts import Work, button
from pixelproof.explorer.pages.workbench.picker import ZIPS, pick_in_dialog
from pixelproof.explorer.pages.workbench.runs.answer import AnswerView, Explained
from pixelproof.explorer.pages.workbench.runs.batch import Answered, BatchView
from pixelproof.explorer.widgets import Live, choice
from pixelproof.stats.wording import counted

_HELD_OUT = "a test image of the run"


class PredictTopic:
    """Shows one image's answer, or the gallery of several, or why there is neither."""

    def __init__(self, review: Review, *, camera: bool) -> None:
        self._review = review
        self._attempt: Callable[[], Explained] | None = partial(self._example, _HELD_OUT)
        intro = "Drop photos, a folder or a zip anywhere on this card, or use the webcam."
        with frame.section("Predict", intro) as card:
            self._notice = card.notice
            with card.controls:
                self._add_controls()
            self._work = Work()
            self._back = button("Back to all", self._show_all, "arrow_back").classes("back")
            self._one = AnswerView(review)
            self._many = BatchView(review.run, self._pick, card.notice)
            self._live = Live(self._explain, self._draw, notice=card.notice)
        self._hide()
        self._camera.switch.value = camera

    def _add_controls(self) -> None:
        drop_zone("Drop or choose photos", partial(self._predict, dropped=True))
        ask = partial(pick_in_dialog, "Predict a folder or a zip", self._predict, ZIPS)
        button("Pick a folder or a zip", ask, "folder_open")
        menu = choice("Or an example", [_HELD_OUT, *pixels.EXAMPLES])
        menu.on_value_change(lambda: self._use_still(partial(self._example, menu.value)))
        self._camera = Camera(self._use_frame)
        self._camera.video.bind_visibility_from(self._camera.switch, "value")
        self._camera.send(True)

    def _hide(self) -> None:
        self._one.element.visible = self._many.element.visible = self._back.visible = False

    async def _predict(self, place: Path, *, dropped: bool = False) -> None:
        self._use_still(None)
        self._hide()  # so that no earlier answer stands beside a failure
        self._notice.visible = False
        answers = await self._work.run("Predicting", partial(self._answer, place, dropped))
        if answers and len(answers) == 1:
            self._pick(answers[0])
        elif answers:
            self._many.show(answers)
            self._show_all()

    def _answer(self, place: Path, dropped: bool) -> list[Answered]:
        run, prefix = self._review.run, f"{place.as_posix()}/" if dropped else ""
        try:
            found = run.find(sorted(place.iterdir()) if dropped else [place])
        except InputError as error:  # the temporary folder means nothing to the user
            raise InputError(str(error).replace(prefix, "")) from error
        return [
            Answered(replace(prediction, path=path.removeprefix(prefix)), source)
            for prediction, (path, source) in zip(list(run.stream(found)), found, strict=True)
        ]

    def _show_all(self) -> None:
        self._use_still(None)
        self._hide()
        self._many.element.visible = self._notice.visible = True
        predictions = [each.prediction for each in self._many.answers]
        counts = {
            "unlike the training images": sum(each.known is False for each in predictions),
            "unreadable": sum(bool(each.error) for each in predictions),
        }
        doubts = "".join(f", {count:,} {what}" for what, count in counts.items() if count)
        self._notice.say(
            f"{counted(len(predictions), 'file')}{doubts}. Click one for its heat map."
        )

    def _pick(self, answered: Answered) -> None:
        self._use_still(partial(self._one.explain, answered.prediction.path, answered.source))

    def _use_frame(self, content: bytes) -> None:
        if self._camera.switch.value:  # a frame may have been on its way when it was switched off
            self._attempt = partial(
                self._one.explain, "The webcam's picture", MemorySource(content)
            )
            self._live.refresh()

    def _use_still(self, attempt: Callable[[], Explained] | None) -> None:
        self._camera.switch.value = False
        self._attempt = attempt
        self._live.refresh()

    def _example(self, name: str) -> Explained:
        if name != _HELD_OUT:
            return self._one.explain(f"The example '{name}'", as_source(pixels.example(name)))
        rows = self._review.run.images
        try:
            row = next((row for row in rows if row.part == "test"), rows[0])
            return self._one.explain(row.path, self._review.source(row.path))
        except InputError:  # the run has moved away from its images
            return self._example("coffee")

    def _explain(self) -> Explained | InputError | None:
        try:
            return self._attempt() if self._attempt else None
        except InputError as error:
            return error

    def _draw(self, result: Explained | InputError | None) -> None:
        if result is None or self._attempt is None:
            return
        self._hide()
        self._notice.visible, self._work.problem.text = True, ""
        self._back.visible = bool(self._many.answers)
        if isinstance(result, InputError):
            self._notice.complain(str(result))
        else:
            self._one.element.visible = True
            self._one.show(result)
            self._notice.say(result.remark)
