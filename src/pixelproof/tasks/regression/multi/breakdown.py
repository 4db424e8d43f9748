"""Each column's figures and findings, for the terminal and a report."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from pixelproof.findings import Advice, Finding, Level
from pixelproof.stats.scores import Score
from pixelproof.stats.wording import amount, percent, quoted, span
from pixelproof.tasks.page import TaskPage
from pixelproof.tasks.regression.breakdown import ERRORS, ValueBreakdown
from pixelproof.tasks.regression.metrics import COVERAGE

_FIGURES = {
    "mean_absolute_error": "mean absolute error",
    "r2": "R²",
    "coverage": f"within the {COVERAGE:.0%} interval",
}
_OF_THE_RUN = ("more images", "wide interval", "baseline")  # findings that replace general ones


@dataclass(frozen=True, kw_only=True)
class ColumnsBreakdown:
    columns: dict[str, ValueBreakdown]
    column_scores: dict[str, Score]

    def findings(self) -> list[Finding | None]:
        by_column = {name: each.findings() for name, each in self.columns.items()}
        return joined_findings(by_column, self.column_scores)

    def rows(self) -> tuple[list[str], list[list[str]]]:
        return score_rows(self.column_scores)


def scores_of(columns: Iterable[str], whole: Score) -> dict[str, Score]:
    """Each column's own figures, under the keys that a run of that column would give them."""

    def of_column(name: str) -> Score:
        found = {key: whole.metrics.get(f"{key}_{name}") for key in _FIGURES}
        return Score(whole.images, whole.groups, {key: e for key, e in found.items() if e})

    return {name: of_column(name) for name in columns}


def score_rows(scores: Mapping[str, Score]) -> tuple[list[str], list[list[str]]]:
    def cell(score: Score, key: str) -> str:
        if not (each := score.metrics.get(key)):
            return "-"
        if key == "coverage":
            return f"{percent(each.value)} ({span(each.interval)})"
        text = "{:.2f}".format if key == "r2" else amount
        return f"{text(each.value)} ({text(each.low)} to {text(each.high)})"

    keys = [key for key in _FIGURES if any(key in each.metrics for each in scores.values())]
    rows = [[name, *(cell(score, key) for key in keys)] for name, score in scores.items()]
    return ["column", *(_FIGURES[key] for key in keys)], rows


def joined_findings(
    by_column: Mapping[str, Iterable[Finding | None]], scores: Mapping[str, Score]
) -> list[Finding | None]:
    found = [_about(name, each) for name, own in by_column.items() for each in filter(None, own)]
    return [*found, _unlearned(scores)]


def _about(column: str, finding: Finding) -> Finding:
    """A table gives each column's verdict, so only its doubts and gains join the conclusion."""
    if finding.key in _OF_THE_RUN:
        return finding
    statement, advice = finding.statement, finding.advice
    return replace(
        finding,
        key=f"{finding.key} of {column}",
        statement=f"For '{column}', {statement[:1].lower()}{statement[1:]}",
        advice=advice and replace(advice, action=f"{advice.action} (column '{column}')"),
        in_conclusion=finding.level not in (Level.VERDICT, Level.CONTEXT),
    )


def _unlearned(scores: Mapping[str, Score]) -> Finding | None:
    """The other columns can hide one from the headline."""
    r2 = {name: score.metrics.get("r2") for name, score in scores.items()}
    if not (names := [name for name, each in r2.items() if each and each.low <= 0]):
        return None
    return Finding(
        key="unlearned columns",
        level=Level.DOUBT,
        section="errors",
        statement=f"For {quoted(names)}, the model is not clearly better than always giving the "
        "mean.",
        advice=Advice(
            f"Do not rely on {quoted(names)} yet",
            "Check that you can tell those values by eye, and add images in which they differ.",
        ),
    )


def joined_page(pages: Mapping[str, TaskPage], images: str) -> TaskPage:
    values = {
        "answered": images,
        "columns": {name: page.values for name, page in pages.items()},
        "column_rows": lambda whole: score_rows(scores_of(pages, whole)),
    }
    section = replace(ERRORS, template="regression/templates/columns.html")
    return TaskPage(sections=[section], values=values)
