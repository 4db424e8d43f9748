"""A kernel sliding over a picture or a typed matrix, and the products behind one output."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from nicegui import ui
from nicegui.elements.mixins.value_element import ValueElement

from pixelproof import pixels
from pixelproof.explorer import frame, widgets
from pixelproof.explorer.pages.filters import parts
from pixelproof.pixels.arrays import Array
from pixelproof.pixels.window import pad

_BORDERS = {
    "zero": "zero: 0 0 | a b c",
    "nearest": "nearest: a a | a b c",
    "reflect": "reflect: b a | a b c",
    "mirror": "mirror: c b | a b c",
    "wrap": "wrap: y z | a b c",
    "valid": "valid: no padding",
}


@dataclass(frozen=True)
class Filtering:
    image: Array
    kernel: Array
    flip: bool
    stride: int
    padding: int
    border: str
    padded: Array
    output: Array

    def products_at(self, row: int, column: int) -> pixels.Products:
        place = {"stride": self.stride, "padding": self.padding}
        return pixels.products_at(
            self.image, self.kernel, row, column, self.border, flip=self.flip, **place
        )


def on_picture() -> None:
    intro = "Pick or type a kernel. Point at the output for a pixel's products; click to hold it."
    with frame.section("Slide, multiply, add", intro) as card:
        with card.controls:
            picture = widgets.PictureChoice("camera", longest=192)
        KernelView(card, picture, parts.grey, white=255)


def on_numbers() -> None:
    intro = "The same on a few numbers of your own. Point at the output; click to hold a pixel."
    with frame.section("Small enough to check by hand", intro) as card:
        with card.controls:
            field = widgets.matrix_field("Image", parts.FIRST_MATRIX)
        KernelView(card, field, parts.read_image)


class KernelView:
    def __init__(
        self,
        card: frame.Card,
        source: ValueElement[Any],
        read: Callable[[Any], Array],
        white: float | None = None,
    ) -> None:
        self.notice, self.read, self.white = card.notice, read, white
        self.filtering: Filtering | None = None
        with card.controls:
            kernel = parts.kernel_field()
            with frame.stack():
                flip = widgets.switch("Flip the kernel (convolve)", True)
                stride = widgets.slider("Stride S", 1, 4, 1)
                padding = widgets.slider("Padding P", 0, 8 if white else 3, 1)
                border = widgets.choice("Border", _BORDERS)
        padding.enabled = border.value != "valid"
        border.on_value_change(lambda: padding.set_enabled(border.value != "valid"))
        with frame.figures("repeat(2, minmax(0, 25rem))", tallest=19):
            self.input, self.output = widgets.ValueMap("Input"), widgets.ValueMap("Output")
        with frame.figures(3, tallest=9).classes("wraps"):
            names = ("Pixels", "Weights", "Products")
            self.steps = [widgets.ValueMap(name, scale=False) for name in names]
        self.formula = ui.label().classes("formula")
        self.cursor = widgets.Cursor(self.output, on_move=self.explain, start=(0.4, 0.55))
        controls = (source, kernel, flip, stride, padding, border)
        widgets.Live(self.apply, self.draw, *controls, notice=card.notice)

    def apply(
        self, source: object, text: str, flip: bool, stride: int, padding: int, border: str
    ) -> Filtering:
        image, kernel = self.read(source), parts.read_kernel(text)
        padding = 0 if border == "valid" else padding
        slide = pixels.convolve if flip else pixels.correlate
        output = slide(image, kernel, border, stride=stride, padding=padding)
        padded = pad(image, pixels.margins(kernel.shape, border, padding), border)
        return Filtering(image, kernel, flip, stride, padding, border, padded, output)

    def draw(self, done: Filtering) -> None:
        self.cursor.fit(done.output.shape)
        self.filtering = done
        self.greys = (min(0, done.image.min()), self.white or done.image.max())
        caption = f"Input, {parts.size(done.image)}" + (", padded" if done.padding else "")
        self.input.show_values(done.padded, "gray", self.greys, caption)
        colours, limits = parts.scale_for(done.output, done.kernel, self.greys[1])
        self.output.show_values(done.output, colours, limits, f"Output, {parts.size(done.output)}")
        self.formula.text = _formula(done)
        self.explain()

    def explain(self) -> None:
        if (done := self.filtering) is None:
            return
        row, column = self.cursor.place
        products = done.products_at(row, column)
        total = pixels.format_number(float(products.total), 10)
        patch, weights, terms = self.steps
        patch.show_values(products.patch, "gray", self.greys)
        weights.show_signed(products.weights, caption="× weights")
        terms.show_signed(products.terms, caption=f"= products, sum {total}")
        self.input.mark([widgets.box(row * done.stride, column * done.stride, *done.kernel.shape)])
        self.output.mark([widgets.box(row, column, 1, 1)])
        self.notice.say(
            f"The output at row {row}, column {column} is {total}: the sum of the "
            f"{done.kernel.size} boxed pixels, each times its weight.{self.cursor.remark} "
            f"{_remark(done)}"
        )


def _formula(done: Filtering) -> str:
    axes = zip(
        ("rows   ", "columns"), done.image.shape, done.kernel.shape, done.output.shape, strict=True
    )
    return "\n".join(
        f"{name} = floor((W + 2P − K) / S) + 1 = "
        f"floor(({size} + 2·{done.padding} − {side}) / {done.stride}) + 1 = {result}"
        for name, size, side, result in axes
    )


def _remark(done: Filtering) -> str:
    total = pixels.format_number(float(done.kernel.sum()))
    effect = "only changes show" if total == "0" else f"flat areas are multiplied by {total}"
    way = (
        "Convolution flips the kernel first."
        if done.flip
        else "With no flip, this is correlation, which is what a network's layers do."
    )
    return f"The weights sum to {total}, so {effect}. {way}"
