"""The `pixelproof` command, and the one place where bad input becomes a message."""

import importlib
import pkgutil
import sys

import typer

from pixelproof.cli import commands
from pixelproof.cli.output import complain
from pixelproof.errors import InputError

app = typer.Typer(
    help="A folder of labelled images in; a classifier out, with a score that holds on new images.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in pkgutil.iter_modules(commands.__path__):
    app.add_typer(importlib.import_module(f"{commands.__name__}.{module.name}").commands)


def main() -> None:
    try:
        app()
    except InputError as error:
        complain(str(error))
        sys.exit(2)
    except OSError as error:
        complain(f"{error}. Check the path, your right to use it, and the free disk space.")
        sys.exit(2)
