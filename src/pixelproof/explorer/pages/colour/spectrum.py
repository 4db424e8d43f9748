"""A light, its three overlaps, its colour and its metamer."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from matplotlib.colors import to_hex

from pixelproof import pixels
from pixelproof.explorer import frame, widgets
from pixelproof.explorer.address import QueryParameter
from pixelproof.pixels.arrays import Array
from pixelproof.stats.wording import listed

SHORTEST, LONGEST = 380, 730
_SEEN = slice(SHORTEST - pixels.WAVELENGTHS[0], LONGEST - pixels.WAVELENGTHS[0] + 1, 2)
_NM = pixels.WAVELENGTHS[_SEEN]
_NM_AXIS = {
    "min": SHORTEST,
    "max": LONGEST,
    "axisLabel": {"showMinLabel": False, "showMaxLabel": False},
}
_LIGHTS = {"bell": "One bell", "D65": "Daylight", "A": "Tungsten bulb", "FL11": "Fluorescent tube"}
_CURVES = {"X": frame.RED, "Y": frame.GREEN, "Z": frame.BLUE}
_DRAG_STEP, _KEY_STEP = 5, 10  # nanometres
_BLACK = 0.06  # of sRGB's range


@dataclass(frozen=True)
class SeenLight:
    light: Array
    overlaps: Array
    match: pixels.Metamer
    colours: Array  # (1, 2, 3): the light's, then the three lines'


def show() -> None:
    intro = (
        "Drag on the spectrum, or use the arrow keys on it. The eye keeps only three sums of it."
    )
    with frame.section("From a spectrum to a colour", intro) as card:
        SpectrumView(card)


class SpectrumView:
    def __init__(self, card: frame.Card) -> None:
        self.notice = card.notice
        self.start, self.edits = QueryParameter("light", "bell"), QueryParameter("edits")
        self.strokes = _read_strokes(self.edits.text)
        self.key_wavelength: int | None = None  # where the arrow keys act, once they are used
        self.seen: SeenLight | None = None
        with card.controls:
            self.menu = widgets.Presets("Start from", _LIGHTS, self.start_from)
            peak = widgets.slider("Peak", 400, 700, 550, unit=" nm")
            width = widgets.slider("Width", 5, 150, 60, unit=" nm")
            self.sums = widgets.Table("Sums", ["Area under", "Light", "Three lines"])
        with frame.figures(2, tallest=14.5):
            axes: dict[str, Any] = {"x": "wavelength (nm)", "x_axis": _NM_AXIS}
            self.light = widgets.Chart(
                "1. The light", y="power", y_axis={"min": 0, "max": 1}, **axes
            )
            self.overlaps = widgets.Chart("2. Times the eye's three curves (thin)", **axes)
            self.lines = widgets.Chart(
                "3. Three lines with the same sums", y="power", height=15, **axes
            )
            self.colours = widgets.Picture("4. How they look")
        self.light.on_drag(self.pull).on_step(self.step)
        self.live = widgets.Live(self.see, self.draw, peak, width, notice=card.notice)
        self.sliders = (peak, width)
        for control in self.sliders:
            control.on_value_change(self.move_bell)
        self.set_strokes(self.strokes)

    @property
    def kind(self) -> str:
        return self.start.text if self.start.text in _LIGHTS else "bell"

    def start_from(self, kind: str) -> None:
        self.start.write(kind)
        self.set_strokes({})

    def move_bell(self) -> None:
        self.start.write("bell")
        self.set_strokes(self.strokes)

    def pull(self, wavelength: float, power: float) -> None:
        at = _DRAG_STEP * round(min(max(wavelength, SHORTEST), LONGEST) / _DRAG_STEP)
        earlier = {nm: percent for nm, percent in self.strokes.items() if nm != at}
        self.set_strokes(earlier | {at: round(100 * min(max(power, 0), 1))})

    def step(self, down: int, right: int) -> None:
        """Left and right choose a wavelength; up and down change its power by a tenth."""
        at = (self.key_wavelength or 550) + _KEY_STEP * right
        self.key_wavelength = at = min(max(at, SHORTEST), LONGEST)
        if down and self.seen:
            is_latest = list(self.strokes)[-1:] == [at]  # it may not have been drawn yet
            power = self.strokes[at] / 100 if is_latest else _power_at(self.seen.light, at)
            self.pull(at, power - down / 10)
        else:
            self.live.refresh()

    def set_strokes(self, strokes: dict[int, int]) -> None:
        self.strokes = strokes
        self.edits.write("_".join(f"{nm}-{percent}" for nm, percent in strokes.items()))
        self.menu.show(None if strokes else self.kind)
        for control in self.sliders:  # a bell would replace the light that was drawn on
            control.enabled = self.kind == "bell" or not strokes
        self.live.refresh()

    def see(self, peak: float, width: float) -> SeenLight:
        start = pixels.bell(peak, width) if self.kind == "bell" else pixels.illuminant(self.kind)
        light = start = start / start.max()
        for wavelength, percent in self.strokes.items():
            light = pixels.pull_spectrum(light, wavelength, percent / 100)
        match = pixels.match_light(light)
        # The exposure is the starting light's, so that less light looks darker.
        colours = np.array([[pixels.light_to_rgb(one, start) for one in (light, match.spectrum)]])
        return SeenLight(light, pixels.overlaps(light), match, colours)

    def draw(self, seen: SeenLight) -> None:
        fill = {"color": _rainbow(), "opacity": 0.85}
        self.seen = seen
        series = [widgets.line("", _NM, seen.light[_SEEN], "#1b2430", areaStyle=fill)]
        caption = "1. The light"
        if at := self.key_wavelength:
            series.append(
                widgets.line("", [at, at], [0, 1], "#1b2430", lineStyle={"type": "dashed"})
            )
            caption += f": {_power_at(seen.light, at):.2f} at {at} nm"
        self.light.show(series, caption)
        self.overlaps.show(_overlap_series(seen.overlaps))
        self.lines.show(_line_series(seen.match))
        self.colours.show(seen.colours)
        self.colours.mark(_patch_names(seen.colours[0]))
        matched = pixels.spectrum_to_xyz(seen.match.spectrum)
        self.sums.show(
            [name, f"{wanted:.3f}", f"{got:.3f}"]
            for name, wanted, got in zip(_CURVES, seen.match.xyz, matched, strict=True)
        )
        self.notice.say(_remark(seen))


def _read_strokes(text: str) -> dict[int, int]:
    """The percent of full power that each wavelength was dragged to, oldest first."""
    pairs = (map(int, pair) for pair in re.findall(r"([0-9]{3})-([0-9]{1,3})", text))
    return {nm: min(percent, 100) for nm, percent in pairs if SHORTEST <= nm <= LONGEST}


def _power_at(light: Array, wavelength: int) -> float:
    return float(light[wavelength - pixels.WAVELENGTHS[0]])


def _patch_names(colours: Array) -> list[widgets.Mark]:
    inks = ["white" if grey < 0.5 else "black" for grey in pixels.luma(colours)]
    names = ("the light", "three lines")
    return [widgets.words(0, side, names[side], inks[side], 0.1) for side in (0, 1)]


def _overlap_series(overlaps: Array) -> list[widgets.Series]:
    series = []
    for (name, colour), curve, overlap in zip(
        _CURVES.items(), pixels.observer()[_SEEN].T, overlaps[_SEEN].T, strict=True
    ):
        series += [
            widgets.line("", _NM[::3], curve[::3], colour, lineStyle={"width": 1, "opacity": 0.5}),
            widgets.line(name, _NM, overlap, colour, areaStyle={"opacity": 0.3}),
        ]
    return series


def _line_series(match: pixels.Metamer) -> list[widgets.Series]:
    colours = (frame.BLUE, frame.GREEN, frame.RED)
    return [
        widgets.line(f"{nm} nm", [nm, nm], [0, weight], colour, lineStyle={"width": 7})
        for nm, weight, colour in zip(match.primaries, match.weights, colours, strict=True)
    ]


@cache
def _rainbow() -> dict[str, object]:
    stops = [
        {"offset": (nm - SHORTEST) / (LONGEST - SHORTEST), "color": _hue_of(nm)}
        for nm in range(SHORTEST, LONGEST + 1, 10)
    ]
    return {"type": "linear", "x": 0, "y": 0, "x2": 1, "y2": 0, "colorStops": stops}


def _hue_of(wavelength: int) -> str:
    linear = pixels.convert(pixels.spectrum_to_xyz(pixels.bell(wavelength, 15)), "xyz", "linear")
    return to_hex(tuple(pixels.from_linear(0.85 * linear / linear.max())))


def _remark(seen: SeenLight) -> str:
    match = seen.match
    if seen.colours.max() < _BLACK:
        return "Almost no visible light is left, so the three sums are near zero: it looks black."
    powers = listed([f"{weight:z.3f}" for weight in match.weights])
    if match.negative:
        lines = listed([f"{nm} nm" for nm in match.negative])
        remark = (
            f"The gamut ends here: a match needs powers {powers}, and no lamp gives less than "
            f"nothing at {lines}. With that off, the sums differ."
        )
    else:
        remark = (
            f"Three single wavelengths, at powers {powers}, give the same three sums as the whole "
            "spectrum. The two lights are metamers: they look the same."
        )
    if not pixels.screen_can_show(seen.light):
        remark += " The light is purer than a screen can show, so its patch is only the nearest."
    return remark
