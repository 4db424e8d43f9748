"""Pick two points of the checker-shadow scene, guess what differs, and see."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from nicegui import ui

from pixelproof import pixels
from pixelproof.explorer import frame, widgets
from pixelproof.explorer.address import QueryParameter, remember
from pixelproof.pixels.arrays import Array
from pixelproof.pixels.checker import Point
from pixelproof.stats.wording import listed

_CAUSES = {
    "reflectance": "Reflectance: the paint",
    "normal": "Normal: the slope",
    "illumination": "Illumination: the light",
}
_PEEPHOLE = 16  # pixels each way
_KEY_STEP = 4  # pixels


@dataclass(frozen=True)
class Rendering:
    scene: pixels.CheckerShadow
    image: Array  # bytes
    layers: list[Array]  # bytes, in the order of _CAUSES


def show() -> None:
    intro = (
        "Click or use the arrow keys to move A and B. Guess what differs between them, then check."
    )
    with frame.section("The checker-shadow scene", intro) as card:
        CheckerView(card)


class CheckerView:
    def __init__(self, card: frame.Card) -> None:
        self.notice = card.notice
        self.entries = {name: QueryParameter(name) for name in "AB"}
        self.checked = QueryParameter("checked")
        with card.controls:
            with frame.stack():
                self.next = widgets.toggle("Point to move", ["A", "B"])
                self.peep = widgets.switch("Hide the surroundings")
            with frame.stack():
                frame.text("h3", "What differs between A and B?")
                self.guesses = {
                    cause: remember(ui.checkbox(text).props("dense"), cause, bool)
                    for cause, text in _CAUSES.items()
                }
                ui.button("Check my guess", on_click=self.answer).props("unelevated no-caps")
            self.values = widgets.Table("Points", ["", "A", "B"])
        with frame.figures("minmax(0, 7fr) minmax(0, 2fr)", tallest=33):
            self.picture = widgets.Picture("Scene", smooth=True).on_point(self.pick, "click")
            with frame.figures(1, tallest=9.3) as self.answers:
                self.layers = [widgets.Picture(cause.title(), smooth=True) for cause in _CAUSES]
        self.live = widgets.Live(_render, self.draw, notice=card.notice)
        self.picture.on_step(self.step)
        self.live.follow(self.next, self.peep, *self.guesses.values())

    @property
    def is_answered(self) -> bool:
        return bool(self.checked.text)

    def point(self, name: str) -> Point:
        scene, asked = _render().scene, self.entries[name].indices(2)
        if asked and _is_surface(*asked):
            return asked[0], asked[1]
        return scene.a if name == "A" else scene.b

    def pick(self, row: int, column: int) -> None:
        self.move(row, column)
        if _is_surface(row, column):
            self.next.value = "B" if self.next.value == "A" else "A"

    def step(self, down: int, right: int) -> None:
        row, column = self.point(self.next.value)
        self.move(row + _KEY_STEP * down, column + _KEY_STEP * right)

    def move(self, row: int, column: int) -> None:
        if not _is_surface(row, column):
            self.notice.say("That is the backdrop. Pick a point on the board or the cylinder.")
            return
        self.entries[self.next.value].write_indices((row, column))
        self.checked.reset()
        for guess in self.guesses.values():
            guess.value = False
        self.live.refresh()

    def answer(self) -> None:
        self.checked.write("yes")
        self.live.refresh()

    def draw(self, rendering: Rendering) -> None:
        scene, image = rendering.scene, rendering.image
        a, b = self.point("A"), self.point("B")
        self.picture.show(_peepholes(image, a, b) if self.peep.value else image)
        for view, layer in zip(self.layers, rendering.layers, strict=True):
            view.show(layer)
        for view in (self.picture, *self.layers):
            view.mark([widgets.dot(*a, "A"), widgets.dot(*b, "B")])
        self.answers.visible = self.is_answered
        rows = [["Pixel", *(",".join(map(str, image[point])) for point in (a, b))]]
        self.values.show(rows + (_cause_rows(scene, a, b) if self.is_answered else []))
        is_same = bool((image[a] == image[b]).all())
        self.notice.say(self.verdict(scene, a, b) if self.is_answered else self.prompt(is_same))

    def prompt(self, is_same: bool) -> str:
        fact = "exactly the same pixel value" if is_same else "different pixel values"
        return (
            f"A and B have {fact}; hide the surroundings to compare them. Which causes differ? "
            f"Your next click or arrow key moves {self.next.value}."
        )

    def verdict(self, scene: pixels.CheckerShadow, a: Point, b: Point) -> str:
        changes, reason = scene.changes(a, b), scene.why_equal(a, b)
        guessed = [cause for cause, box in self.guesses.items() if box.value]
        verb = "differ" if len(changes) > 1 else "differs"
        fact = f"The {listed(changes)} {verb}" if changes else "Nothing differs"
        equal = f", but the pixels are equal because {reason}" if reason else ""
        return f"{'Right' if guessed == changes else 'Not quite'}. {fact}{equal}."


@cache
def _render() -> Rendering:
    scene = pixels.checker_shadow()
    layers = [
        pixels.from_linear(scene.reflectance),
        pixels.normals_to_rgb(scene.normals),
        pixels.from_linear(np.dstack([0.8 * scene.illumination / scene.illumination.max()] * 3)),
    ]
    on_surface = scene.normals.any(axis=-1, keepdims=True)
    shown = [pixels.to_bytes(np.where(on_surface, layer, 1.0)) for layer in layers]
    return Rendering(scene, pixels.to_bytes(pixels.from_linear(scene.image)), shown)


def _is_surface(row: int, column: int) -> bool:
    normals = _render().scene.normals
    is_inside = 0 <= row < normals.shape[0] and 0 <= column < normals.shape[1]
    return is_inside and bool(normals[row, column].any())


def _peepholes(image: Array, *points: Point) -> Array:
    covered = np.full_like(image, 255)
    for row, column in points:
        rows, columns = (slice(max(at - _PEEPHOLE, 0), at + _PEEPHOLE) for at in (row, column))
        covered[rows, columns] = image[rows, columns]
    return covered


def _cause_rows(scene: pixels.CheckerShadow, *points: Point) -> list[list[str]]:
    def cell(values: Array, decimals: int) -> str:
        distinct = values[:1] if np.ptp(values) == 0 else values  # a grey needs one number
        return " ".join(f"{value:z.{decimals}f}" for value in distinct)

    return [
        ["Reflectance", *(cell(scene.reflectance[point], 2) for point in points)],
        ["Normal", *(cell(scene.normals[point], 1) for point in points)],
        ["Illumination", *(f"{scene.illumination[point]:.2f}" for point in points)],
    ]
