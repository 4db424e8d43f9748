"""Two pairs of colours: how far apart they are in RGB, and how far apart they look."""

from dataclasses import dataclass

import numpy as np

from pixelproof import pixels
from pixelproof.explorer import frame, widgets
from pixelproof.pixels.arrays import Array

_PAIRS = ("A", "B")
_FIELDS = {
    "Pair A, left": "#00ffff",
    "Pair A, right": "#3cffff",
    "Pair B, left": "#001e69",
    "Pair B, right": "#004e45",
}


@dataclass(frozen=True)
class Pair:
    colours: Array  # (2, 3) bytes
    rgb_distance: float
    delta_e_76: float
    delta_e_2000: float


def show() -> None:
    intro = "Pick colours, or type them as #c87828 or 200,120,40."
    with frame.section("Equal steps in RGB do not look equal", intro) as card:
        with card.controls:
            fields = [widgets.colour_field(name, colour) for name, colour in _FIELDS.items()]
        with frame.figures(2):
            patches = [widgets.Picture(f"Pair {name}") for name in _PAIRS]
            tables = [widgets.Table(f"Distances {name}") for name in _PAIRS]

    def draw(pairs: list[Pair]) -> None:
        for pair, patch, table in zip(pairs, patches, tables, strict=True):
            patch.show(pair.colours[np.newaxis])
            table.show(_rows(pair), bold_row=3)
        card.notice.say(
            " ".join(_remark(name, pair) for name, pair in zip(_PAIRS, pairs, strict=True))
            + " A ΔE of about 1 is just noticeable."
        )

    widgets.Live(_measure_pairs, draw, *fields, notice=card.notice)


def _measure_pairs(*texts: str) -> list[Pair]:
    colours = np.array(list(map(pixels.parse_colour, texts, _FIELDS)))
    return [_measure(pair) for pair in colours.reshape(-1, 2, 3)]


def _measure(colours: Array) -> Pair:
    left, right = pixels.convert(colours, "rgb", "lab")
    older, newer = (float(pixels.delta_e(left, right, method)) for method in ("76", "2000"))
    return Pair(colours, float(pixels.rgb_distance(*colours)), older, newer)


def _rows(pair: Pair) -> list[list[str]]:
    return [
        ["RGB", " and ".join(",".join(map(str, colour)) for colour in pair.colours)],
        ["Distance in RGB", f"{pair.rgb_distance:.1f}"],
        ["Distance in Lab (ΔE76)", f"{pair.delta_e_76:.2f}"],
        ["Corrected for the eye (ΔE2000)", f"{pair.delta_e_2000:.2f}"],
    ]


def _remark(name: str, pair: Pair) -> str:
    seen = pair.delta_e_2000
    looks = "the same" if seen < 1 else "alike" if seen < 5 else "different"
    return (
        f"Pair {name} is {pair.rgb_distance:.0f} apart in RGB and looks {looks}: "
        f"its ΔE2000 is {seen:.2f}."
    )
