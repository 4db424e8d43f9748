"""`pixelproof compare`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from pixelproof.cli.options import READING_OPTIONS, option, with_options
from pixelproof.cli.output import Format, FormatOption, note, say, show_json, show_table
from pixelproof.options import Options

commands = typer.Typer()

_READING = [name for name in READING_OPTIONS if not name.startswith(("corrections", "channel"))]


@commands.command()
@with_options("groups", "weights", "device", *_READING, first=("groups", "label_column"))
def compare(
    runs: Annotated[
        list[Path], typer.Argument(metavar="RUN RUN...", help="Folders that train or score wrote.")
    ],
    on: Annotated[
        str | None, option("New labelled images to compare them on.", None, "DATA")
    ] = None,
    test: Annotated[
        bool, typer.Option("--test", help="Compare on the test images, not in validation.")
    ] = False,
    output: FormatOption = Format.TABLE,
    **options: Any,
) -> None:
    """Say which run is better, on new images or on the held-out images that they share."""
    from pixelproof.pipeline.compare import compare_runs, open_compared

    opened = [open_compared(run) for run in runs]
    comparison = compare_runs(opened, test=test, on=on, options=Options.parse(**options))
    if output is Format.JSON:
        show_json(comparison.to_json())
    else:
        show_table(*comparison.score_table(), align="llrrrr")
        say()
        show_table(*comparison.pair_table(), align="llrr")
        metric = comparison.shown_metric
        paired = "Each lead is measured on the same images, and allows for related ones."
        say(f"Scores are {metric.name}{metric.remark}. {paired}", "dim")
        say()
        say(comparison.conclusion(), "bold")
    for remark in comparison.remarks:
        note(remark)
