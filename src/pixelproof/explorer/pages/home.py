"""The way into the six pages."""

import asyncio
from functools import cache

import numpy as np
from matplotlib import colormaps
from nicegui import background_tasks, ui

from pixelproof import pixels
from pixelproof.explorer import frame, widgets
from pixelproof.explorer.launch import Launch
from pixelproof.explorer.pages import PAGES
from pixelproof.lessons.figures.style import SIGNED
from pixelproof.pixels.arrays import Array


def show(launch: Launch) -> None:
    with ui.element("div").classes("welcome"):
        frame.text("h1", "Every step from light to label")
        frame.text(
            "p",
            "Follow a picture from the light that made it to a model's answer, on the examples or "
            "on your own. Your pictures stay on this computer.",
        )
    covers = {}
    with ui.element("div").classes("doors"):
        for number, page in enumerate(PAGES, start=1):
            with ui.link(target=page.path).classes("door"):
                covers[page.module] = ui.element("img").props('alt=""')
                frame.text("h2", f"{number}. {page.title}")
                if launch.run and page.module == "your_run":
                    frame.text("p", f"What does {launch.run.name} see, and get wrong?")
                else:
                    frame.text("p", page.question)
    background_tasks.create(_fill(covers), name="covers")


async def _fill(covers: dict[str, ui.element]) -> None:
    for name, source in (await asyncio.to_thread(_covers)).items():
        covers[name].props["src"] = source


@cache
def _covers() -> dict[str, str]:
    cat = pixels.luma(pixels.example("chelsea"))[40:220]
    sobel = pixels.convolve(cat, pixels.parse_kernel("sobel-x"), "nearest")
    edges = colormaps[SIGNED](pixels.centre_on_grey(sobel))[..., :3]
    photos = ("coffee", "astronaut", "rocket")
    pictures = {
        "colour": _hues(),
        "light": _spheres(),
        "filters": np.hstack([np.dstack([cat] * 3)[:, :240], edges[:, 240:]]),
        "network": _feature_maps(cat[:, 120:390]),
        "learning": _valley(),
        "your_run": np.hstack([_middle(pixels.example(name)) for name in photos]),
    }
    return {name: widgets.png_url(picture) for name, picture in pictures.items()}


def _hues() -> Array:
    hue, lightness = np.meshgrid(np.linspace(310, 20, 240), np.linspace(85, 35, 96))
    lch = np.dstack([lightness, np.full_like(hue, 48), hue])
    return pixels.lab_to_rgb(pixels.convert(lch, "lch", "lab"))


def _spheres() -> Array:
    normals, orange = pixels.sphere_normals(160), pixels.to_linear([0.95, 0.6, 0.25])
    lit = [pixels.shade(orange, normals, pixels.light_direction(a, 25)) for a in (-70, 0, 70)]
    return pixels.from_linear(np.pad(np.hstack(lit), ((24, 24), (20, 20), (0, 0))))


def _feature_maps(image: Array) -> Array:
    smooth = pixels.pool(image, 2, "average")
    kernels = [pixels.parse_kernel(name) for name in ("sobel-x", "sobel-y", "laplacian")]
    maps = [
        [pixels.relu(pixels.correlate(smooth, sign * kernel, "nearest")) for kernel in kernels]
        for sign in (1, -1)
    ]
    tiles = [[np.pad(each / each.max(), 1, constant_values=np.nan) for each in row] for row in maps]
    picture: Array = colormaps["magma"](np.block(tiles) ** 0.6)
    return picture


def _valley() -> Array:
    x, y = np.meshgrid(np.linspace(-1.5, 1, 640), np.linspace(-0.5, 0.5, 256))
    picture: Array = colormaps["Blues_r"](np.floor(7 * np.hypot(x, 3 * y - 0.5 * x)) / 16)
    return picture


def _middle(photo: Array) -> Array:
    side = min(photo.shape[:2])
    left = (photo.shape[1] - side) // 2
    return pixels.shrink(photo[:side, left : left + side], 200)
