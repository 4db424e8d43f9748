"""`pixelproof predict` and `pixelproof classify`."""

from enum import StrEnum
from typing import Annotated, Any

import typer

import pixelproof
from pixelproof.cli.options import Images, RunFolder, with_options
from pixelproof.cli.output import complain, note, show_table
from pixelproof.cli.results import show_predictions
from pixelproof.options import Options

commands = typer.Typer()


class Style(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


@commands.command()
@with_options("ray")
def predict(
    run: RunFolder,
    paths: Images,
    style: Annotated[
        Style, typer.Option("--format", help="How to print the result.")
    ] = Style.TABLE,
    frames: Annotated[
        bool, typer.Option("--frames", help="Give a row for each sampled frame of a video.")
    ] = False,
    **options: Any,
) -> None:
    """Label new images with a saved run."""
    predictions = pixelproof.load(run).predict(paths, frames=frames, **options)
    show_predictions(predictions, style)
    _exit_if_unread([each.path for each in predictions if each.error])


@commands.command()
@with_options("weights")
def classify(paths: Images, **options: Any) -> None:
    """Give a pretrained network's own top five labels, with nothing trained."""
    from pixelproof.pipeline.classify import classify
    from pixelproof.stats.wording import chance_text

    results = list(classify(paths, Options.parse(**options).weights_folder))
    rows = []
    for each in results:
        cells = [[label, chance_text(probability)] for label, probability in each.top]
        first, *others = cells or [[f"unreadable: {each.error}", ""]]
        rows += [[each.path, *first], *(["", *cell] for cell in others)]
    show_table(["path", "label", "probability"], rows, align="llr")
    note(
        "MobileNetV3-Small can only choose among ImageNet's 1,000 labels, whatever the image "
        "shows. For classes of your own, use pixelproof train."
    )
    _exit_if_unread([each.path for each in results if each.error])


def _exit_if_unread(paths: list[str]) -> None:
    if paths:
        complain(f"{len(paths)} could not be read, such as {paths[0]}. Each one's row says why.")
        raise typer.Exit(2)
