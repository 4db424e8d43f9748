"""`pixelproof backprop`."""

from typing import Annotated

import typer

from pixelproof.cli.output import Format, FormatOption, say, show_json, show_table
from pixelproof.nets.tape import Backprop

commands = typer.Typer()


@commands.command()
def backprop(
    spec: Annotated[
        str | None,
        typer.Argument(
            metavar="[SPEC]",
            help='A small dense SPEC, such as "dense(2) relu dense(1)". '
            "Left out: y = max(w1 x1 + w2 x2 + b1, w3 x3 + w4 x4 + b2).",
        ),
    ] = None,
    inputs: Annotated[str | None, typer.Option(help="Such as 2,-1,3,1.")] = None,
    weights: Annotated[str | None, typer.Option(help="Layer by layer, then unit by unit.")] = None,
    biases: Annotated[str | None, typer.Option(help="In the same order.")] = None,
    target: Annotated[
        str, typer.Option(help="One value for each output; after softmax, a class from 0.")
    ] = "1",
    rate: Annotated[float, typer.Option(help="The learning rate.")] = 0.1,
    seed: Annotated[int, typer.Option(min=0, help="Draws a SPEC's weights if none are given.")] = 0,
    output: FormatOption = Format.TABLE,
) -> None:
    """Follow a forward pass, each local derivative and one descent step."""
    from pixelproof.nets.backprop import dense_network, max_of_sums

    x, w, b = _numbers(inputs, "inputs"), _numbers(weights, "weights"), _numbers(biases, "biases")
    wanted = _numbers(target, "target", 1 if spec is None else None) or []
    if spec is None:
        result = max_of_sums(x, wanted, weights=w, biases=b, rate=rate)
    else:
        x = [2, -1] if x is None else x
        result = dense_network(spec, x, wanted, weights=w, biases=b, rate=rate, seed=seed)
    if output is Format.JSON:
        show_json(result.as_json())
    else:
        _show(result)


def _numbers(text: str | None, option: str, count: int | None = None) -> list[float] | None:
    from pixelproof import pixels

    return None if text is None else pixels.parse_numbers(text, f"--{option}", count)


def _show(result: Backprop) -> None:
    for kind in ("input", "parameter"):
        given = (
            f"{node.name} = {_short(node.value)}" for node in result.nodes if node.kind == kind
        )
        say(f"{kind.capitalize()}s: {', '.join(given)}")
    say("\n1. Forward", "bold")
    computed = [(n.name, _short(n.value), n.formula) for n in result.nodes if n.formula]
    show_table(("Name", "Value", "From"), computed, align="lr")

    say("\n2. Backward: d cost / d a = (d cost / d b) * (d b / d a), summed over b", "bold")
    inputs = {node.name for node in result.nodes if node.kind == "input"}
    links = [
        (k.source, k.target, _short(k.upstream), _short(k.local), _short(k.product))
        for k in result.links
        if k.source not in inputs
    ]
    show_table(("a", "b", "d cost / d b", "d b / d a", "Product"), links, align="llrrr")

    say(f"\n3. Descent: new = old - {result.rate:g} * gradient", "bold")
    updates = [
        (u.name, _short(u.before), _short(u.gradient), _short(u.after)) for u in result.updates
    ]
    show_table(("Parameter", "Old", "Gradient", "New"), updates, align="lrrr")
    say(f"\n{result.conclusion}")


def _short(value: float) -> str:
    from pixelproof import pixels

    return pixels.format_number(value, 9)
