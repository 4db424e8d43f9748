"""Tone curves and equalisation: one lookup table, applied to every pixel."""

from dataclasses import dataclass

import numpy as np

from pixelproof import pixels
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
_TABLE_ROWS = 8


@dataclass(frozen=True)
class Toned:
    curve: str
    image: Array
    steps: pixels.Equalisation
    lookup: Array


def show() -> None:
    intro = "Each grey level is looked up in a table. Choose 8 levels to see the whole of it."
    with frame.section("Tone curves and equalisation", intro) as card:
        with card.controls:
            picture = widgets.PictureChoice("rocket")
            curve = widgets.choice("Curve", _CURVES)
            gamma = widgets.slider("Gamma", 0.2, 4, 0.5, step=0.05)
            levels = widgets.toggle("Grey levels", [8, 64, 256], 256)
        gamma.on_value_change(lambda: curve.set_value("gamma"))
        with frame.figures(3, tallest=15.5):
            before = widgets.Picture("Before")
            graph = widgets.Chart(
                "The curve", x="level in", y="level out", x_axis={"max": "dataMax"}, height=15.5
            )
            after = widgets.Picture("After")
            counts_before = parts.Histogram("Histogram before")
            table = widgets.Table("Lookup", ["Level", "Pixels", "Running total", "Becomes"])
            counts_after = parts.Histogram("Histogram after")

    def draw(toned: Toned) -> None:
        count, result = len(toned.lookup), toned.lookup[toned.image]
        before.show(toned.image / (count - 1))
        after.show(result / (count - 1))
        graph.show([widgets.line("", np.arange(count), toned.lookup, step="middle")])
        counts_before.count(toned.image, count)
        counts_after.count(result, count)
        table.show(
            [
                level,
                toned.steps.histogram[level],
                toned.steps.cumulative[level],
                toned.lookup[level],
            ]
            for level in np.linspace(0, count - 1, _TABLE_ROWS).round().astype(int)
        )
        card.notice.say(_remark(toned, result))

    widgets.Live(_look_up, draw, picture, curve, gamma, levels, notice=card.notice)


def _look_up(picture: widgets.Source, curve: str, gamma: float, levels: int) -> Toned:
    image, ramp = parts.grey(picture, levels), np.linspace(0, 1, levels)
    steps = pixels.equalisation_steps(image, levels)
    curves = {
        "gamma": pixels.gamma_curve(ramp, gamma),
        "log": pixels.log_curve(ramp, levels),
        "inverse": pixels.inverse(ramp),
    }
    lookup = steps.lookup if curve == "equalise" else pixels.to_levels(curves[curve], levels)
    return Toned(curve, image, steps, lookup)


def _remark(toned: Toned, result: Array) -> str:
    used = np.flatnonzero(toned.steps.histogram)
    return (
        f"{_LESSONS[toned.curve]} The mean level goes from {toned.image.mean():.1f} to "
        f"{result.mean():.1f}, and {len(used)} levels in use become "
        f"{len(np.unique(toned.lookup[used]))}: a curve can merge levels, but never split one."
    )
