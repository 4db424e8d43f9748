"""`pixelproof serve` and `pixelproof export`."""

from pathlib import Path
from typing import Annotated

import typer

import pixelproof
from pixelproof.cli.options import RunFolder, Threshold, option
from pixelproof.cli.output import note, say

commands = typer.Typer()


@commands.command()
def serve(
    run: RunFolder,
    port: Annotated[
        int, option("The port to listen on; 0 for a free one.", None, "N", min=0, max=65535)
    ] = 8000,
    host: Annotated[
        str, option("Any but loopback needs PIXELPROOF_TOKEN to be set.", None, "HOST")
    ] = "127.0.0.1",
    threshold: Threshold = None,
) -> None:
    """Answer for uploaded images over HTTP."""
    import os

    from pixelproof.serving import service

    token = os.environ.get("PIXELPROOF_TOKEN") or None  # an option would show in the process list
    app = service.create_app(pixelproof.load(run).with_threshold(threshold), token)
    listener, address = service.listen(host, port, token)
    print(address, flush=True)
    note(f"Try: curl -F file=@photo.jpg {address}/predict")
    service.serve(app, listener)


@commands.command()
def export(
    run: RunFolder,
    to: Annotated[Path, option("A new folder.", None, "DIR")],
    precision: Annotated[
        str | None, option("Of the model.", None, "int8|fp32", show_default="as tested")
    ] = None,
    data: Annotated[
        str | None, option("Where the run's images are, if they have moved.", None, "DATA")
    ] = None,
    threshold: Threshold = None,
) -> None:
    """Write a model, a script, a web page and a model card that need no pixelproof."""
    result = pixelproof.export(run, to, precision=precision, data=data, threshold=threshold)
    say(result.agreement)
    say(f"Exported in {result.precision} to {result.folder}")
    say(f"Start with {result.folder / 'README.md'}")
