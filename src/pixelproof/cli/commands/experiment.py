"""`pixelproof experiment`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from pixelproof.cli.options import with_options
from pixelproof.cli.output import Format, FormatOption, note, say, show_json, show_table
from pixelproof.lessons.experiments import NAMES, Settings, run_experiment, save_result

commands = typer.Typer()


@commands.command()
@with_options("device")
def experiment(
    name: Annotated[str, typer.Argument(help=f"One of {', '.join(NAMES)}.")],
    data: Annotated[str, typer.Option(help="Labelled images, as for train.")] = "mnist",
    out: Annotated[Path, typer.Option(metavar="DIR", help="Folder for the plots and JSON.")] = Path(
        "experiments"
    ),
    seeds: Annotated[int, typer.Option(help="How many times to train each network.")] = 3,
    epochs: Annotated[int | None, typer.Option(help="Instead of the experiment's own.")] = None,
    images: Annotated[int | None, typer.Option(help="Train on at most this many.")] = None,
    output: FormatOption = Format.TABLE,
    **options: Any,
) -> None:
    """Answer one question about networks by training them side by side."""
    settings = Settings(data=data, seeds=seeds, epochs=epochs, images=images, **options)
    if name in NAMES:
        out.mkdir(parents=True, exist_ok=True)  # fail now, not after the training
    result = run_experiment(name, settings)
    if output is Format.JSON:
        show_json({"experiment": name} | result.as_json())
    else:
        say(result.question, "bold")
        say(result.method)
        say()
        show_table(result.header, result.rows, align="l" + "r" * (len(result.header) - 1))
        say()
        say(result.conclusion)
    for path in save_result(name, result, out):
        note(f"Saved {path}")
