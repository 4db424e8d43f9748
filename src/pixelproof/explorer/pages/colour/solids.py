"""The same colours as a cube, a cylinder and the Lab solid, and a slice through Lab."""

from functools import cache
from typing import Any

import numpy as np
from matplotlib.colors import to_hex
from nicegui import ui

from pixelproof import pixels
from pixelproof.explorer import frame, widgets
from pixelproof.stats.wording import percent

_STEPS = 19
_FIRST_CUT = 75
_OFF_SCREEN, _IMPOSSIBLE = (0.224, 0.259, 0.306), (0.0, 0.0, 0.0)
# For each space: its title, middle and reach, and its axes as (name, from, to).
_VIEWS: dict[str, tuple[str, list[float], list[float], list[Any]]] = {
    "rgb": (
        "RGB cube",
        [0.5, 0.5, 0.5],
        [0.92, 0.92, 0.92],
        [(name, [0, 0, 0], (1.15 * np.eye(3)[axis]).tolist()) for axis, name in enumerate("RGB")],
    ),
    "hsv": (
        "HSV cylinder",
        [0, 0, 0.5],
        [1.5, 1.5, 0.9],
        [("V", [0, 0, 0], [0, 0, 1.3]), ("S", [0, 0, 1], [1.25, 0, 1])],
    ),
    "lab": (
        "Lab solid",
        [0, 0, 50],
        [140, 140, 80],
        [
            ("L*", [0, 0, 0], [0, 0, 120]),
            ("a*", [0, 0, 0], [110, 0, 0]),
            ("b*", [0, 0, 0], [0, 110, 0]),
        ],
    ),
}


class Solid(ui.element, component="solid.js"):
    """Turned in the browser alone; every solid on the page turns with it."""


def show() -> None:
    intro = "Drag any solid, or use the arrow keys, to turn all three."
    with frame.section("The same colours in three shapes", intro) as card:
        with frame.figures(4):
            solids = [_solid(space) for space in _VIEWS]
            plane = widgets.Picture("Slice of Lab")
            plane.add_legend([("outside sRGB", to_hex(_OFF_SCREEN)), ("no such light", "black")])
        with frame.figures(4):
            ui.label("Colours lighter than the cut fade to specks.").classes("quiet col-span-3")
            cut = widgets.slider("Cut at L*", 1, 100, _FIRST_CUT)

    def draw(sliced: pixels.LabSlice) -> None:
        outside = np.where(sliced.impossible[..., np.newaxis], _IMPOSSIBLE, _OFF_SCREEN)
        picture = np.where(sliced.shown[..., np.newaxis], sliced.rgb, outside)[::-1]
        plane.show(picture, f"Lab at L* = {sliced.lightness:g}")
        middle, end = len(sliced.axis) // 2, len(sliced.axis) * 0.86
        plane.mark(
            [
                widgets.arrow((middle, middle), (middle, end), "a*", "white"),
                widgets.arrow((middle, middle), (2 * middle - end, middle), "b*", "white"),
            ]
        )
        for solid in solids:
            solid.run_method("cutAt", sliced.lightness)
        card.notice.say(_remark(sliced))

    widgets.Live(pixels.lab_slice, draw, cut, notice=card.notice)


def _solid(space: str) -> Solid:
    with widgets.Figure(_VIEWS[space][0]):
        solid = Solid()
    solid.props.update(_shape(space), cut=_FIRST_CUT)
    return solid


@cache
def _shape(space: str) -> dict[str, Any]:
    """Everything scaled to lie within the unit ball."""
    title, middle, reach, axes = _VIEWS[space]
    positions, rgb = pixels.colour_solid(space, _STEPS)

    def fitted(points: Any) -> Any:
        return ((np.array(points) - middle) / reach).round(3).tolist()

    return {
        "name": title,
        "points": fitted(positions),
        "colours": [to_hex(colour) for colour in rgb],
        "lightnesses": pixels.convert(rgb, "rgb", "lab")[:, 0].round(1).tolist(),
        "axes": [[name, *fitted(ends)] for name, *ends in axes],
    }


def _remark(sliced: pixels.LabSlice) -> str:
    return (
        "Equal lightness is a level cut only in Lab: in the cube and the cylinder it slopes, "
        f"because yellow is light and blue is dark. At L* = {sliced.lightness:g} a screen shows "
        f"{percent(float(sliced.shown.mean()))} of the slice (a* and b* to ±128); grey is "
        "beyond the screen, and no light at all has the values in black."
    )
