"""`pixelproof compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pixelproof.cli.output import Format, FormatOption, note, say, show_json, show_table
from pixelproof.options import as_arguments

if TYPE_CHECKING:
    from pixelproof.pipeline.compare import RunComparison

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
        _show(comparison)
    if not all(pair.same_groups for pair in comparison.pairs):
        note(
            "Some runs group the images differently, which moves a score by itself. "
            "Train with --split-like RUN."
        )
    if test:
        note("Choosing a run by its test score flatters that score.")


def _show(comparison: "RunComparison") -> None:
    from pixelproof.tasks import TASKS

    metric = TASKS[comparison.task].metric.leading(comparison.runs[0].score)
    rows = [
        [
            each.run,
            each.model,
            metric.text(each.score),
            metric.span(each.score),
            each.score.errors_text,
            as_arguments(each.settings),
        ]
        for each in comparison.runs
    ]
    header = ["run", "model", comparison.part, "95% interval", "errors", "settings that differ"]
    show_table(header, rows, align="llrrr")
    say()
    rows = [
        [each.first, each.second, f"{each.images:,}"]
        + (
            [metric.signed(each.lead), metric.change(each.lead)]
            if each.lead
            else ["-", "no held-out image with the same choice of labels is shared"]
        )
        for each in comparison.pairs
    ]
    header = ["run", "against", "shared images", "lead (95% interval)", "verdict"]
    show_table(header, rows, align="llrr")
    say(f"Scores are {metric.name}. A lead is paired, and its interval counts groups.", "dim")
