"""What a notebook shows for a run and for its predictions."""

from collections.abc import Iterable, Sequence
from html import escape

from pixelproof.run.evidence import Evidence
from pixelproof.stats.scores import Score
from pixelproof.stats.wording import counted, errors, percent, span

MOST_ROWS = 20


def run_html(evidence: Evidence, report: str) -> str:
    rows = [
        [
            f"{name} (chosen)" if name == evidence["chosen"] else name,
            _score_text(model["common_validation"]),
            _score_text(model["test"]),
            errors(model["test"]) if model["test"] else "",
            f"{model['parameters']:,}",
        ]
        for name, model in evidence["models"].items()
    ]
    header = ["Model", "Validation", "Test", "Test errors", "Parameters"]
    return (
        table_html("Balanced accuracy, with its 95% interval", header, rows)
        + f"<p style='max-width: 48em'>{escape(evidence['conclusion'])}</p>"
        + f"<p>Report: <code>{escape(report)}</code></p>"
    )


def rows_caption(count: int, noun: str) -> str:
    return counted(count, noun) + (f"; the first {MOST_ROWS}" if count > MOST_ROWS else "")


def table_html(caption: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        return "".join(f"<{tag} style='text-align: left'>{escape(each)}</{tag}>" for each in cells)

    body = "".join(f"<tr>{line('td', row)}</tr>" for row in rows)
    return (
        f"<table style='margin-left: 0'><caption style='text-align: left'>{escape(caption)}"
        f"</caption><thead><tr>{line('th', header)}</tr></thead><tbody>{body}</tbody></table>"
    )


def _score_text(score: Score | None) -> str:
    if score is None:
        return "not scored"
    return f"{percent(score['balanced_accuracy'])} ({span(score['balanced_accuracy_interval'])})"
