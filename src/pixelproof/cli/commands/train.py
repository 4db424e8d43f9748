"""`pixelproof train` and `pixelproof demo`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import typer

import pixelproof
from pixelproof.cli.options import Data, Out, with_options
from pixelproof.cli.output import note, say
from pixelproof.cli.results import show_run, suggest_predict
from pixelproof.options import INFO

commands = typer.Typer()


@commands.command()
def demo(out: Out = None) -> None:
    """Train and predict on handwritten digits. Needs no data and no download."""
    import platformdirs

    from pixelproof.cli.predictions import show_predictions
    from pixelproof.pipeline.demo import new_name, write_digits

    labelled, new = write_digits(platformdirs.user_cache_path("pixelproof") / "demo")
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


@commands.command()
@with_options(*INFO)
def train(data: Data, out: Out = None, **options: Any) -> None:
    """Turn labelled images into a tested model."""
    run = pixelproof.train(data, out, announce=note, **options)
    show_run(run)
    suggest_predict(run)
