"""The answers for many images, as a gallery to sort and a CSV to download."""

import io
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from nicegui import ui

from pixelproof.data import ImageSource, natural_key
from pixelproof.explorer import frame
from pixelproof.explorer.backend.previews import preview_urls
from pixelproof.explorer.pages.workbench.parts import button, div, image
from pixelproof.explorer.widgets import Live, choice, switch
from pixelproof.run.predictions import write_predictions
from pixelproof.run.saved import Run
from pixelproof.tasks.result import Prediction

_PAGE, _SIDE = 18, 200


@dataclass(frozen=True)
class Answered:
    prediction: Prediction
    source: ImageSource


class BatchView:
    def __init__(
        self, run: Run, on_pick: Callable[[Answered], object], notice: frame.Notice
    ) -> None:
        self._run, self._on_pick = run, on_pick
        self.answers: Sequence[Answered] = ()
        with frame.stack() as self.element:
            with div("row-of-buttons"):
                self._order = choice("Sort by", run.prediction_columns()).classes("order")
                self._reverse = switch("Highest first")
                self._pages = ui.pagination(1, 1, direction_links=True).props("max-pages=5")
                button("Download the CSV", self._download, "download", look="unelevated")
            self._cards = div("answers", "Answers")
            controls = (self._order, self._reverse, self._pages)
            self._live = Live(self._page, self._draw, *controls, notice=notice)

    def show(self, answers: Sequence[Answered]) -> None:
        self.answers = answers
        self._pages.max, self._pages.value = math.ceil(len(answers) / _PAGE), 1
        self._pages.visible = len(answers) > _PAGE
        self._live.refresh()

    def _sorted(self, column: str, reverse: bool) -> list[Answered]:
        """Images that have no such value, because they are unreadable, come last."""
        pairs = [(each.prediction.values().get(column), each) for each in self.answers]
        valued = [pair for pair in pairs if pair[0] is not None]
        valued.sort(key=lambda pair: _sort_key(pair[0]), reverse=reverse)
        return [*(each for _, each in valued), *(each for value, each in pairs if value is None)]

    def _page(self, column: str, reverse: bool, page: int) -> list[tuple[Answered, str]]:
        shown = self._sorted(column, reverse)[(page - 1) * _PAGE : page * _PAGE]
        pictures = preview_urls([each.source for each in shown], self._run.model.decoding, _SIDE)
        return list(zip(shown, pictures, strict=True))

    def _draw(self, shown: list[tuple[Answered, str]]) -> None:
        with self._cards.clear():
            for each, picture in shown:
                prediction = each.prediction
                answer, details = _words(prediction)
                card = ui.element("button").classes("answer")
                with card.on("click", partial(self._on_pick, each), []):
                    card.props["title"] = prediction.path
                    image(picture, "")
                    doubtful = prediction.error or prediction.known is False
                    frame.text("strong", answer).classes("unknown" if doubtful else "")
                    frame.text("span", details)
                    frame.text("span", prediction.path.rpartition("/")[2]).classes("quiet")

    def _download(self) -> None:
        answers = self._sorted(self._order.value, bool(self._reverse.value))
        predictions = [each.prediction for each in answers]
        more, errors = self._run.record.result.probability_columns, [p.error for p in predictions]
        columns = self._run.prediction_columns(more=more, errors=any(errors))
        write_predictions(stream := io.StringIO(), predictions, columns)
        name = f"{self._run.folder.name}-predictions.csv"
        ui.download.content(stream.getvalue().encode(), name, "text/csv")


def _words(prediction: Prediction) -> tuple[str, str]:
    """The answer itself, and the rest of its cells."""
    if prediction.error:
        return "unreadable", prediction.error
    (_, answer), *others = prediction.cells().items()
    return answer, ", ".join(f"{name} {cell}" for name, cell in others)


def _sort_key(value: Any) -> Any:
    return natural_key(value) if isinstance(value, str) else value
