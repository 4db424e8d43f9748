"""`pixelproof train` and `pixelproof demo`."""

import sys
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

import pixelproof
from pixelproof.cli.options import Data, Out, with_options
from pixelproof.cli.output import note, say, show_table
from pixelproof.cli.results import show_run, suggest_predict
from pixelproof.options import INFO

commands = typer.Typer()


class Demo(StrEnum):
    DIGITS = "digits"
    OBJECTS = "objects"


_DEMO_HELP = "digits classifies handwriting. objects finds, counts and measures cells."


@commands.command()
def demo(
    name: Annotated[Demo, typer.Argument(metavar="[NAME]", help=_DEMO_HELP)] = Demo.DIGITS,
    out: Out = None,
) -> None:
    """Train and predict on built-in images. Only objects needs a download: pretrained weights."""
    import platformdirs

    show = _demo_objects if name is Demo.OBJECTS else _demo_digits
    show(platformdirs.user_cache_path("pixelproof") / "demo", out)


def _demo_digits(folder: Path, out: Path | None) -> None:
    from pixelproof.cli.predictions import show_predictions
    from pixelproof.pipeline.demo import new_name, write_digits

    labelled, new = write_digits(folder)
    note(f"Wrote handwritten digits as class folders in {labelled}")
    run = pixelproof.train(labelled, out, models="pixels,knn,forest", announce=note)
    show_run(run)
    answers = [replace(each, path=Path(each.path).name) for each in run.predict(new)]
    say(f"\nPredictions for ten new digits, in {new}")
    show_predictions([answers], "table", (), (), sys.stdout)
    right = sum(each.path == new_name(each.values()["label"]) for each in answers)
    say(f"{right} of {len(answers)} are right. Each file is named after its true digit.")
    say(f"\nOpen {run.report} in a browser to see which digits it confuses.")
    say("Next, with one folder for each class of your own images: pixelproof train FOLDER")
    say("To see it find and measure objects: pixelproof demo objects")


def _demo_objects(folder: Path, out: Path | None) -> None:
    from pixelproof.pipeline import demo_cells

    labelled, new = demo_cells.write_smears(folder)
    note(f"Drew blood smears, each with a mask of its round and its sickle cells, in {labelled}")
    run = pixelproof.train(labelled, out, announce=note, **demo_cells.OPTIONS)
    show_run(run)
    overlays = run.folder / "overlays"
    rows = [
        [
            each.image,
            each.kind,
            f"{each.count}",
            f"{each.true_count}",
            f"{each.area:,.0f}",
            f"{each.true_area:,.0f}",
        ]
        for each in demo_cells.measure(run, new, overlays)
    ]
    say(f"\nMeasurements of new smears, in {new / 'images'}")
    header = ["image", "cells", "count", "true count", "area (um2)", "true area"]
    show_table(header, rows, align="llrrrr")
    say(f"\nOpen {overlays} to see the cells that it found, and {run.report} for its mistakes.")
    say("Next, with your own images/ beside masks/ in one folder: pixelproof train FOLDER")


@commands.command()
@with_options(*INFO, first=("task", "preset", "time_limit", "groups"))
def train(data: Data, out: Out = None, **options: Any) -> None:
    """Turn labelled images into a tested model."""
    run = pixelproof.train(data, out, announce=note, **options)
    show_run(run)
    suggest_predict(run)
