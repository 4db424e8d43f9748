"""Figures of colour spaces, the gamut, and what an edit changed."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.colors import Colormap, LinearSegmentedColormap, ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from pixelproof import pixels
from pixelproof.lessons.figures.panels import picture_grid, show_picture, show_values
from pixelproof.lessons.figures.style import new_figure
from pixelproof.pixels.arrays import Array, look_up
from pixelproof.pixels.spaces import Channel

_RAMPS = {
    "R": ("black", "#ff0000"),
    "G": ("black", "#00ff00"),
    "B": ("black", "#0000ff"),
    "a*": ("#00785a", "#f2f2f2", "#c4105c"),
    "b*": ("#1456c8", "#f2f2f2", "#b89000"),
    "Cb": ("#8c9400", "#f2f2f2", "#3c3cdc"),
    "Cr": ("#008068", "#f2f2f2", "#d0203c"),
}
_OFF_SCREEN, _IMPOSSIBLE = (0.93, 0.93, 0.93), (0.72, 0.72, 0.72)


def channel_colours(channel: Channel) -> Colormap:
    """A colour map that says what the channel means: cyclic for hue, diverging where signed."""
    if channel.kind != "angle":
        ramp = _RAMPS.get(channel.name, ("black", "white"))
        return LinearSegmentedColormap.from_list(channel.name, ramp)
    hues, ones = np.linspace(0, 360, 256), np.ones(256)
    if channel.name == "H":
        return ListedColormap(pixels.convert(np.c_[hues, ones, ones], "hsv", "rgb").clip(0, 1))
    return ListedColormap(
        pixels.lab_to_rgb(pixels.convert(np.c_[65 * ones, 60 * ones, hues], "lch", "lab"))
    )


def channels_figure(image: Array, spaces: Sequence[str]) -> Figure:
    """One row for each space: the picture, then its three channels in real units."""
    image = pixels.shrink(image, 768)
    figure, grid = picture_grid(len(spaces), 4, image, margin=0.7)
    for row, name in zip(grid, spaces, strict=True):
        space = look_up(pixels.SPACES, name, "colour space")
        show_picture(row[0], image, "Original")
        row[0].set_ylabel(space.title, size=13)
        planes = np.moveaxis(pixels.convert(image, "rgb", name), -1, 0)
        for axes, channel, plane in zip(row[1:], space.channels, planes, strict=True):
            title = channel.name + (" (degrees)" if channel.kind == "angle" else "")
            show_values(axes, plane, title, channel_colours(channel), _limits(channel, plane))
    return figure


def _limits(channel: Channel, plane: Array) -> tuple[float, float]:
    if channel.kind != "signed":
        return channel.low, channel.high
    # Photos use little of the signed range; the floor keeps a grey picture's noise pale.
    limit = max(float(np.abs(plane).max()), channel.high / 10)
    return -limit, limit


def gamut_figure(lightnesses: Sequence[float]) -> Figure:
    """The sRGB gamut in slices of Lab."""
    figure, grid = new_figure(1, len(lightnesses), size=(max(3.1 * len(lightnesses), 5), 3.7))
    for axes, lightness in zip(grid.flat, lightnesses, strict=True):
        cut = pixels.lab_slice(lightness, 513)
        outside = np.where(cut.impossible[..., np.newaxis], _IMPOSSIBLE, _OFF_SCREEN)
        picture = np.where(cut.shown[..., np.newaxis], cut.rgb, outside)
        axes.imshow(picture, origin="lower", extent=(cut.axis[0], cut.axis[-1]) * 2)
        axes.plot(0, 0, "+", color="white" if lightness < 60 else "black")
        axes.set(title=f"L* = {lightness:g}", xlabel="a* (green to red)", yticks=[-100, 0, 100])
    grid[0, 0].set_ylabel("b* (blue to yellow)")
    key = [
        Patch(color=_OFF_SCREEN, label="outside sRGB"),
        Patch(color=_IMPOSSIBLE, label="X or Z negative: no such light"),
    ]
    figure.legend(handles=key, loc="outside lower center", ncols=2, frameon=False)
    return figure


def changes_figure(changes: Mapping[str, pixels.Change], *, lightness: bool = False) -> Figure:
    """Each result above a map of its ΔE2000, or its change of `lightness`, on one scale."""
    first = next(iter(changes.values()))
    image = first.per_pixel(first.original)
    figure, grid = picture_grid(2, 1 + len(changes), image, margin=0.55)
    maps = [
        one.per_pixel(one.lightness_shift if lightness else one.delta_e) for one in changes.values()
    ]
    top = max(1.0, *(float(np.percentile(values, 98)) for values in maps))
    measure = "|ΔL*|" if lightness else "ΔE2000"
    show_picture(grid[0, 0], image, "Original")
    show_picture(grid[1, 0], pixels.from_linear(pixels.luminance(image)), "Its lightness")
    grid[1, 0].set_visible(lightness)
    for column, ((name, one), values) in enumerate(zip(changes.items(), maps, strict=True), 1):
        show_picture(grid[0, column], one.per_pixel(one.result), name)
        title = f"{measure}: mean {values.mean():.2f}, most {values.max():.1f}"
        show_values(grid[1, column], values, title, "magma", (0, top))
    return figure
