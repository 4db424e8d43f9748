"""Backpropagation, one number at a time."""

from dataclasses import dataclass
from statistics import fmean
from typing import Any

from nicegui import ui

from pixelproof.explorer import frame
from pixelproof.explorer.widgets import Chart, Live, Table, slider, text_field
from pixelproof.explorer.widgets.chart import Series
from pixelproof.nets.backprop import TIE, max_of_sums
from pixelproof.nets.tape import Backprop, Link, Node
from pixelproof.pixels import format_number, parse_numbers

_FIELDS = {  # each with its count of numbers, and the worked example's
    "Inputs x1 to x4": (4, "2, -1, 3, 1"),
    "Weights w1 to w4": (4, "1.5, 0.5, -1, 2"),
    "Biases b1 and b2": (2, "0.5, 1.5"),
    "Target": (1, "1"),
    "Learning rate": (1, "0.1"),
}
_FILLS = {"input": "#F4F6F8", "parameter": "#FDF3DC", "computed": "#EAF4FA"}
_TEXT = {":fontSize": "rem(0.95)", ":lineHeight": "rem(1.15)"}
_LABEL = {
    "show": True,
    "color": "#1B2430",
    **_TEXT,
    "rich": {"gradient": {"color": "#B34700", "fontWeight": "bold", **_TEXT}},
    "borderRadius": 5,
    "padding": [4, 9],
}


@dataclass(frozen=True, kw_only=True)
class _Moment:
    """What has been worked out so far."""

    words: str
    values: frozenset[str]
    gradients: frozenset[str] = frozenset()
    links: tuple[Link, ...] = ()  # those in use at this step


def backprop_topic() -> None:
    def compute(at: float, *texts: str) -> tuple[Backprop, _Moment]:
        x, w, b, target, (rate,) = (
            parse_numbers(text, name, count)
            for text, (name, (count, _)) in zip(texts, _FIELDS.items(), strict=True)
        )
        worked = max_of_sums(x, target, weights=w, biases=b, rate=rate)
        return worked, _moments(worked, target[0])[int(at)]

    def draw(result: tuple[Backprop, _Moment]) -> None:
        worked, moment = result
        graph.show([_graph(worked, moment)])
        table.show(
            (
                u.name,
                format_number(u.before),
                *(format_number(n) if known else "?" for n in (u.gradient, u.after)),
            )
            for u in worked.updates
            for known in [u.name in moment.gradients]
        )
        card.notice.say(moment.words)

    last = len(_moments(max_of_sums(), 1)) - 1
    intro = "Values flow right; gradients flow back, multiplied by each link's own slope."
    with frame.section("Backpropagation, step by step", intro) as card:
        with card.controls:
            step = slider("Step", 0, last, 0)
            with ui.element("div").classes("button-pair"):
                back = ui.button("Back", on_click=lambda: step.set_value(max(step.value - 1, 0)))
                on = ui.button("Next", on_click=lambda: step.set_value(min(step.value + 1, last)))
                back.props("no-caps dense outline")
                on.props("no-caps dense unelevated")
            fields = [text_field(name, text) for name, (_, text) in _FIELDS.items()]
        with frame.figures("minmax(0, 1fr) max-content"):
            across, down = {"min": -0.4, "max": 4.4}, {"min": -0.5, "max": 9.5, "inverse": True}
            hidden = {"show": False}
            graph = Chart("The graph", x_axis=hidden | across, y_axis=hidden | down, height=30)
            graph.caption.text = "Each number, and under it ∂: the cost's gradient for it"
            graph.echart.options["grid"][":top"] = "0"
            table = Table("Updates", ("", "Now", "Gradient", "Next"))
        Live(compute, draw, step, *fields, notice=card.notice)


def _moments(worked: Backprop, target: float) -> list[_Moment]:
    known = frozenset(node.name for node in worked.nodes if node.kind != "computed")
    opening = (
        f"Inputs x, weights w and biases b are given, and y should be {format_number(target)}. "
        "Press Next."
    )
    moments = [_Moment(words=opening, values=known)]
    for node in (each for each in worked.nodes if each.kind == "computed"):
        known |= {node.name}
        formula, tie, _ = node.formula.replace("*", "×").partition(TIE)
        words = f"Forward: {node.name} = {formula} {_equals(node.value)}{tie}."
        links = tuple(link for link in worked.links if link.target == node.name)
        moments.append(_Moment(words=words, values=known, links=links))
    inputs = {node.name for node in worked.nodes if node.kind == "input"}
    is_tie = any(TIE in node.formula for node in worked.nodes)
    reached = frozenset({"cost"})
    for link in (each for each in worked.links if each.source not in inputs):
        reached |= {link.source}
        moments.append(
            _Moment(words=_chain(link, is_tie), values=known, gradients=reached, links=(link,))
        )
    closing = f"Each parameter moves by −{worked.rate:g} × its gradient. {worked.conclusion}"
    return [*moments, _Moment(words=closing, values=known, gradients=reached)]


def _chain(link: Link, is_tie: bool) -> str:
    source, target = link.source, link.target
    local, upstream = format_number(link.local), format_number(link.upstream)
    if target == "cost":
        return f"Backward: ∂cost/∂{source} = {local}, which is how far {source} is off."
    words = (
        f"Backward: ∂cost/∂{source} = ∂{target}/∂{source} × ∂cost/∂{target} = "
        f"{local} × {upstream} {_equals(link.product)}."
    )
    if target == "y" and is_tie:
        return (
            f"{words} The sums tie, so the max has no single slope; by convention c1 gets it all."
        )
    if target == "y" and not link.local:
        return f"{words} The max passes nothing to the smaller sum."
    return words


def _equals(value: float) -> str:
    """Such as "= 0.25" or "≈ 0.333"."""
    text = format_number(value)
    return f"≈ {text[1:]}" if text.startswith("≈") else f"= {text}"


def _places(worked: Backprop) -> dict[str, tuple[float, float]]:
    """(column, row) of each node of a tree: leaves get a row each, the others their mean."""
    places: dict[str, tuple[float, float]] = {}
    rows = iter(range(len(worked.nodes)))

    def place(name: str, column: int) -> float:
        sources = [link.source for link in worked.links if link.target == name]
        row = fmean([place(each, column - 1) for each in sources]) if sources else next(rows)
        places[name] = (column, row)
        return row

    place("cost", 4)
    return places


def _graph(worked: Backprop, moment: _Moment) -> Series:
    places, backward = _places(worked), bool(moment.gradients)
    colour = frame.RED if backward else frame.BLUE
    active = {link.source if backward else link.target for link in moment.links}
    links = [
        {"source": link.source, "target": link.target}
        | ({"lineStyle": {"color": colour, "width": 4}} if link in moment.links else {})
        for link in worked.links
    ]
    return {
        "type": "graph",
        "coordinateSystem": "cartesian2d",
        "label": _LABEL,
        "lineStyle": {"color": "#B8C0CC", "width": 1.5, "opacity": 1},
        "data": [
            _node(node, moment, colour if node.name in active else None)
            | {"value": places[node.name]}
            for node in worked.nodes
        ],
        "links": links,
    }


def _node(node: Node, moment: _Moment, outline: str | None) -> dict[str, Any]:
    value = _equals(node.value) if node.name in moment.values else "= ?"
    gradient = f"\n{{gradient|∂ {_equals(node.gradient)}}}" if node.name in moment.gradients else ""
    label = {
        "formatter": f"{node.name} {value}{gradient}",
        "backgroundColor": _FILLS[node.kind],
        "borderColor": outline or "#B8C0CC",
        "borderWidth": 2.5 if outline else 1,
    }
    return {"name": node.name, "symbolSize": 1, "label": label}
