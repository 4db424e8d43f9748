"""Tone curves and equalisation: one lookup table, applied to every pixel."""

from dataclasses import dataclass

import numpy as np

from pixelproof import pixels
from pixelproof.errors import InputError
from pixelproof.explorer import frame, widgets
from pixelproof.explorer.pages.filters import parts
from pixelproof.pixels.arrays import Array

_CURVES = {"equalise": "Equalise", "gamma": "Gamma", "log": "Logarithm", "inverse": "Negative"}
_LESSONS = {
    "equalise": "The curve is the histogram's running total: steep where levels are crowded.",
    "gamma": "A gamma below 1 spreads the shadows, and one above 1 the highlights.",
    "log": "The logarithm spreads the shadows and squeezes the rest.",
    "inverse": "The histogram is mirrored.",
}
_MOST_LEVELS = 256
_WHOLE_TABLE, _SAMPLED_ROWS = 16, 8  # levels


@dataclass(frozen=True)
class Toned:
    curve: str
    image: Array
    steps: pixels.Equalisation
    unrounded: Array  # what each level becomes, before it is rounded
    lookup: Array
    is_typed: bool


def show() -> None:
    intro = "Each grey level is looked up in a table. With 16 levels or fewer, all of it is shown."
    with frame.section("Tone curves and equalisation", intro) as card:
        ToneView(card)


class ToneView:
    def __init__(self, card: frame.Card) -> None:
        self.notice = card.notice
        with card.controls:
            self.source = widgets.toggle("Work on", {"picture": "a picture", "typed": "numbers"})
            self.picture = widgets.PictureChoice("rocket")
            self.matrix = widgets.matrix_field("Image", parts.FIRST_MATRIX, rows=5)
            with frame.stack() as self.picture_levels:
                levels = widgets.toggle("Grey levels", [8, 64, 256], 256)
            self.typed_levels = widgets.text_field("Number of levels", "8")
            curve = widgets.choice("Curve", _CURVES)
            gamma = widgets.slider("Gamma", 0.2, 4, 0.5, step=0.05)
        gamma.on_value_change(lambda: curve.set_value("gamma"))
        self.source.on_value_change(self.show_controls)
        self.show_controls()
        with frame.figures(2).classes("stacks"):
            with frame.figures(2, tallest=13):
                self.before = widgets.ValueMap("Before", scale=False)
                self.after = widgets.ValueMap("After", scale=False)
                self.counts_before = parts.Histogram("Histogram before")
                self.counts_after = parts.Histogram("Histogram after")
            with frame.stack():
                self.table = widgets.Table("Lookup")
                self.graph = widgets.Chart(
                    "The curve", x="level in", y="level out", x_axis={"max": "dataMax"}, height=12
                )
        inputs = (self.source, self.picture, levels, self.matrix, self.typed_levels)
        widgets.Live(_compute, self.draw, *inputs, curve, gamma, notice=card.notice)

    def show_controls(self) -> None:
        is_typed = self.source.value == "typed"
        self.matrix.visible = self.typed_levels.visible = is_typed
        self.picture.visible = self.picture_levels.visible = not is_typed

    def draw(self, toned: Toned) -> None:
        count, result = len(toned.lookup), toned.lookup[toned.image]
        self.before.show_values(toned.image, "gray", (0, count - 1))
        self.after.show_values(result, "gray", (0, count - 1))
        self.graph.show([widgets.line("", np.arange(count), toned.lookup, step="middle")])
        self.counts_before.count(toned.image, count)
        self.counts_after.count(result, count)
        columns = _columns(toned)
        self.table.header = list(columns)
        self.table.show(
            [pixels.format_number(column[level], 9) for column in columns.values()]
            for level in _levels_to_list(toned)
        )
        self.notice.say(_remark(toned, result))


def _compute(
    source: str,
    picture: widgets.Source,
    levels: int,
    matrix: str,
    typed_levels: str,
    curve: str,
    gamma: float,
) -> Toned:
    is_typed = source == "typed"
    image, levels = (
        _read(matrix, typed_levels) if is_typed else (parts.grey(picture, levels), levels)
    )
    steps, ramp = pixels.equalisation_steps(image, levels), np.linspace(0, 1, levels)
    shares = {
        "equalise": steps.cumulative / image.size,
        "gamma": pixels.gamma_curve(ramp, gamma),
        "log": pixels.log_curve(ramp, levels),
        "inverse": pixels.inverse(ramp),
    }[curve]
    lookup = steps.lookup if curve == "equalise" else pixels.to_levels(shares, levels)
    return Toned(curve, image, steps, (levels - 1) * shares, lookup, is_typed)


def _read(matrix: str, typed_levels: str) -> tuple[Array, int]:
    image, (levels,) = (
        parts.read_image(matrix),
        pixels.parse_numbers(typed_levels, "Number of levels", 1),
    )
    if not (levels.is_integer() and 2 <= levels <= _MOST_LEVELS):
        raise InputError(
            f"Number of levels is {levels:g}. Type a whole number from 2 to {_MOST_LEVELS}."
        )
    for row, column in np.argwhere(~np.isin(image, np.arange(levels)))[:1]:
        raise InputError(
            f"Image, row {row + 1}: {image[row, column]:g} is not one of the {levels:g} levels. "
            f"Use whole numbers from 0 to {levels - 1:g}, or change the number of levels."
        )
    return image.astype(np.intp), int(levels)


def _columns(toned: Toned) -> dict[str, Array]:
    steps, top = toned.steps, len(toned.lookup) - 1
    counts = {"Level": np.arange(top + 1), "Pixels": steps.histogram}
    if toned.curve != "equalise":
        return counts | {"On the curve": toned.unrounded, "Rounded": toned.lookup}
    return counts | {
        "Running total": steps.cumulative,
        f"CDF: ÷ {toned.image.size:,}": steps.cumulative / toned.image.size,
        f"× {top}": toned.unrounded,
        "Rounded down": toned.lookup,
    }


def _levels_to_list(toned: Toned) -> Array:
    count = len(toned.lookup)
    if count <= _WHOLE_TABLE:
        return np.arange(count)
    if toned.is_typed:
        return np.flatnonzero(toned.steps.histogram)
    return np.linspace(0, count - 1, _SAMPLED_ROWS).round().astype(int)


def _remark(toned: Toned, result: Array) -> str:
    used = np.flatnonzero(toned.steps.histogram)
    before, after = (pixels.format_number(each.mean()) for each in (toned.image, result))
    if (toned.lookup == np.arange(len(toned.lookup))).all():
        return "This curve gives every level back as it is, so nothing changes."
    return (
        f"{_LESSONS[toned.curve]} The mean level goes from {before} to {after}, and the number of "
        f"levels in use from {len(used)} to {len(np.unique(toned.lookup[used]))}: a curve can "
        "merge levels, but never split one."
    )
