"""`pixelproof light`: shading, and why an image does not give its causes away."""

from pathlib import Path
from typing import Annotated

import typer

from pixelproof.cli.output import say
from pixelproof.cli.pictures import (
    FigureOption,
    FigurePath,
    OutOption,
    check_outputs,
    parse_point,
    write_figure,
    write_image,
)

commands = typer.Typer()
light = typer.Typer(help="Shading, shadows and the causes of a pixel.", no_args_is_help=True)
commands.add_typer(light, name="light")


@light.command()
def sphere(
    azimuth: Annotated[float, typer.Option(help="Degrees to the viewer's right.")] = -50,
    elevation: Annotated[float, typer.Option(help="Degrees above the viewer.")] = 30,
    colour: Annotated[str, typer.Option(help="The light, in linear R,G,B.")] = "1,1,1",
    albedo: Annotated[str, typer.Option(help="Share of R,G,B reflected.")] = "0.9,0.3,0.05",
    out: OutOption = None,
    figure: FigureOption = None,
) -> None:
    """Shade a matte sphere: light × albedo × max(n · l, 0)."""
    import numpy as np

    from pixelproof import pixels

    check_outputs(None, out, figure, required=True)
    scene = pixels.Scene(
        name="Sphere",
        albedo=np.array(pixels.parse_numbers(albedo, "--albedo", 3)),
        normals=pixels.sphere_normals(512),
        direction=pixels.light_direction(azimuth, elevation),
        light=np.array(pixels.parse_numbers(colour, "--colour", 3)),
    )
    write_image(pixels.from_linear(scene.render()), out)
    if figure:
        from pixelproof.lessons.figures.light import sphere_figure

        write_figure(sphere_figure(scene), figure)


@light.command()
def lookalikes(
    figure: FigurePath = Path("lookalikes.png"),
) -> None:
    """Draw three different scenes that give one image."""
    from pixelproof import pixels
    from pixelproof.lessons.figures.light import scenes_figure

    check_outputs(None, None, figure)
    write_figure(scenes_figure(pixels.lookalike_scenes(384)), figure)


@light.command()
def checker(
    a: Annotated[
        str | None, typer.Option(metavar="ROW,COLUMN", help="Point A, in 480 × 640.")
    ] = None,
    b: Annotated[str | None, typer.Option(metavar="ROW,COLUMN", help="Point B.")] = None,
    out: OutOption = None,
    figure: FigureOption = None,
) -> None:
    """Render the checker-shadow scene, and say what changes between two points."""
    from pixelproof import pixels

    check_outputs(None, out, figure)
    scene = pixels.checker_shadow()
    points = {
        "A": parse_point(a, "--a") if a else scene.a,
        "B": parse_point(b, "--b") if b else scene.b,
    }
    changes = scene.changes(*points.values())
    picture = pixels.to_bytes(pixels.from_linear(scene.image))
    for name, point in points.items():
        say(f"{name} at {point[0]},{point[1]}: sRGB {','.join(map(str, picture[point]))}")
    say(f"What changes: {', '.join(changes) or 'nothing'}.")
    if reason := scene.why_equal(*points.values()):
        say(f"The pixels are equal because {reason}.")
    write_image(picture, out)
    if figure:
        from pixelproof.lessons.figures.light import checker_figure

        write_figure(checker_figure(scene, points), figure)
