"""`pixelproof split` and `pixelproof score`, for models that other tools train."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from pixelproof.cli.options import READING_OPTIONS, Data, option, with_options
from pixelproof.cli.output import Format, FormatOption, note, say, show_table
from pixelproof.cli.results import show_evaluation
from pixelproof.options import Options, as_arguments

commands = typer.Typer()

_SHARED = ("task", "good", "positive", "groups", "split", "weights", "device", *READING_OPTIONS)
_STILL_NEEDED = ("good", "positive", "split", "channels", "channel_pattern", "classes")


@commands.command()
@with_options(*_SHARED, "seed", first=("task", "groups", "label_column", "seed"))
def split(
    data: Data,
    to: Annotated[Path, option("A new file for the table.", None, "FILE.csv", show_default=False)],
    **options: Any,
) -> None:
    """Write each image's label, group, part and fold, for a model of your own."""
    from pixelproof.pipeline.split_table import run_split

    parsed = Options.parse(**options)
    table = run_split(data, parsed, to)
    for sentence in table.notes:
        note(sentence)
    counts = []
    for part in ("train", "test"):
        groups = [row["group"] for row in table.rows if row["part"] == part]
        counts.append([part, f"{len(groups):,}", f"{len(set(groups)):,}"])
    show_table(["part", "images", "groups"], counts, align="lrr")
    again = {"task": table.task} | {name: getattr(parsed, name) for name in _STILL_NEEDED}
    say(f"\nSaved in {to}")
    say(f"Next: pixelproof score {shlex.quote(str(to))} PREDICTIONS {as_arguments(again)}")


@commands.command()
@with_options(*_SHARED, "false_alarms", "pictures", first=("task",))
def score(
    data: Data,
    predictions: Annotated[
        Path,
        typer.Argument(
            metavar="PREDICTIONS",
            help="A table as predict prints it, COCO results, or a folder of YOLO files or masks.",
        ),
    ],
    out: Annotated[
        Path | None, option("A new folder for the report, which compare takes too.", None, "DIR")
    ] = None,
    part: Annotated[
        str | None,
        option("Which images to score.", None, "test|all", show_default="those that are answered"),
    ] = None,
    threshold: Annotated[
        float | None, option("The score from which a detected object is counted.", None, "T")
    ] = None,
    output: FormatOption = Format.TABLE,
    **options: Any,
) -> None:
    """Score another tool's answers, with intervals that count groups."""
    from pixelproof.pipeline.score import run_score
    from pixelproof.run.folder import REPORT

    evaluation = run_score(data, predictions, Options.parse(**options), out, part, threshold)
    show_evaluation(evaluation, output)
    if out:
        note(f"Report: {out / REPORT}")
