"""Lambert's law on a sphere, and at one point of it."""

import numpy as np

from pixelproof import pixels
from pixelproof.explorer import frame, widgets
from pixelproof.explorer.address import QueryParameter
from pixelproof.lessons.figures.style import SIGNED
from pixelproof.pixels.arrays import Array

SIZE = 257  # odd, so that one pixel faces the viewer exactly
_NORMALS = pixels.sphere_normals(SIZE)
_ON_SPHERE: Array = np.asarray(_NORMALS.any(axis=-1))
_COVERAGE = (SIZE / 4 * _NORMALS[..., 2:] ** 2).clip(0, 1)  # fades over the last pixel of the rim
_BACKDROP = (1 - _COVERAGE) * (0.22, 0.26, 0.31)
_ARROW_LENGTH = 0.3 * SIZE
_ANGLES = range(0, 181, 3)
_COSINES = np.array([pixels.cosine([0, 0, 1], pixels.light_direction(a, 0)) for a in _ANGLES])


def show() -> None:
    intro = "Drag on the sphere to move the light. Drag on the cosines to pick the point."
    with frame.section("pixel = light × albedo × max(n · l, 0)", intro) as card:
        SphereView(card)


class SphereView:
    def __init__(self, card: frame.Card) -> None:
        self.notice = card.notice
        self.entry = QueryParameter("point")
        asked = self.entry.indices(2)
        self.point = (asked[0], asked[1]) if asked and _is_on_sphere(*asked) else (100, 168)
        with card.controls:
            self.azimuth = widgets.slider("Light from the right", -180, 180, -40, unit="°")
            self.elevation = widgets.slider("Light from above", -90, 90, 30, unit="°")
            strength = widgets.slider("Light's strength", 0, 2, 0.8, step=0.05)
            colour = widgets.colour_field("Light's colour", "#ffffff")
            albedo = widgets.slider("Albedo", 0, 1, 0.5, step=0.05)
        with frame.figures(3):
            self.sphere = widgets.Picture("Shaded sphere", smooth=True).on_point(self.aim, "drag")
            self.cosines = widgets.ValueMap("Cosines n · l").on_point(self.pick, "drag")
            self.curve = widgets.Chart(
                "The clamped cosine",
                x="angle between n and l (°)",
                x_axis={"min": 0, "max": 180, "interval": 45},
                y_axis={"min": -1, "max": 1},
                height=19,
            )
        self.sphere.on_step(self.turn)
        self.cosines.on_step(self.step)
        header = ["Normal n", "To the light l", "n · l", "Clamped", "× light × albedo", "As bytes"]
        self.working = widgets.Table("Working", header).classes("centred")
        controls = (self.azimuth, self.elevation, strength, colour, albedo)
        self.live = widgets.Live(_light_up, self.draw, *controls, notice=card.notice)

    def aim(self, row: int, column: int) -> None:
        x, y = 1.05 * (2 * column / (SIZE - 1) - 1), 1.05 * (1 - 2 * row / (SIZE - 1))
        self.azimuth.value, self.elevation.value = map(round, pixels.light_angles(x, y))

    def turn(self, down: int, right: int) -> None:
        self.azimuth.value = min(max((self.azimuth.value or 0) + right, -180), 180)
        self.elevation.value = min(max((self.elevation.value or 0) - down, -90), 90)

    def step(self, down: int, right: int) -> None:
        self.pick(self.point[0] + down, self.point[1] + right)

    def pick(self, row: int, column: int) -> None:
        if _is_on_sphere(row, column):
            self.point = (row, column)
            self.entry.write_indices(self.point)
            self.live.refresh()

    def draw(self, lit: tuple[Array, Array, Array]) -> None:
        direction, cosines, linear = lit
        image = pixels.from_linear(linear)
        self.sphere.show(image * _COVERAGE + _BACKDROP)
        self.cosines.show_values(np.where(_ON_SPHERE, cosines, np.nan), SIGNED, (-1, 1))
        normal, cosine = _NORMALS[self.point], float(cosines[self.point])
        self.sphere.mark(
            [self.arrow(normal, "n", frame.SKY), self.arrow(direction, "l", "#ffd84d")]
        )
        self.cosines.mark([widgets.dot(*self.point)])
        angle, clamped = float(np.degrees(np.arccos(np.clip(cosine, -1, 1)))), pixels.relu(cosine)
        self.curve.show(_curves(angle, float(clamped)))
        cells = [_triple(normal, 2), _triple(direction, 2), f"{cosine:z.4f}", f"{clamped:.4f}"]
        stored = pixels.to_bytes(image[self.point])
        self.working.show([[*cells, _triple(linear[self.point], 3), _triple(stored, 0)]])
        self.notice.say(_remark(angle, cosine, is_clipped=bool(linear.max() > 1)))

    def arrow(self, vector: Array, label: str, colour: str) -> widgets.Mark:
        row, column = self.point
        tip = (row - _ARROW_LENGTH * vector[1], column + _ARROW_LENGTH * vector[0])
        return widgets.arrow(self.point, tip, label, colour)


def _is_on_sphere(row: int, column: int) -> bool:
    return 0 <= row < SIZE and 0 <= column < SIZE and bool(_ON_SPHERE[row, column])


def _light_up(
    azimuth: float, elevation: float, strength: float, colour: str, albedo: float
) -> tuple[Array, Array, Array]:
    direction = pixels.light_direction(azimuth, elevation)
    light = strength * pixels.to_linear(pixels.parse_colour(colour, "Light's colour"))
    linear = pixels.shade(float(albedo), _NORMALS, direction, light)
    return direction, pixels.cosine(_NORMALS, direction), linear


def _curves(angle: float, clamped: float) -> list[widgets.Series]:
    return [
        widgets.line("n · l", _ANGLES, _COSINES, frame.GREY, lineStyle={"type": "dashed"}),
        widgets.line("clamped", _ANGLES, pixels.relu(_COSINES), frame.BLUE, lineStyle={"width": 3}),
        widgets.line(
            "", [angle], [clamped], frame.ORANGE, type="scatter", symbol="circle", symbolSize=14
        ),
    ]


def _triple(values: Array, decimals: int) -> str:
    return ", ".join(f"{value:z.{decimals}f}" for value in values)


def _remark(angle: float, cosine: float, *, is_clipped: bool) -> str:
    remark = f"At the marked point the light is {angle:.0f}° from the normal, so "
    if cosine < 0:
        remark += (
            f"the cosine is {cosine:z.2f}. The surface faces away, and there is no negative "
            "light: the clamp makes it black."
        )
    else:
        remark += (
            f"the surface catches {cosine:z.0%} of what it would face on. "
            "Where the viewer stands does not enter into it."
        )
    return remark + (" The brightest part is above 1, and clips." if is_clipped else "")
