"""`pixelproof drift`."""

from typing import Annotated, Any

import typer

from pixelproof.cli.commands.audit import Report
from pixelproof.cli.options import Images, RunFolder, option, with_options
from pixelproof.cli.output import Format, FormatOption, note, say, show_json, show_table
from pixelproof.options import Options

commands = typer.Typer()

_MOST_ROWS = 5
_GROUPS = "What else makes new images count once: folder, a regular expression or time:30s."


@commands.command()
@with_options("weights", "device", "pictures", first=("pictures",))
def drift(
    run: RunFolder,
    paths: Images,
    output: FormatOption = Format.TABLE,
    report: Report = None,
    groups: Annotated[
        str | None, option(_GROUPS, None, "folder|REGEX", show_default="as in the run")
    ] = None,
    **options: Any,
) -> None:
    """Say whether new images differ from the training images, and how. They need no labels."""
    from pixelproof.pipeline.drift import run_drift
    from pixelproof.run.saved import load

    found = run_drift(load(run), paths, Options.parse(groups=groups, **options), report)
    if output is Format.JSON:
        show_json(found.to_json())
    else:
        show_table(*found.rows(), align="lrr")
        say()
        shown = [[each.path, each.how] for each in found.most_changed[:_MOST_ROWS]]
        show_table(["most changed" if found.changed else "most unusual", "how"], shown)
        say()
        verdict, *others = found.findings
        say(verdict.statement, "bold")
        for each in others:
            say(f"- {each.statement}")
    if report:
        note(f"Report: {report}")
