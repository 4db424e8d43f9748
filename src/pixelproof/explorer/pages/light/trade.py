"""Three different worlds with one image."""

from functools import cache

import numpy as np

from pixelproof import pixels
from pixelproof.explorer import frame, widgets
from pixelproof.pixels.arrays import Array

_GLOW = pixels.sphere_normals(96)[..., 2:] ** 12  # a lamp, since a white patch looks empty


def show() -> None:
    intro = "Move the orange from the paint into the lamp, and watch the middle image."
    with frame.section("A product does not give its factors away", intro) as card:
        with card.controls:
            share = widgets.slider("Colour moved into the light", 0, 100, 70, unit="%")
            factors = widgets.Table("Factors", ["Middle world", "R", "G", "B"])
        with frame.figures(3).style("column-gap: 1.8rem"):
            worlds = [World(name) for name in ("Painted ball", "Your trade", "Flat painting")]

    def draw(rendered: list[tuple[pixels.Scene, Array]]) -> None:
        for world, (scene, image) in zip(worlds, rendered, strict=True):
            world.show(scene, image)
        (_, first), (traded, second), _ = rendered
        rows = {"Light": traded.light, "Albedo": traded.albedo}
        rows["Product"] = traded.light * traded.albedo
        factors.show(
            ([name, *(f"{value:.3f}" for value in rgb)] for name, rgb in rows.items()), bold_row=2
        )
        card.notice.say(
            f"With {share.value:g}% of the colour in the light, the image differs from the first "
            f"by {pixels.measure_change(first, second).largest_error} of 255. Even the shape can "
            "be traded for paint. To tell these worlds apart, eyes and networks must assume "
            "something, such as that most light is white."
        )

    widgets.Live(_render, draw, share, notice=card.notice)


class World:
    """Three causes above the image that they give."""

    def __init__(self, name: str) -> None:
        self._scene: pixels.Scene | None = None
        with frame.stack():
            frame.text("h3", name)
            with frame.figures(3).classes("compact").style("column-gap: 0.4rem"):
                self._causes = [
                    widgets.Picture(cause, smooth=True) for cause in ("Light", "Albedo", "Normals")
                ]
            with frame.figures(1, tallest=24):
                self._image = widgets.Picture(f"Image: {name.lower()}", smooth=True)

    def show(self, scene: pixels.Scene, image: Array) -> None:
        if scene is self._scene:
            return
        self._scene = scene
        is_surface = scene.normals.any(axis=-1, keepdims=True)
        light, albedo, normals = self._causes
        light.show(pixels.from_linear(scene.light * _GLOW))
        albedo.show(pixels.from_linear((scene.albedo * is_surface)[::2, ::2]))
        normals.show(pixels.normals_to_rgb(np.array(scene.normals[::2, ::2])))
        self._image.show(image)


def _render(share: float) -> list[tuple[pixels.Scene, Array]]:
    ball, painting = _fixed_worlds()
    return [ball, _with_image(pixels.trade_light_for_albedo(ball[0], share / 100)), painting]


@cache
def _fixed_worlds() -> list[tuple[pixels.Scene, Array]]:
    ball, _, painting = pixels.lookalike_scenes()
    return [_with_image(ball), _with_image(painting)]


def _with_image(scene: pixels.Scene) -> tuple[pixels.Scene, Array]:
    return scene, pixels.to_bytes(pixels.from_linear(scene.render()))
