"""What a notebook or `print` shows for a run, its predictions, an audit and an evaluation."""

import re
from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

from pixelproof.characters import UNPRINTABLE
from pixelproof.findings import Finding, concluding
from pixelproof.run.evidence import Evidence
from pixelproof.stats.scores import Score
from pixelproof.stats.wording import counted, listed

MOST_ROWS = 20


def run_html(evidence: Evidence, findings: Sequence[Finding], report: str) -> str:
    metric = evidence.metric.leading(evidence.headline)

    def text(score: Score | None) -> str:
        return f"{metric.text(score)} ({metric.span(score)})" if score else "not scored"

    rows = [
        [
            f"{name} (chosen)" if name == evidence.chosen else name,
            text(model.validation),
            text(model.test),
            model.test.errors_text if model.test else "",
            f"{model.parameters:,}",
        ]
        for name, model in evidence.models.items()
    ]
    header = ["Model", "Validation", "Test", "Test errors", "Parameters"]
    lines = "".join(f"<li>{escape(each.text)}</li>" for each in concluding(findings))
    return (
        table_html(f"{metric.title}, with its 95% interval", header, rows)
        + f"<ul style='max-width: 48em'>{lines}</ul><p>Report: <code>{escape(report)}</code></p>"
    )


class Summarised(dict[str, Any]):
    """A dict whose lists, which may run to thousands of paths, show by their length."""

    def __str__(self) -> str:
        lines = text_table(
            [key, _brief(value)] for key, value in self.items() if key != "conclusion"
        )
        return f"{self.get('conclusion', '')}\n\n{lines}".strip()

    def _repr_html_(self) -> str:
        rows = ([key, _brief(value)] for key, value in self.items())
        return table_html("A dict: look up a key for all that it holds", ["Key", "Value"], rows)


def _brief(value: object) -> str:
    if isinstance(value, list) and value and all(isinstance(each, str | float) for each in value):
        return listed([_brief(each) for each in value], most=8)
    if isinstance(value, list | dict):
        return counted(len(value), "entry", "entries") if value else "none"
    return f"{value:.3f}" if isinstance(value, float) else str(value)


def rows_caption(count: int, noun: str) -> str:
    return counted(count, noun) + (f"; the first {MOST_ROWS}" if count > MOST_ROWS else "")


def text_table(rows: Iterable[Sequence[str]]) -> str:
    cells = [[re.sub(f"[\n{UNPRINTABLE}]", "\ufffd", cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def table_html(caption: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        return "".join(f"<{tag} style='text-align: left'>{escape(each)}</{tag}>" for each in cells)

    body = "".join(f"<tr>{line('td', row)}</tr>" for row in rows)
    return (
        f"<table style='margin-left: 0'><caption style='text-align: left'>{escape(caption)}"
        f"</caption><thead><tr>{line('th', header)}</tr></thead><tbody>{body}</tbody></table>"
    )
