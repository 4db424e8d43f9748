"""`pixelproof summary`."""

from typing import Annotated

import typer

from pixelproof.cli.output import Format, FormatOption, say, show_json, show_table
from pixelproof.nets.count import Summary

commands = typer.Typer()


@commands.command()
def summary(
    network: Annotated[
        str,
        typer.Argument(
            metavar="SPEC",
            help='Such as "conv(8,5) relu maxpool(2) flatten dense(10)"; or a model name, a run '
            "folder or a saved network.",
        ),
    ],
    shape: Annotated[
        str | None,
        typer.Option("--input", help="CxHxW, such as 1x28x28; or one number for a vector."),
    ] = None,
    classes: Annotated[
        int | None, typer.Option(min=1, help="Size the last layer to this many classes.")
    ] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Show the arithmetic with the numbers filled in.")
    ] = False,
    output: FormatOption = Format.TABLE,
) -> None:
    """Count a network's shapes, parameters, receptive fields and work."""
    from pixelproof.lessons.summary import summary as summarise

    result = summarise(network, shape, classes=classes)
    if output is Format.JSON:
        show_json(result.as_json())
        return
    header, *rows = result.table()
    show_table(header, rows, align="lrrrrr", bold_row=len(rows) - 1)
    if explain:
        _show_arithmetic(result)
    if result.notes:
        say("\n" + "\n".join(result.notes))


def _show_arithmetic(result: Summary) -> None:
    if not any(layer.arithmetic for layer in result.layers):
        say("\nThere is no arithmetic to show: --explain covers the sums of a SPEC's layers.")
    for number, layer in enumerate(result.layers, start=1):
        if layer.arithmetic:
            say(f"\n{number}. {layer.name}", "bold")
            say("\n".join(f"   {line}" for line in layer.arithmetic))
