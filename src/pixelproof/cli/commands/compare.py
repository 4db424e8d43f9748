"""`pixelproof compare`."""

from pathlib import Path
from typing import Annotated

import typer

from pixelproof.cli.output import Format, FormatOption, note, say, show_json, show_table

commands = typer.Typer()


@commands.command()
def compare(
    runs: Annotated[
        list[Path], typer.Argument(metavar="RUN RUN...", help="Folders that train wrote.")
    ],
    test: Annotated[
        bool, typer.Option("--test", help="Compare on the test images, not in validation.")
    ] = False,
    output: FormatOption = Format.TABLE,
) -> None:
    """Compare runs on the held-out images that they share."""
    from pixelproof.pipeline.compare import compare_runs
    from pixelproof.run.saved import load
    from pixelproof.run.serialisation import to_json

    comparison = compare_runs([load(run) for run in runs], test=test)
    if output is Format.JSON:
        show_json(to_json(comparison))
    else:
        show_table(*comparison.score_table(), align="llrrr")
        say()
        show_table(*comparison.pair_table(), align="llrr")
        metric = comparison.shown_metric.name
        say(f"Scores are {metric}. A lead is paired, and its interval counts groups.", "dim")
    if comparison.warning:
        note(f"{comparison.warning} Train with --split-like RUN.")
    if test:
        note("Choosing a run by its test score flatters that score.")
