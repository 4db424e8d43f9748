"""Prints docs/commands.md, from the commands themselves. `make docs` renews that page."""

from enum import EnumType
from typing import get_args, get_type_hints

import typer.main
from rich.text import Text

from pixelproof.cli.app import app

OPENING = """# Commands

This page repeats each command's `--help`. Results go to standard output, and progress to standard
error. Bad input gets one message, and exit status 2.
"""


def commands(group=None, words=("pixelproof",)):
    """Each command that does something, with the words that call it."""
    for name, command in (group or typer.main.get_command(app)).commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, (*words, name))
        else:
            yield " ".join((*words, name)), command


def reference():
    described = {}  # for each row, the command under which it stands
    sections = [_section(name, command, described) for name, command in commands()]
    return "\n".join([OPENING, *sections])


def _section(name, command, described):
    title = name.removeprefix("pixelproof ")
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    call = " ".join([name, *(_spelling(each, command) for each in arguments)])
    lines = [f"## {title}", "", f"`{call}`", "", " ".join(command.help.split()), ""]
    rows, shared = [], {}
    for each in command.params:
        row = _row(each, command)
        home = described.setdefault(row, title)
        if home == title:
            rows.append(row)
        else:
            shared.setdefault(home, []).append(f"`{_spelling(each, command).split()[0]}`")
    if rows:
        lines += ["| Argument | Meaning | Default |", "|---|---|---|", *rows, ""]
    for home, names in shared.items():
        lines += [f"As for [{home}](#{home.replace(' ', '-')}): {', '.join(names)}.", ""]
    return "\n".join(lines)


def _row(parameter, command):
    # A bar would end the cell, and GitHub and the site escape it differently.
    spelling = _spelling(parameter, command).replace("|", "`, `")
    meaning = Text.from_markup(parameter.help or "").plain
    return f"| `{spelling}` | {meaning} | {_default(parameter)} |"


def _spelling(parameter, command):
    if parameter.param_type_name == "argument":
        return parameter.metavar or parameter.name.upper()
    flags = " / ".join([*parameter.opts, *parameter.secondary_opts])
    if parameter.is_flag:
        return flags
    kind = get_type_hints(command.callback)[parameter.name]
    if isinstance(kind, EnumType):
        return f"{flags} {'|'.join(kind)}"
    is_number = {kind, *get_args(kind)} & {int, float}
    return f"{flags} {parameter.metavar or ('N' if is_number else parameter.name.upper())}"


def _default(parameter):
    if isinstance(parameter.show_default, str):
        return parameter.show_default
    if getattr(parameter, "secondary_opts", None):
        return f"`{(parameter.opts if parameter.default else parameter.secondary_opts)[0]}`"
    unset = parameter.required or parameter.default is None or parameter.default is False
    return "" if unset else f"`{parameter.default}`"


if __name__ == "__main__":
    print(reference(), end="")
