"""A SPEC network at work on one picture: all of its maps, and one unit's arithmetic."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from nicegui import ui

from pixelproof.explorer import frame
from pixelproof.explorer.address import QueryParameter
from pixelproof.explorer.pages.network.sheet import ActivationSheet, Band, Place
from pixelproof.explorer.widgets import Picture, ValueMap, box
from pixelproof.explorer.widgets.chances import Chances
from pixelproof.explorer.widgets.heat import reach, tiled
from pixelproof.lessons.tracing import Trace, as_input
from pixelproof.nets.build import Network
from pixelproof.nets.spec import shape_text
from pixelproof.pixels.arrays import Array
from pixelproof.stats.wording import chance_text, listed


@dataclass(frozen=True)
class Seen:
    trace: Trace
    sheet: ActivationSheet
    chances: dict[str, float]


def see(network: Network, picture: Array, classes: Sequence[str]) -> Seen:
    trace = Trace(network, as_input(picture, network))
    bands = [
        Band(layer.text, shape_text(output.shape), output)
        for (layer, _), output in zip(trace.steps, trace.outputs, strict=True)
    ]
    if len(classes) <= 16:
        last = bands.pop()
        bands.append(Band(last.name, last.detail, last.values, classes))
    return Seen(
        trace, ActivationSheet(bands), dict(zip(classes, trace.probabilities.tolist(), strict=True))
    )


class Inside:
    """Make it in a card's stage; the probabilities go at the end of the card's controls."""

    def __init__(self, card: frame.Card) -> None:
        self._notice = card.notice
        self._seen: Seen | None = None
        self._picked = QueryParameter("unit")  # its layer, then its place
        with card.controls:
            self._chances = Chances(height=12.5)
        with frame.figures("minmax(0, 2.1fr) minmax(0, 1fr)").classes("stacks"):
            self._layers = Picture("Layers").classes("sheet")
            self._layers.on_point(self._pick, "drag").on_step(self._step)
            self._layers.caption.text = "Every layer's output: red is above zero, blue below"
            with frame.stack().classes("unit"):
                self._title = frame.text("h3", "").props("data-name=Unit")
                with frame.figures(2, tallest=12).classes("unfolds"):
                    self._input = Picture("Input and field")
                    names = ("Values read", "Weights", "Products")
                    self._terms = [ValueMap(name, scale=False, decimals=2) for name in names]
                self._formula = ui.label().classes("formula").props("data-name=Arithmetic")
                ui.label("These numbers are rounded.").classes("quiet")

    def show(self, seen: Seen) -> None:
        if self._seen and self._seen.trace.network is not seen.trace.network:
            self._picked.reset()
        self._seen = seen
        self._layers.show(seen.sheet.image)
        pixels = seen.trace.pixels.transpose(1, 2, 0).astype(np.uint8)  # (H, W, C)
        self._input.show(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
        self._chances.set_chances(seen.chances)
        self._show_unit(seen)

    def _pick(self, row: int, column: int) -> None:
        if self._seen and (found := self._seen.sheet.locate(row, column)):
            self._select(self._seen, *found)

    def _step(self, down: int, right: int) -> None:
        if seen := self._seen:
            self._select(seen, *seen.sheet.step(*self._selected(seen), down, right))

    def _select(self, seen: Seen, layer: int, place: Place) -> None:
        self._picked.write_indices((layer, *place))
        self._show_unit(seen)

    def _selected(self, seen: Seen) -> tuple[int, Place]:
        asked = self._picked.indices()
        if asked and seen.sheet.holds(asked[0], asked[1:]):
            return asked[0], asked[1:]
        return seen.trace.strongest_unit()

    def _show_unit(self, seen: Seen) -> None:
        layer, place = self._selected(seen)
        unit, name = seen.trace.unit(layer, place), seen.trace.steps[layer][0].text
        field = unit.field
        height, width = field.bottom - field.top, field.right - field.left
        self._layers.mark([*seen.sheet.labels(), seen.sheet.outline(layer, place)])
        self._input.mark([box(field.top, field.left, height, width)])
        where = "map {}, row {}, column {}" if len(place) == 3 else "unit {}"
        self._title.text = f"{name}: {where.format(*place)}"
        if layer == len(seen.trace.steps) - 1 and (label := list(seen.chances)[place[0]]) != str(
            place[0]
        ):
            self._title.text += f", {label}"
        self._formula.text = unit.formula
        terms = (unit.inputs, unit.weights, unit.products)
        for picture, values in zip(self._terms, terms, strict=True):
            picture.visible = values is not None
            if values is not None:
                _show_numbers(picture, values)
        self._terms[0].caption.text = "Pixels, rescaled" if layer == 0 else "Values read"
        self._notice.say(
            f"{_answer(seen)} The outlined unit of {name} sees {height} × {width} pixels of the "
            "input. Click any other: the deeper it lies, the more it sees."
        )


def _answer(seen: Seen) -> str:
    best, second, *_ = sorted(seen.chances, key=seen.chances.__getitem__, reverse=True)
    if np.ptp(seen.trace.pixels) == 0:
        return f"The input is blank, yet the probabilities must add up to 1: it leans to {best}."
    if len(tied := [k for k, p in seen.chances.items() if np.isclose(p, seen.chances[best])]) > 1:
        return f"{listed(tied)} tie, at {chance_text(seen.chances[best])} each."
    return (
        f"The network answers {best} ({chance_text(seen.chances[best])}), "
        f"ahead of {second} ({chance_text(seen.chances[second])})."
    )


def _show_numbers(picture: ValueMap, values: Array) -> None:
    """`values` is (channels, rows, columns)."""
    if values.shape[:2] == (1, 1):  # a vector reads better as tiles than as one thin line
        values = values.reshape(-1, 1, 1)
    shown = tiled(values)
    picture.show_signed(shown, reach(values))
