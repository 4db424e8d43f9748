"""`pixelproof tone`: greyscale, curves, histograms, sampling and quantisation."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pixelproof.cli.output import say, show_table
from pixelproof.cli.pictures import (
    FigureOption,
    ImageArgument,
    MatrixArgument,
    OutOption,
    check_outputs,
    is_matrix,
    read_picture,
    show_matrix,
    write_figure,
    write_image,
)

if TYPE_CHECKING:
    from pixelproof.pixels.arrays import Array

commands = typer.Typer()
tone = typer.Typer(help="Greyscale, curves, histograms and sampling.", no_args_is_help=True)
commands.add_typer(tone, name="tone")

LevelsOption = Annotated[int, typer.Option(max=65_536, help="The number of levels; 8 for 3 bits.")]


@tone.command()
def grey(
    image: ImageArgument,
    luminance: Annotated[
        bool, typer.Option("--luminance/--luma", help="Weight linear light, or encoded values.")
    ] = False,
    out: OutOption = None,
    figure: FigureOption = None,
) -> None:
    """Turn an image grey."""
    from pixelproof import pixels

    check_outputs(image, out, figure)
    picture = read_picture(image)
    greys = {
        "Luma": pixels.luma(picture),
        "Luminance": pixels.from_linear(pixels.luminance(picture)),
    }
    for name, values in greys.items():
        say(f"{name}: mean grey {255 * values.mean(dtype=float):.2f} of 255")
    write_image(greys["Luminance" if luminance else "Luma"], out)
    _write_row({"Original": picture, **greys}, figure)


@tone.command()
def inverse(image: ImageArgument, out: OutOption = None, figure: FigureOption = None) -> None:
    """Make the negative."""
    from pixelproof import pixels

    _apply(pixels.inverse, "Inverse", image, out, figure)


@tone.command()
def log(image: ImageArgument, out: OutOption = None, figure: FigureOption = None) -> None:
    """Open up the shadows: 255 ln(1 + r) / ln 256."""
    from pixelproof import pixels

    _apply(pixels.log_curve, "Log", image, out, figure)


@tone.command()
def gamma(
    image: ImageArgument,
    power: Annotated[float, typer.Argument(help="Below 1 brightens; above 1 darkens.")],
    out: OutOption = None,
    figure: FigureOption = None,
) -> None:
    """Raise each value, from 0 to 1, to a power."""
    from pixelproof import pixels

    _apply(partial(pixels.gamma_curve, gamma=power), f"Gamma {power:g}", image, out, figure)


@tone.command()
def quantise(
    image: ImageArgument,
    levels: LevelsOption = 4,
    out: OutOption = None,
    figure: FigureOption = None,
) -> None:
    """Round each channel to a few levels."""
    from pixelproof import pixels

    _apply(partial(pixels.quantise, levels=levels), f"{levels} levels", image, out, figure)


def _apply(
    curve: Callable[["Array"], "Array"],
    name: str,
    image: str,
    out: Path | None,
    figure: Path | None,
) -> None:
    check_outputs(image, out, figure, required=True)
    picture = read_picture(image)
    write_image(picture, out, curve)
    if figure:
        from pixelproof.lessons.figures.tone import curve_figure

        write_figure(curve_figure(picture, curve, name), figure)


@tone.command()
def histogram(
    image: MatrixArgument, levels: LevelsOption = 256, figure: FigureOption = None
) -> None:
    """Count the pixels at each level of luma: a table, or a figure."""
    from pixelproof import pixels

    check_outputs(image, None, figure)
    values = _read_levels(image, levels)
    if figure:
        from pixelproof.lessons.figures.tone import histogram_figure

        write_figure(histogram_figure(values, levels), figure)
    else:
        _show_by_level({"pixels": pixels.histogram(values, levels)})


@tone.command()
def equalise(
    image: MatrixArgument,
    levels: LevelsOption = 256,
    out: OutOption = None,
    figure: FigureOption = None,
) -> None:
    """Equalise the histogram of luma. With no file to write, print the steps."""
    from pixelproof import pixels

    check_outputs(image, out, figure)
    values = _read_levels(image, levels)
    steps = pixels.equalisation_steps(values, levels)
    if not (out or figure):
        _show_by_level(
            {"pixels": steps.histogram, "at or below": steps.cumulative, "becomes": steps.lookup}
        )
    if is_matrix(image):
        show_matrix("Equalised", steps.result)
    write_image(steps.result, out, lambda rows: rows / (levels - 1))
    if figure:
        from pixelproof.lessons.figures.tone import equalisation_figure

        write_figure(equalisation_figure(values, steps), figure)


def _read_levels(image: str, levels: int) -> "Array":
    from pixelproof import pixels

    if is_matrix(image):
        return pixels.parse_matrix(image, "IMAGE")
    return pixels.to_levels(pixels.luma(read_picture(image)), levels)


def _show_by_level(columns: dict[str, "Array"]) -> None:
    by_level = enumerate(zip(*columns.values(), strict=True))
    rows = ([str(level), *map(str, cells)] for level, cells in by_level)
    show_table(["level", *columns], rows, align="r" * (1 + len(columns)))


@tone.command()
def sample(
    image: ImageArgument,
    step: Annotated[int, typer.Option(help="Keep one row and column in this many.")] = 4,
    prefilter: Annotated[bool, typer.Option(help="Blur first, against aliasing.")] = True,
    out: OutOption = None,
    figure: FigureOption = None,
) -> None:
    """Keep fewer pixels, with or without a pre-filter."""
    from pixelproof import pixels

    check_outputs(image, out, figure, required=True)
    picture = read_picture(image)
    bare, blurred = (pixels.sample(picture, step, prefilter=way) for way in (False, True))
    write_image(blurred if prefilter else bare, out)
    titles = ("Original", f"Step {step}, no pre-filter", f"Step {step}, blurred first")
    _write_row(dict(zip(titles, (picture, bare, blurred), strict=True)), figure)


def _write_row(pictures: dict[str, "Array"], figure: Path | None) -> None:
    if figure:
        from pixelproof.lessons.figures.panels import pictures_figure

        write_figure(pictures_figure(pictures), figure)
