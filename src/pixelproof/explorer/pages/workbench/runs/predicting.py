"""Predict: dropped files, a folder or a zip, or the webcam."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from nicegui import ui

from pixelproof import pixels
from pixelproof.data import ImageSource, UnreadableImage, as_source
from pixelproof.data.storage.sources import MemorySource
from pixelproof.errors import InputError
from pixelproof.explorer import frame
from pixelproof.explorer.backend.downloads import Download, downloads
from pixelproof.explorer.backend.review import Review
from pixelproof.explorer.pages.workbench.camera import Camera
from pixelproof.explorer.pages.workbench.drop import drop_zone
from pixelproof.explorer.pages.workbench.parts import Work, button, div
from pixelproof.explorer.pages.workbench.picker import ZIPS, pick_in_dialog
from pixelproof.explorer.pages.workbench.runs.answer import AnswerView, Explained, is_flagged
from pixelproof.explorer.pages.workbench.runs.batch import Answered, BatchView
from pixelproof.explorer.pages.workbench.runs.threshold import ThresholdSlider
from pixelproof.explorer.widgets import Live, choice
from pixelproof.stats.wording import counted
from pixelproof.tasks.result import Prediction
from pixelproof.tasks.table import Answer

_HELD_OUT = "a test image of the run"
# The browser's Back leads from one image to all of them, and not out of the run.
_ENTER = """
    if (!history.state?.one) history.pushState({one: true}, "");
    onpopstate = () => getHtmlElement(%d).click();
"""
_LEAVE = "onpopstate = null; if (history.state?.one) history.back();"

Raw = tuple[str, ImageSource, Answer | UnreadableImage]  # kept, so that a threshold moves at once


class PredictTopic:
    """Shows one image's answer, or the gallery of several, or why there is neither."""

    def __init__(self, review: Review, *, camera: bool) -> None:
        self._review = review
        self._attempt: Callable[[], Explained] | None = partial(self._example, _HELD_OUT)
        self._raw: list[Raw] = []
        self._single: Prediction | None = None  # the one that is shown
        intro = "Drop photos, a folder or a zip anywhere on this card, or use the webcam."
        with frame.section("Predict", intro) as card:
            self._notice = card.notice
            with card.controls:
                self._add_controls()
            self._work = Work()
            with div("row-of-buttons") as self._buttons:
                self._back = button("Back to all", self._show_all, "arrow_back")
                for title, make in downloads(review.run).items():
                    button(title, partial(self._download, make), "download")
            self._one = AnswerView(review)
            self._many = BatchView(review, self._pick, card.notice)
            self._answering = Live(self._answers, self._draw_all, notice=card.notice)
            self._live = Live(self._explain, self._draw, notice=card.notice)
        self._hide()
        self._camera.switch.value = camera

    def _add_controls(self) -> None:
        drop_zone("Drop or choose photos", partial(self._predict, dropped=True))
        ask = partial(pick_in_dialog, "Predict a folder or a zip", self._predict, ZIPS)
        button("Pick a folder or a zip", ask, "folder_open")
        menu = choice("Or an example", [_HELD_OUT, *pixels.EXAMPLES])
        menu.on_value_change(lambda: self._use_still(partial(self._example, menu.value)))
        self._threshold = ThresholdSlider(self._review.run, self._follow_threshold)
        self._camera = Camera(self._use_frame)
        self._camera.video.bind_visibility_from(self._camera.switch, "value")
        self._camera.send(True)

    def _hide(self) -> None:
        self._one.element.visible = self._many.element.visible = self._buttons.visible = False

    async def _predict(self, place: Path, *, dropped: bool = False) -> None:
        self._use_still(None)
        self._hide()  # so that no earlier answer stands beside a failure
        self._notice.visible = False
        raw = await self._work.run("Predicting", partial(self._run_model, place, dropped))
        if raw and len(raw) == 1:
            self._use_still(partial(self._explain_one, *raw[0][:2]))
        elif raw:
            self._raw = raw
            self._many.rewind()
            self._answering.refresh()

    def _run_model(self, place: Path, dropped: bool) -> list[Raw]:
        run, prefix = self._review.run, f"{place.as_posix()}/" if dropped else ""
        try:
            found = run.find(sorted(place.iterdir()) if dropped else [place])
        except InputError as error:  # the temporary folder means nothing to the user
            raise InputError(str(error).replace(prefix, "")) from error
        answers = run.model.answers([source for _, source in found])
        pairs = zip(found, answers, strict=True)
        return [(path.removeprefix(prefix), source, answer) for (path, source), answer in pairs]

    def _answers(self) -> list[Answered]:
        run = self._threshold.run
        return [Answered(run.prediction(path, each), source) for path, source, each in self._raw]

    def _follow_threshold(self) -> None:
        self._live.refresh()
        self._answering.refresh()

    def _draw_all(self, answers: list[Answered]) -> None:
        if answers:
            self._many.show(answers)
            if self._attempt is None and not self._work.is_running:
                self._show_all()

    def _show_all(self) -> None:
        self._use_still(None)
        self._hide()
        ui.run_javascript(_LEAVE)
        self._many.element.visible = self._notice.visible = self._buttons.visible = True
        self._back.visible, self._single = False, None
        predictions = [each.prediction for each in self._many.answers]
        counts = {
            "flagged": sum(map(is_flagged, predictions)),
            "unlike the training images": sum(each.known is False for each in predictions),
            "unreadable": sum(bool(each.error) for each in predictions),
        }
        doubts = "".join(f", {count:,} {what}" for what, count in counts.items() if count)
        if not counts["flagged"] and self._review.run.record.task.name == "anomaly":
            doubts = f", none flagged{doubts}"
        self._notice.say(f"{counted(len(predictions), 'file')}{doubts}. Click one to see more.")

    def _pick(self, answered: Answered) -> None:
        ui.run_javascript(_ENTER % self._back.id)
        self._use_still(partial(self._explain_one, answered.prediction.path, answered.source))

    def _explain_one(self, name: str, source: ImageSource) -> Explained:
        return self._one.explain(name, source, self._threshold.run)

    async def _download(self, make: Download) -> None:
        predictions = [self._single] if self._single else self._many.predictions
        if made := await self._work.run("Writing the file", partial(make, predictions)):
            ui.download.content(*made)

    def _use_frame(self, content: bytes) -> None:
        if self._camera.switch.value:  # a frame may have been on its way when it was switched off
            self._attempt = partial(
                self._explain_one, "The webcam's picture", MemorySource(content)
            )
            self._live.refresh()

    def _use_still(self, attempt: Callable[[], Explained] | None) -> None:
        self._camera.switch.value = False
        self._attempt = attempt
        self._live.refresh()

    def _example(self, name: str) -> Explained:
        if name != _HELD_OUT:
            return self._explain_one(f"The example '{name}'", as_source(pixels.example(name)))
        rows = self._review.run.images
        try:
            row = next((row for row in rows if row.part == "test"), rows[0])
            return self._explain_one(row.path, self._review.source(row.path))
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
        self._single = None if isinstance(result, InputError) else result.prediction
        self._back.visible = bool(self._many.answers)
        self._buttons.visible = bool(self._single or self._many.answers)
        if isinstance(result, InputError):
            self._notice.complain(str(result))
        else:
            self._one.element.visible = True
            self._one.show(result)
            self._notice.say(result.remark)
