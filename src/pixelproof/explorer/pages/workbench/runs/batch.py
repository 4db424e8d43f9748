"""The answers for many images, as a gallery to sort."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from nicegui import ui

from pixelproof.data import ImageSource, natural_key
from pixelproof.explorer import frame
from pixelproof.explorer.backend.previews import preview_urls
from pixelproof.explorer.backend.review import Review
from pixelproof.explorer.pages.workbench.parts import div, image, on_click
from pixelproof.explorer.pages.workbench.runs.answer import is_flagged
from pixelproof.explorer.widgets import Live, choice, switch
from pixelproof.tasks.result import Prediction

_PAGE, _SIDE = 18, 200


@dataclass(frozen=True)
class Answered:
    prediction: Prediction
    source: ImageSource


class BatchView:
    def __init__(
        self, review: Review, on_pick: Callable[[Answered], object], notice: frame.Notice
    ) -> None:
        self._review, self._on_pick = review, on_pick
        self.answers: Sequence[Answered] = ()
        with frame.stack() as self.element:
            with div("row-of-buttons"):
                self._order = choice("Sort by", review.run.prediction_columns()).classes("order")
                self._reverse = switch("Highest first")
                self._pages = ui.pagination(1, 1, direction_links=True).props("max-pages=5")
            self._cards = div("answers", "Answers")
            controls = (self._order, self._reverse, self._pages)
            self._live = Live(self._page, self._draw, *controls, notice=notice)

    def show(self, answers: Sequence[Answered]) -> None:
        self.answers = answers
        self._pages.max = math.ceil(len(answers) / _PAGE)
        self._pages.value = min(self._pages.value or 1, self._pages.max)
        self._pages.visible = len(answers) > _PAGE
        self._live.refresh()

    def rewind(self) -> None:
        self._pages.value = 1

    @property
    def predictions(self) -> list[Prediction]:
        """In the order on the page."""
        answers = self._sorted(self._order.value, bool(self._reverse.value))
        return [each.prediction for each in answers]

    def _sorted(self, column: str, reverse: bool) -> list[Answered]:
        """Images that have no such value, because they are unreadable, come last."""
        pairs = [(each.prediction.values().get(column), each) for each in self.answers]
        valued = [pair for pair in pairs if pair[0] is not None]
        valued.sort(key=lambda pair: _sort_key(pair[0]), reverse=reverse)
        return [*(each for _, each in valued), *(each for value, each in pairs if value is None)]

    def _page(self, column: str, reverse: bool, page: int) -> list[tuple[Answered, str]]:
        shown = self._sorted(column, reverse)[(page - 1) * _PAGE : page * _PAGE]
        sources, review = [each.source for each in shown], self._review
        drawings = [partial(review.drawn, annotation=e.prediction.annotation) for e in shown]
        pictures = preview_urls(sources, review.run.model.decoding, _SIDE, drawings)
        return list(zip(shown, pictures, strict=True))

    def _draw(self, shown: list[tuple[Answered, str]]) -> None:
        with self._cards.clear():
            for each, picture in shown:
                prediction = each.prediction
                answer, details = _words(prediction)
                card = ui.element("button")
                card.classes("answer flagged" if is_flagged(prediction) else "answer")
                with on_click(card, partial(self._on_pick, each)):
                    card.props["title"] = prediction.path
                    image(picture, "")
                    doubtful = prediction.error or prediction.known is False
                    frame.text("strong", answer).classes("unknown" if doubtful else "")
                    frame.text("span", details)
                    frame.text("span", prediction.path.rpartition("/")[2]).classes("quiet")


def _words(prediction: Prediction) -> tuple[str, str]:
    """The answer itself, and the rest of its cells."""
    if prediction.error:
        return "unreadable", prediction.error
    (_, answer), *others = prediction.cells().items()
    return answer, ", ".join(f"{name} {cell}" for name, cell in others)


def _sort_key(value: Any) -> Any:
    return natural_key(value) if isinstance(value, str) else value
