"""`pixelproof explore`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from pixelproof.cli.options import option, with_options
from pixelproof.cli.output import note
from pixelproof.options import Options

commands = typer.Typer()


@commands.command()
@with_options("weights")
def explore(
    run: Annotated[
        Path | None, typer.Argument(metavar="[RUN]", help="A folder that train wrote.")
    ] = None,
    data: Annotated[
        str | None, option("Labelled images to train on, or where the run's are now.", None, "DATA")
    ] = None,
    port: Annotated[
        int,
        option("The port to listen on.", None, "N", min=0, max=65535, show_default="a free one"),
    ] = 0,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Print the address without opening it.")
    ] = False,
    **options: Any,
) -> None:
    """Label, train and predict in the browser, and see every step from light to label."""
    from pixelproof.explorer.door import Door
    from pixelproof.explorer.launch import Launch

    launch = Launch.checked(run, data, Options.parse(**options).weights_folder)
    with Door(port) as door:
        # The port already listens, so a visitor waits while the web libraries load.
        print(door.address, flush=True)
        note("The explorer is at that address, for this account only. Press Ctrl+C to stop it.")
        if not no_browser:
            door.open_in_browser()

        from pixelproof.explorer.server import serve

        serve(launch, door)
