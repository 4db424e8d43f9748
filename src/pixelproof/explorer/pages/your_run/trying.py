"""The saved model on a new picture: its answer, where it looked, and what it was reminded of."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial

from nicegui import ui

from pixelproof import pixels
from pixelproof.data import ImageSource, as_source
from pixelproof.data.storage.sources import MemorySource
from pixelproof.errors import InputError
from pixelproof.explorer import frame
from pixelproof.explorer.backend.review import Review
from pixelproof.explorer.pages.your_run.camera import Camera
from pixelproof.explorer.pages.your_run.gallery import Gallery, Thumb, thumb
from pixelproof.explorer.widgets import Live, Picture, choice, upload_button
from pixelproof.explorer.widgets.chances import Chances
from pixelproof.explorer.widgets.heat import spotlight
from pixelproof.pixels.arrays import Array
from pixelproof.run.heatmaps import heat_map
from pixelproof.run.model import Explanation
from pixelproof.stats.wording import chance_text

_SIDE, _NEIGHBOURS = 320, 6
_HELD_OUT = "a test image of the run"


@dataclass(frozen=True)
class _Tried:
    picture: Array
    explanation: Explanation
    regions: Array
    nearest: list[Thumb]
    trouble: str = ""  # why there are no nearest images


class TryingTopic:
    def __init__(self, review: Review, *, camera: bool) -> None:
        self._review, self._thumb = review, lru_cache(maxsize=200)(partial(thumb, review))
        self._attempt: Callable[[], _Tried] = partial(self._try_example, _HELD_OUT)
        with frame.section("Try the model", "Drop in a photo, or use the webcam.") as card:
            self._notice = card.notice
            with card.controls:
                self._add_controls()
            with frame.figures(3, tallest=17):
                self._picture = Picture("Your picture", smooth=True)
                self._map = Picture("Where the evidence lies", smooth=True)
                with frame.stack():
                    self._verdict = ui.label().classes("verdict").props("data-name=Verdict")
                    self._chances = Chances(height=min(12, 2 * len(review.run.classes)))
            frame.text("h3", "The nearest training images")
            self._nearest = Gallery("Nearest", _NEIGHBOURS)
            self._live = Live(lambda: self._attempt(), self._draw, notice=card.notice)
        self._camera.switch.value = camera
        _accept_drops(card)

    def _add_controls(self) -> None:
        upload_button(self._try_file, self._use_upload, "Drop or choose a photo")
        menu = choice("Or an example", [_HELD_OUT, *pixels.EXAMPLES])
        menu.on_value_change(lambda: self._use_still(partial(self._try_example, menu.value)))
        self._camera = Camera(self._use_frame)
        self._camera.video.bind_visibility_from(self._camera.switch, "value")
        self._camera.send(True)

    def _use_frame(self, content: bytes) -> None:
        if self._camera.switch.value:  # a frame may have been on its way when it was switched off
            self._attempt = partial(self._try_file, content, "the webcam")
            self._live.refresh()

    def _use_upload(self, tried: _Tried, _name: str) -> None:
        self._use_still(lambda: tried)

    def _use_still(self, attempt: Callable[[], _Tried]) -> None:
        self._camera.switch.value = False
        self._attempt = attempt
        self._live.refresh()

    def _try_file(self, content: bytes, name: str) -> _Tried:
        return self._try(MemorySource(content, name))

    def _try_example(self, name: str) -> _Tried:
        if name != _HELD_OUT:
            return self._try(as_source(pixels.example(name)))
        rows = self._review.run.images
        try:
            row = next((row for row in rows if row.part == "test"), rows[0])
            return self._try(self._review.source(row.path))
        except InputError:  # the run has moved away from its images
            return self._try_example("coffee")

    def _try(self, source: ImageSource) -> _Tried:
        run = self._review.run
        explanation = run.model.explain(source)
        picture = pixels.shrink(self._review.picture(source, _SIDE), _SIDE)
        regions = heat_map(run.model, run.record.task, explanation, picture)
        try:
            nearest = [self._thumb(row) for row in run.nearest(explanation.direction, _NEIGHBOURS)]
        except InputError as error:
            return _Tried(picture, explanation, regions, [], str(error))
        return _Tried(picture, explanation, regions, nearest)

    def _draw(self, tried: _Tried) -> None:
        classes, explanation = self._review.run.classes, tried.explanation
        chances = dict(zip(classes, explanation.answer["probabilities"].tolist(), strict=True))
        label, known = max(chances, key=chances.__getitem__), bool(explanation.answer["known"])
        self._verdict.text = label if known else "unknown"
        self._verdict.classes(replace="verdict" if known else "verdict unknown")
        self._chances.set_chances(chances, answered=known)
        self._picture.show(tried.picture)
        self._map.show(spotlight(tried.picture, tried.regions), f"Heat map: evidence for '{label}'")
        self._nearest.show(tried.nearest)
        self._notice.say(_remark(tried, label, chances[label]))


def _accept_drops(card: frame.Card) -> None:
    """A file that lands anywhere on the card is uploaded, rather than opened by the browser."""
    upload = next(each for each in card.controls.descendants() if isinstance(each, ui.upload))
    whole = next(card.controls.ancestors())
    add = f"(event) => runMethod({upload.id}, 'addFiles', [event.dataTransfer.files])"
    whole.on("dragover.prevent", js_handler="() => {}")
    whole.on("drop.capture.stop.prevent", js_handler=add)


def _remark(tried: _Tried, label: str, chance: float) -> str:
    if not tried.explanation.answer["known"]:
        return (
            f"This is unlike every training image, so the answer is unknown. Forced to choose, it "
            f"would say {label} ({chance_text(chance)}): probabilities only compare the classes. "
            f"{tried.trouble}"
        )
    agreeing = sum(each.row.label == label for each in tried.nearest)
    neighbours = f"Of the {len(tried.nearest)} nearest training images, {agreeing} have that label."
    return f"The model says {label} ({chance_text(chance)}). {tried.trouble or neighbours}"
