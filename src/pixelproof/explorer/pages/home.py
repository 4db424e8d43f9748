"""The way in: the workbench, the newest runs, and the lessons."""

import asyncio
from functools import cache

import numpy as np
from matplotlib import colormaps
from nicegui import background_tasks, ui

from pixelproof import pixels
from pixelproof.explorer import frame, widgets
from pixelproof.explorer.launch import Launch
from pixelproof.explorer.pages import LESSONS
from pixelproof.explorer.pages.workbench.labelling_list import LabellingList
from pixelproof.explorer.pages.workbench.parts import add_style, div
from pixelproof.explorer.pages.workbench.run_list import RunList
from pixelproof.lessons.figures.style import SIGNED
from pixelproof.pixels.arrays import Array

_STARTS = (
    ("/label", "sell", "Label images", "You label a few; a model does the rest."),
    ("/train", "model_training", "Train a model", "From class folders, a table or a zip."),
    ("/train?topic=Record examples", "videocam", "Teach it by webcam", "Record a few examples."),
)
_NEWEST_RUNS = 4


def show(launch: Launch) -> None:
    add_style()
    with div("welcome"):
        frame.text("h1", "From your images to a model that you can trust")
        frame.text("p", "Label, train, check and predict. Your images stay on this computer.")
    with div("starts"):
        for path, icon, title, text in _STARTS:
            with ui.link(target=path).classes("door start"):
                ui.icon(icon)
                frame.text("h2", title)
                frame.text("p", text)
    LabellingList()
    RunList(launch, most=_NEWEST_RUNS)
    with div("lessons-head"):
        frame.text("h2", "Lessons: every step from light to label")
    covers = {}
    with div("doors"):
        for number, page in enumerate(LESSONS, start=1):
            with ui.link(target=page.path).classes("door"):
                covers[page.module] = ui.element("img").props('alt=""')
                frame.text("h2", f"{number}. {page.title}")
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
    pictures = {
        "colour": _hues(),
        "light": _spheres(),
        "filters": np.hstack([np.dstack([cat] * 3)[:, :240], edges[:, 240:]]),
        "network": _feature_maps(cat[:, 120:390]),
        "learning": _valley(),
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
