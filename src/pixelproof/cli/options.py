"""Arguments and options that several commands share, so that they agree in name and help."""

from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any, get_args

import typer
from rich.markup import escape

from pixelproof.options import INFO, READING, Options

Command = Callable[..., None]

READING_OPTIONS = [name for name, info in INFO.items() if info.panel == READING]


def option(text: str, panel: str | None = None, metavar: str | None = None, **more: Any) -> Any:
    return typer.Option(help=text, rich_help_panel=panel, metavar=metavar, **more)


Data = Annotated[
    str,
    typer.Argument(
        metavar="DATA",
        help="A folder, table or archive of labelled images, here or at an address; or mnist.",
    ),
]
RunFolder = Annotated[Path, typer.Argument(metavar="RUN", help="A folder that train wrote.")]
Images = Annotated[
    list[str], typer.Argument(metavar="PATH...", help="Images, or folders to search to any depth.")
]
Threshold = Annotated[
    str | None,
    option(
        "The probability or score from which an answer counts.",
        None,
        "T|CLASS=T",
        show_default="the run's",
    ),
]
Out = Annotated[
    Path | None, option("A new folder for the run.", None, "RUN", show_default="runs/NAME")
]


def with_options(*names: str, first: Sequence[str] = ()) -> Callable[[Command], Command]:
    """Give a command these fields of `Options`, which it receives as `**options`.

    Those that are `first` leave their panels for the top of the help, beside the command's own.
    """
    parameters = [_parameter(name, None) for name in first]
    others = (name for name in INFO if name in names and name not in first)
    parameters += [_parameter(name, INFO[name].panel) for name in others]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**given: Any) -> None:
            switches = {name: not given.pop(f"no_{name}") for name in names if name not in given}
            command(**given, **switches)

        *own, _ = signature(command).parameters.values()
        vars(run)["__signature__"] = signature(command).replace(parameters=[*own, *parameters])
        run.__annotations__ = {each.name: each.annotation for each in (*own, *parameters)}
        return run

    return decorate


def _parameter(name: str, panel: str | None) -> Parameter:
    info, field = INFO[name], next(each for each in fields(Options) if each.name == name)
    kinds = (each for each in (int, float) if each in (field.type, *get_args(field.type)))
    default, kind = field.default, next(kinds, str)
    text = escape(info.help)  # or the brackets of a regular expression would pass for markup
    if isinstance(default, bool):
        name, default = f"no_{name}" if default else name, False
        flag = f"--{name.replace('_', '-')}"
        annotation: Any = Annotated[bool, typer.Option(flag, help=text, rich_help_panel=panel)]
    else:
        metavar, shown = info.metavar or "|".join(info.choices), info.shown_default or True
        about = option(text, panel, metavar, show_default=shown, envvar=info.envvar)
        annotation = Annotated[kind | None, about]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
