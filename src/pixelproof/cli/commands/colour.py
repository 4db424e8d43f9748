"""`pixelproof colour`: spectra, colour spaces, differences and edits."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pixelproof.cli.output import say, show_table
from pixelproof.cli.pictures import (
    FigureOption,
    FigurePath,
    ImageArgument,
    OutOption,
    check_outputs,
    parse_point,
    read_picture,
    write_figure,
    write_image,
)
from pixelproof.errors import InputError

if TYPE_CHECKING:
    from pixelproof.pixels import Change
    from pixelproof.pixels.arrays import Array

commands = typer.Typer()
colour = typer.Typer(help="Spectra, colour spaces, differences and edits.", no_args_is_help=True)
commands.add_typer(colour, name="colour")

ColourArgument = Annotated[str, typer.Argument(help="An sRGB colour: 200,120,40 or '#c87828'.")]


@colour.command()
def pixel(
    source: Annotated[str, typer.Argument(help="A colour (200,120,40), or an image with --at.")],
    at: Annotated[
        str | None, typer.Option(metavar="ROW,COLUMN", help="In the image, from 0.")
    ] = None,
) -> None:
    """Read one colour in every space, and as OpenCV's bytes."""
    from pixelproof import pixels

    rgb = _pixel_at(read_picture(source), *parse_point(at)) if at else pixels.parse_colour(source)
    rows = []
    for name, reading in pixels.read_pixel(rgb).items():
        space = pixels.SPACES[name]
        values = [
            f"{channel.name} {value:z.{2 if channel.high > 2 else 4}f}"
            for channel, value in zip(space.channels, reading.values, strict=True)
        ]
        stored = " ".join(f"{byte:3}" for byte in reading.opencv or [])
        rows.append([space.title, *values, stored, stored and pixels.ENCODINGS[name].layout])
    show_table(["space", "values", "", "", "OpenCV's bytes", "which hold"], rows)


def _pixel_at(picture: "Array", row: int, column: int) -> "Array":
    height, width = picture.shape[:2]
    if row >= height or column >= width:
        raise InputError(
            f"Row {row}, column {column} is outside the image. "
            f"Use rows 0..{height - 1} and columns 0..{width - 1}."
        )
    rgb: Array = picture[row, column]
    return rgb


@colour.command()
def channels(
    image: ImageArgument,
    space: Annotated[
        str, typer.Option(help="Any of rgb, linear, hsv, xyz, lab, lch, ycbcr, with commas.")
    ] = "rgb,hsv,lab",
    figure: FigurePath = Path("channels.png"),
) -> None:
    """Draw an image's channels in one or more spaces."""
    from pixelproof.lessons.figures.colour import channels_figure

    check_outputs(image, None, figure)
    write_figure(channels_figure(read_picture(image), space.lower().split(",")), figure)


@colour.command()
def difference(first: ColourArgument, second: ColourArgument) -> None:
    """Compare two colours: distance in RGB, and ΔE 76, 94 and 2000."""
    from pixelproof import pixels

    rgb = [pixels.parse_colour(text) for text in (first, second)]
    lab = [pixels.convert(one, "rgb", "lab") for one in rgb]
    distances = {"RGB distance": pixels.rgb_distance(*rgb)}
    distances |= {f"ΔE{way}": pixels.delta_e(lab[0], lab[1], way) for way in ("76", "94", "2000")}
    show_table(list(distances), [[f"{value:.2f}" for value in distances.values()]], align="rrrr")


@colour.command()
def gamut(
    lightness: Annotated[
        list[float] | None,
        typer.Argument(metavar="[LIGHTNESS]...", help="L* of each slice; 25 50 75 90 if none."),
    ] = None,
    figure: FigurePath = Path("gamut.png"),
) -> None:
    """Draw the colours that sRGB can show, in slices of Lab."""
    from pixelproof.lessons.figures.colour import gamut_figure

    check_outputs(None, None, figure)
    write_figure(gamut_figure(lightness or [25, 50, 75, 90]), figure)


@colour.command()
def edit(
    image: ImageArgument,
    invert: Annotated[str | None, typer.Option(help="Negate Lab's a, b or ab.")] = None,
    swap: Annotated[str | None, typer.Option(help="Exchange channels: rg, rb or gb.")] = None,
    turn: Annotated[float | None, typer.Option(help="Turn the LCh hue by degrees.")] = None,
    keep: Annotated[
        str | None, typer.Option(help="Grey out all but HSV hues FROM,TO; 330,30 is red.")
    ] = None,
    out: OutOption = None,
    figure: FigureOption = None,
) -> None:
    """Edit colours. Several edits are each made to the original, and compared."""
    from pixelproof import pixels

    check_outputs(image, out, figure)
    edits: dict[str, Callable[[Array], Array]] = {}
    if invert:
        edits[f"{'*, '.join(invert)}* inverted"] = partial(pixels.invert_opponent, axis=invert)
    if swap:
        edits[f"{' and '.join(swap.upper())} swapped"] = partial(pixels.swap_channels, pair=swap)
    if turn is not None:
        edits[f"Hue turned {turn:g}°"] = partial(pixels.turn_hue, degrees=turn)
    if keep:
        start, end = pixels.parse_numbers(keep, "--keep", 2)
        edits[f"Hues {start:g}° to {end:g}° kept"] = partial(pixels.keep_hue, start=start, end=end)
    if not edits:
        raise InputError("No edit was named. Add --invert, --swap, --turn or --keep.")
    if out and len(edits) > 1:
        raise InputError("--out takes one edit. Name only one, or compare them with --figure.")
    palette = pixels.Palette.of(read_picture(image))
    changes = {name: pixels.recolour(palette, edit) for name, edit in edits.items()}
    if out:
        write_image(palette.paint(next(iter(changes.values())).result), out)
    _compare(changes, figure, lightness=True)


@colour.command()
def roundtrip(
    image: ImageArgument,
    space: Annotated[str, typer.Option(help="Spaces, with commas.")] = "hsv,lab,xyz,ycbcr",
    figure: FigureOption = None,
) -> None:
    """Measure what is lost by a trip through OpenCV's 8-bit colour spaces and back."""
    from pixelproof import pixels

    check_outputs(image, None, figure)
    picture = read_picture(image)
    palette = pixels.Palette.of(picture)
    trips = {
        # From HSV, OpenCV rounds the last pixels of a row unlike the rest, so position matters.
        name: pixels.measure_change(picture, pixels.byte_round_trip(picture, name))
        if name == "hsv"
        else pixels.recolour(palette, partial(pixels.byte_round_trip, space=name))
        for name in space.lower().split(",")
    }
    _compare({f"Via 8-bit {pixels.SPACES[name].title}": one for name, one in trips.items()}, figure)


@colour.command()
def subsample(
    image: ImageArgument,
    factor: Annotated[int, typer.Option(help="Side of the block that shares one value.")] = 2,
    out: OutOption = None,
    figure: FigureOption = None,
) -> None:
    """Subsample chroma as JPEG does, and compare with subsampling luma."""
    from pixelproof import pixels

    check_outputs(image, out, figure)
    picture = read_picture(image)
    chroma, luma = (
        pixels.Change(picture, pixels.to_bytes(pixels.subsample(picture, factor, luma=way)))
        for way in (False, True)
    )
    write_image(chroma.result, out)
    blocks = f"in {factor} × {factor} blocks"
    _compare({f"Chroma {blocks}": chroma, f"Luma {blocks}": luma}, figure)


def _compare(changes: dict[str, "Change"], figure: Path | None, *, lightness: bool = False) -> None:
    header = ["", "pixels changed", "largest error", "mean ΔE2000", "mean |ΔL*|", "largest |ΔL*|"]
    show_table(header, ([name, *_cells(one)] for name, one in changes.items()), align="lrrrrr")
    if figure:
        from pixelproof.lessons.figures.colour import changes_figure

        write_figure(changes_figure(changes, lightness=lightness), figure)


def _cells(change: "Change") -> list[str]:
    shift = change.lightness_shift
    sizes = (change.mean(change.delta_e), change.mean(shift), shift.max())
    return [f"{change.share_changed:.1%}", str(change.largest_error), *(f"{x:.2f}" for x in sizes)]


@colour.command()
def spectrum(
    peak: Annotated[float, typer.Option(help="Centre of a bell-shaped light, in nm.")] = 550,
    width: Annotated[float, typer.Option(help="Its σ, in nm.")] = 60,
    light: Annotated[
        str | None, typer.Option(help="A CIE illuminant instead: D65, A, FL2.")
    ] = None,
    figure: FigureOption = None,
) -> None:
    """Turn a spectrum into XYZ and sRGB, and match it with three primaries."""
    from pixelproof import pixels

    check_outputs(None, None, figure)
    power = pixels.illuminant(light) if light else pixels.bell(peak, width)
    metamer = pixels.match_light(power)
    rgb = ",".join(map(str, pixels.to_bytes(pixels.light_to_rgb(power))))
    say("XYZ: " + ", ".join(f"{value:.3f}" for value in metamer.xyz))
    say(f"sRGB: {rgb}" + ("" if pixels.screen_can_show(power) else " (nearest; outside the gamut)"))
    lines = zip(metamer.weights, metamer.primaries, strict=True)
    say("Metamer: " + ", ".join(f"{weight:.3f} at {nm} nm" for weight, nm in lines))
    for nm in metamer.negative:
        say(f"No real match: the {nm} nm primary would need negative power.")
    if figure:
        from pixelproof.lessons.figures.spectra import spectrum_figure

        write_figure(spectrum_figure(power, metamer), figure)


@colour.command()
def surfaces(
    match: Annotated[str, typer.Option(help="The CIE illuminant under which they match.")] = "D65",
    part: Annotated[str, typer.Option(help="The one under which they differ.")] = "A",
    figure: FigureOption = None,
) -> None:
    """Find two surfaces that match under one light and differ under another."""
    from pixelproof import pixels

    check_outputs(None, None, figure)
    first, second = pixels.metameric_surfaces(match, part)
    for name in (match, part):
        pair = pixels.compare_surfaces(first, second, pixels.illuminant(name))
        left, right = (",".join(map(str, rgb)) for rgb in pixels.to_bytes(pair.rgb))
        say(f"Under {name}: sRGB {left} and {right}; ΔE2000 {pair.delta_e:.2f}")
    if figure:
        from pixelproof.lessons.figures.spectra import surfaces_figure

        write_figure(surfaces_figure(first, second, [match, part]), figure)
