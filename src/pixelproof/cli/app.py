"""The `pixelproof` command, and the one place where bad input becomes a message."""

import io
import sys

import typer

from pixelproof.cli.commands import (
    audit,
    backprop,
    colour,
    compare,
    drift,
    experiment,
    explore,
    filter,
    light,
    predict,
    score,
    serve,
    suggest,
    summary,
    tone,
    train,
)
from pixelproof.cli.output import complain
from pixelproof.errors import InputError

app = typer.Typer(
    help="A folder of images in; a model out, with a score that holds on new images.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_SECTIONS = {
    "Models": (train, predict, audit, suggest, compare, drift, serve, explore),
    "Models from other tools": (score,),
    "Networks": (summary, backprop, experiment),
    "Colour, light and filters": (colour, tone, light, filter),
}
for section, modules in _SECTIONS.items():
    for module in modules:
        for command in (*module.commands.registered_commands, *module.commands.registered_groups):
            command.rich_help_panel = section
        app.add_typer(module.commands)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # on Windows, a file or pipe would get a code page
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        app()
    except InputError as error:
        complain(str(error))
        sys.exit(2)
    except OSError as error:
        complain(f"{error}. Check the path, your right to use it, and the free disk space.")
        sys.exit(2)
