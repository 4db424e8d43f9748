"""`pixelproof audit` and `pixelproof evaluate`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pixelproof.cli.options import READING_OPTIONS, Data, RunFolder, option, with_options
from pixelproof.cli.output import Format, FormatOption, note, say, show_json, show_table
from pixelproof.cli.results import show_evaluation
from pixelproof.options import Options

if TYPE_CHECKING:
    from pixelproof.run.audit import Audit

commands = typer.Typer()

_MOST_ROWS = 10
_SHARED = ("groups", "weights", "device", "pictures")
_SET_BY_THE_RUN = ("corrections", "channels", "channel_pattern")

_NOT_SET_BY_THE_RUN = [name for name in READING_OPTIONS if name not in _SET_BY_THE_RUN]
Report = Annotated[Path | None, option("A new HTML file to write as well.", None, "FILE")]


@commands.command()
@with_options("task", "good", *_SHARED, *READING_OPTIONS, first=("task", "groups", "label_column"))
def audit(
    data: Data, output: FormatOption = Format.TABLE, report: Report = None, **options: Any
) -> None:
    """Find unreadable files, duplicates, leaks and suspect labels."""
    from pixelproof.pipeline.audit import run_audit
    from pixelproof.run.serialisation import to_json

    found = run_audit(data, Options.parse(**options), report)
    if output is Format.JSON:
        show_json(to_json(found))
    else:
        _show_audit(found)
    if report:
        note(f"Report: {report}")


@commands.command()
@with_options(*_SHARED, *_NOT_SET_BY_THE_RUN, first=("groups", "label_column", "pictures"))
def evaluate(
    run: RunFolder,
    data: Data,
    output: FormatOption = Format.TABLE,
    report: Report = None,
    **options: Any,
) -> None:
    """Score a saved run on new labelled images."""
    from pixelproof.pipeline.evaluate import run_evaluation
    from pixelproof.run.saved import load

    evaluation = run_evaluation(load(run), data, Options.parse(**options), report)
    show_evaluation(evaluation, output)
    if report:
        note(f"Report: {report}")


def _show_audit(found: "Audit") -> None:
    from pixelproof.stats.wording import listed, percent
    from pixelproof.tasks import TASKS

    for sentence in (found.description, *found.notes):
        note(sentence)
    usable, task = found.usable_images, TASKS[found.task]
    metric = task.metric.leading(found.clues[0].score) if found.clues else task.metric
    balance = [
        [each.name, f"{each.images:,}", percent(each.images / usable), f"{each.groups:,}"]
        for each in found.classes
    ]
    show_table([task.subset_noun, "images", "share", "groups"], balance, align="lrrr")
    if found.swallowed:
        say(f"Most images of {listed(found.swallowed)} are related, so their group must be split.")

    _section("Unreadable files", ["path", "reason"], [[e.path, e.reason] for e in found.unreadable])
    alike = {paths[0] for paths in found.look_alikes}
    for title, clusters in (
        ("Sets of duplicates", found.duplicates),
        ("Copies with conflicting labels", found.conflicts),
        ("Groups of related images", [each for each in found.groups if each[0] not in alike]),
        ("Groups of look-alikes, which may show different subjects", found.look_alikes),
    ):
        _section(title, ["images", "paths"], [[str(len(c)), listed(c, most=2)] for c in clusters])
    _section(
        "Related pairs across the supplied split",
        ["kind", "test", "training"],
        [[each.kind, each.test, each.train] for each in found.leaks],
    )
    if found.legend:
        say(f"\nFaults in the {found.legend.kind}: {len(found.flaws) or 'none'}", "bold")
        for flaw in found.flaws:
            say(flaw.note)
        return
    _section(
        "Suspect labels",
        ["path", "label", "suggested", "probability", "strength", "part"],
        [
            [
                e.path,
                e.label,
                e.suggested,
                percent(e.probability) if e.probability else "",
                e.strength,
                e.part,
            ]
            for e in found.suspect_labels
        ],
    )
    say(f"\nPossible shortcuts: {len(found.shortcuts) or 'none'}", "bold")
    clues = [
        [
            each.clue,
            metric.text(each.score),
            metric.number(each.chance),
            "possible shortcut" if each in found.shortcuts else "",
        ]
        for each in found.clues
    ]
    if clues:
        show_table(["clue", f"{metric.name} alone", "chance", ""], clues, align="lrr")


def _section(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    say(f"\n{title}: {len(rows) or 'none'}", "bold")
    if rows:
        show_table(header, rows[:_MOST_ROWS])
    if len(rows) > _MOST_ROWS:
        say(f"and {len(rows) - _MOST_ROWS:,} more; --format json lists them all.", "dim")
