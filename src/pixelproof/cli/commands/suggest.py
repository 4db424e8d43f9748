"""`pixelproof suggest`."""

import sys
from enum import StrEnum
from typing import Annotated, Any

import typer

import pixelproof
from pixelproof.cli.options import option, with_options
from pixelproof.cli.output import note, show_table

commands = typer.Typer()


class Style(StrEnum):
    TABLE = "table"
    CSV = "csv"


@commands.command()
@with_options(
    "weights",
    "device",
    "channels",
    "channel_pattern",
    "path_column",
    "label_column",
    "split_column",
    first=("path_column", "label_column", "split_column"),
)
def suggest(
    data: Annotated[
        str,
        typer.Argument(
            metavar="DATA", help="A folder of unlabelled images, or a table with empty labels."
        ),
    ],
    count: Annotated[int, option("How many images to pick.", None, "N")] = 20,
    style: Annotated[
        Style, typer.Option("--format", help="How to print the result.")
    ] = Style.TABLE,
    **options: Any,
) -> None:
    """Pick the images whose labels would help most."""
    from pixelproof.data import write_csv

    header = ["path", "suggested", "split"]
    picked = pixelproof.suggest(data, count, announce=note, **options)
    rows = [[each.path, each.suggested, each.split] for each in picked]
    if style is Style.CSV:
        write_csv(sys.stdout, header, rows)
    else:
        show_table(header, rows)
    note(
        "Label these in a table with the columns path, label and split, and then suggest again or "
        "train. Keep the split: only the test rows are a random sample that can give a score."
    )
