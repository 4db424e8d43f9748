"""Figures of shading, and of the causes behind an image."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pixelproof import pixels
from pixelproof.lessons.figures.panels import picture_grid, show_picture, show_values
from pixelproof.lessons.figures.style import SIGNED, new_figure
from pixelproof.pixels.arrays import Array


def sphere_figure(scene: pixels.Scene) -> Figure:
    """From normals to pixels, one step a panel."""
    figure, grid = picture_grid(1, 4, scene.normals, margin=0.6)
    cosines = pixels.cosine(scene.normals, scene.direction)
    show_picture(grid[0, 0], pixels.normals_to_rgb(scene.normals), "Normals n (x, y, z as R, G, B)")
    show_values(grid[0, 1], cosines, "Cosine n · l", SIGNED, (-1, 1))
    show_values(grid[0, 2], pixels.relu(cosines), "Clamped: max(n · l, 0)", "gray", (0, 1))
    show_picture(grid[0, 3], pixels.from_linear(scene.render()), "× light × albedo")
    return figure


def scenes_figure(scenes: Sequence[pixels.Scene]) -> Figure:
    """One row a scene: its light, albedo and normals, and the image they give."""
    figure, grid = new_figure(len(scenes), 4, size=(8, 1.95 * len(scenes) + 0.3))
    lamp = pixels.sphere_normals()[..., 2:] ** 24  # a glow, since a white swatch looks empty
    for number, (row, scene) in enumerate(zip(grid, scenes, strict=True)):
        is_surface = scene.normals.any(axis=-1, keepdims=True)
        panels = {
            "Light": pixels.from_linear(scene.light * lamp),
            "Albedo": pixels.from_linear(scene.albedo * is_surface),
            "Normals": pixels.normals_to_rgb(scene.normals),
            "Image": pixels.from_linear(scene.render()),
        }
        for axes, (title, picture) in zip(row, panels.items(), strict=True):
            show_picture(axes, picture, "" if number else title)
        row[0].set_ylabel(scene.name.replace(", ", ",\n"))
    return figure


def checker_figure(scene: pixels.CheckerShadow, points: Mapping[str, tuple[int, int]]) -> Figure:
    """The checker-shadow image and its three layers, with named (row, column) points marked."""
    figure, grid = new_figure(2, 2, size=(9, 7.3))
    is_backdrop = ~scene.normals.any(axis=-1, keepdims=True)
    brightness = scene.illumination[..., np.newaxis] / scene.illumination.max()
    layers = {
        "Image": pixels.from_linear(scene.image),
        "Reflectance": pixels.from_linear(scene.reflectance),
        "Normals": pixels.normals_to_rgb(scene.normals),
        "Illumination": pixels.from_linear(np.repeat(0.8 * brightness, 3, axis=-1)),
    }
    for axes, (title, layer) in zip(grid.flat, layers.items(), strict=True):
        show_picture(axes, np.where(is_backdrop, 1.0, layer), title)
        _mark(axes, layer, points)
    return figure


def _mark(axes: Axes, picture: Array, points: Mapping[str, tuple[int, int]]) -> None:
    for name, (row, column) in points.items():
        colour = "white" if pixels.luma(picture[row, column]) < 0.35 else "black"
        axes.text(column, row, name, color=colour, ha="center", va="center", size=13)
