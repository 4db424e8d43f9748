"""`pixelproof audit` and `pixelproof evaluate`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import pixelproof
from pixelproof.cli import options
from pixelproof.cli.output import Format, FormatOption, note, say, show_json, show_table

if TYPE_CHECKING:
    from pixelproof.run.findings import Evaluation, Findings

commands = typer.Typer()

_MOST_ROWS = 10

Report = Annotated[Path | None, options.option("A new HTML file to write as well.", None, "FILE")]


@commands.command()
def audit(
    data: options.Data,
    output: FormatOption = Format.TABLE,
    report: Report = None,
    no_pictures: options.NoPictures = False,
    groups: options.Groups = None,
    weights: options.Weights = None,
    device: options.Device = None,
    corrections: options.Corrections = None,
    channels: options.Channels = None,
    channel_pattern: options.ChannelPattern = None,
    class_level: options.ClassLevel = None,
    path_column: options.PathColumn = None,
    label_column: options.LabelColumn = None,
    split_column: options.SplitColumn = None,
) -> None:
    """Find unreadable files, duplicates, leaks and suspect labels."""
    layout = pixelproof.Layout(
        class_level=class_level,
        path_column=path_column,
        label_column=label_column,
        split_column=split_column,
        channel_pattern=channel_pattern,
    )
    findings = pixelproof.audit(
        data,
        groups=groups,
        channels=channels,
        corrections=corrections,
        weights=weights,
        device=device,
        layout=layout,
        report=report,
        pictures=not no_pictures,
    )
    (show_json if output is Format.JSON else _show_findings)(findings)
    if report:
        note(f"Report: {report}")


@commands.command()
def evaluate(
    run: options.RunFolder,
    data: options.Data,
    output: FormatOption = Format.TABLE,
    report: Report = None,
    no_pictures: options.NoPictures = False,
    groups: options.Groups = None,
    weights: options.Weights = None,
    device: options.Device = None,
    class_level: options.ClassLevel = None,
    path_column: options.PathColumn = None,
    label_column: options.LabelColumn = None,
) -> None:
    """Score a saved run on new labelled images."""
    layout = pixelproof.Layout(
        class_level=class_level, path_column=path_column, label_column=label_column
    )
    result = pixelproof.evaluate(
        run,
        data,
        groups=groups,
        weights=weights,
        device=device,
        layout=layout,
        report=report,
        pictures=not no_pictures,
    )
    for reason, count in Counter(each["reason"] for each in result["left_out"]).items():
        note(f"Left out {count:,}: {reason}.")
    (show_json if output is Format.JSON else _show_evaluation)(result)
    if report:
        note(f"Report: {report}")


def _show_findings(findings: "Findings") -> None:
    from pixelproof.stats.wording import listed, percent

    for sentence in (findings["description"], *findings["notes"]):
        note(sentence)
    usable = sum(each["images"] for each in findings["classes"])
    balance = [
        [c["name"], f"{c['images']:,}", percent(c["images"] / usable), f"{c['groups']:,}"]
        for c in findings["classes"]
    ]
    show_table(["class", "images", "share", "groups"], balance, align="lrrr")
    if findings["swallowed"]:
        say(f"One group held most of {listed(findings['swallowed'])}, and had to be divided.")

    _section(
        "Unreadable files",
        ["path", "reason"],
        [[e["path"], e["reason"]] for e in findings["unreadable"]],
    )
    for title, clusters in (
        ("Sets of duplicates", findings["duplicates"]),
        ("Copies with conflicting labels", findings["conflicts"]),
        ("Groups of related images", findings["groups"]),
    ):
        _section(title, ["images", "paths"], [[str(len(c)), listed(c, most=2)] for c in clusters])
    _section(
        "Supplied test images with a relative in training",
        ["kind", "test", "training"],
        [[each["kind"], each["test"], each["train"]] for each in findings["leaks"]],
    )
    _section(
        "Suspect labels",
        ["path", "label", "suggested", "probability", "part"],
        [
            [e["path"], e["label"], e["suggested"], percent(e["probability"]), e["part"]]
            for e in findings["suspect_labels"]
        ],
    )
    _section(
        "Possible shortcuts",
        ["clue", "balanced accuracy alone", "chance"],
        [
            [each["clue"], percent(each["score"]["balanced_accuracy"]), percent(each["chance"])]
            for each in findings["shortcuts"]
        ],
    )


def _section(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    say(f"\n{title}: {len(rows) or 'none'}", "bold")
    if rows:
        show_table(header, rows[:_MOST_ROWS])
    if len(rows) > _MOST_ROWS:
        say(f"and {len(rows) - _MOST_ROWS:,} more; --format json lists them all.", "dim")


def _show_evaluation(result: "Evaluation") -> None:
    from pixelproof.stats.wording import percent, span

    rows = [
        [
            name,
            f"{part['found']:,} of {part['images']:,}",
            percent(part["found"] / part["images"]),
            span(interval),
        ]
        for name, part in result["per_class"].items()
        if (interval := part["recall_interval"])
    ]
    show_table(["class", "found", "recall", "95% interval"], rows, align="lrrr")
    say()
    say(result["conclusion"])
