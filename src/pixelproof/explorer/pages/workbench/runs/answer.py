"""One image's answer: where the evidence lies, and which training images it resembles."""

from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
from nicegui import ui

from pixelproof import pixels
from pixelproof.data import ImageSource, UnreadableImage
from pixelproof.errors import InputError
from pixelproof.explorer import frame
from pixelproof.explorer.backend.review import Review
from pixelproof.explorer.pages.workbench.parts import div
from pixelproof.explorer.pages.workbench.runs.gallery import Gallery, Thumb, add_legend, thumb
from pixelproof.explorer.widgets import Picture
from pixelproof.explorer.widgets.chances import Chances
from pixelproof.pixels.arrays import Array
from pixelproof.run.heatmaps import heat_maps, overlay
from pixelproof.run.saved import Run
from pixelproof.tasks.anomaly.result import AnomalyPrediction
from pixelproof.tasks.result import Prediction

_SIDE, _DRAWN_SIDE, _NEIGHBOURS = 320, 560, 6
_LONG_ANSWER = 30  # characters


@dataclass(frozen=True)
class Explained:
    prediction: Prediction
    picture: Array
    heat: Array  # or the picture under the answer's mask or objects
    threshold: float | None  # of an anomaly's score
    nearest: list[Thumb]
    trouble: str  # why there are no nearest images

    @property
    def remark(self) -> str:
        path = self.prediction.path
        if self.prediction.known is False:
            return f"{path} is unlike every training image. {self.trouble}"
        if self.prediction.annotation is not None:
            return f"{path}: the answer is drawn on it. {self.trouble}"
        return f"{path}: the evidence for the answer is tinted orange. {self.trouble}"


def is_flagged(prediction: Prediction) -> bool:
    if isinstance(prediction, AnomalyPrediction):
        return prediction.label == "anomaly"
    return bool(prediction.values().get("flagged"))


class AnswerView:
    def __init__(self, review: Review) -> None:
        self._review, self._thumb = review, lru_cache(maxsize=200)(partial(thumb, review))
        with frame.stack() as self.element:
            with frame.figures(
                "3fr 5fr 3fr" if review.dense else 3, tallest=22 if review.dense else 17
            ):
                self._picture = Picture("Your picture", smooth=True)
                self._map = Picture(
                    "The answer" if review.dense else "Where the evidence lies", smooth=True
                )
                with frame.stack():
                    self._verdict = ui.label().props("data-name=Verdict")
                    self._cells = div("cells")
                    add_legend(review)
                    self._chances = Chances(height=min(12, 2 * len(review.run.classes) or 2))
            frame.text("h3", "The nearest training images")
            self._nearest = Gallery("Nearest", _NEIGHBOURS)

    def explain(self, name: str, source: ImageSource, run: Run) -> Explained:
        """`run` may have another threshold. Touches no element, so it can run in a thread."""
        side = _DRAWN_SIDE if self._review.dense else _SIDE
        try:
            explanation = run.model.explain(source)
            picture = pixels.shrink(self._review.picture(source, side), side)
        except UnreadableImage as error:
            raise UnreadableImage(error.reason, name) from error
        prediction = run.prediction(name, explanation.answer)
        if self._review.dense:
            heat = self._review.drawn(picture, prediction.annotation)
        else:
            maps = heat_maps(run.model, run.answering, explanation, picture)
            heat = np.asarray(overlay(picture, np.max(list(maps.values()), axis=0)))
        threshold = run.answering.thresholds_metadata.get("threshold")
        explained = partial(Explained, prediction, picture, heat, threshold)
        try:
            rows = run.nearest(explanation.direction, _NEIGHBOURS)
            return explained([self._thumb(row) for row in rows], "")
        except InputError as error:
            return explained([], str(error))

    def show(self, explained: Explained) -> None:
        prediction, known = explained.prediction, explained.prediction.known is not False
        (_, self._verdict.text), *others = prediction.cells().items()
        is_plain = known and not is_flagged(prediction)
        self._verdict.classes(replace="verdict" if is_plain else "verdict unknown")
        if len(self._verdict.text) > _LONG_ANSWER:
            self._verdict.classes("long")
        values = prediction.values()
        names = (name for name in self._review.run.classes if f"p_{name}" in values)
        chances = {name: values[f"p_{name}"] for name in names}
        self._chances.visible = bool(chances)
        if chances:
            self._chances.set_chances(chances, answered=known)
        with self._cells.clear():
            for name, cell in others:
                if not (chances and name == "probability"):  # the bars show it
                    ui.label(f"{name.capitalize()}: {cell}")
            if explained.threshold is not None:
                ui.label(f"Threshold: {explained.threshold:.2f}. A higher score is flagged.")
        self._picture.show(explained.picture)
        self._map.show(explained.heat)
        self._nearest.show(explained.nearest)
