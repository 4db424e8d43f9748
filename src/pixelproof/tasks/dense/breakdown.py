"""Areas or counts by class, for the terminal and a report."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pixelproof.charts import MOST_DOTS, MOST_LINES, Chart, Point, value_axis
from pixelproof.findings import Finding
from pixelproof.stats.wording import percent, span
from pixelproof.tasks.dense.drawing import colours
from pixelproof.tasks.dense.task import DenseTask
from pixelproof.tasks.page import Section
from pixelproof.tasks.per_class import ClassPart, absent
from pixelproof.tasks.table import ScoredTable

SECTION = Section(
    id="classes",
    name="Classes",
    title="How does each class do?",
    template="dense/templates/classes.html",
)


@dataclass(frozen=True, kw_only=True)
class DenseBreakdown:
    classes: tuple[str, ...]
    per_class: dict[str, ClassPart]
    figures: Mapping[str, str]  # the name of each metric of a class, by its key

    def findings(self) -> list[Finding | None]:
        return [absent(self.per_class, SECTION.id)]

    def rows(self) -> tuple[list[str], list[list[str]]]:
        first, *others = self.figures
        rows = []
        for name, part in self.per_class.items():
            if part.score:
                own = part.score.metrics
                cells = [percent(own[key].value) if key in own else "-" for key in others]
                lead = percent(own[first].value), span(own[first].interval)
                rows.append([name, f"{part.images:,}", *lead, *cells])
        lead_name, *names = self.figures.values()
        return ["class", "images", lead_name, "95% interval", *names], rows


def page_values(
    task: DenseTask, breakdown: DenseBreakdown, table: ScoredTable, images: str
) -> dict[str, Any]:
    """For `SECTION`."""
    lead = next(iter(task.figures))
    return {
        "answered": images,
        "figure_names": task.figures,
        "class_rows": sorted(breakdown.per_class.items(), key=lambda row: row[1].figure(lead)),
        "class_colours": colours(task.legend),
        "amount": task.amount,
        "scatter": {f"Predicted against true {task.amount}": _scatter(task, table)},
    }


def _scatter(task: DenseTask, table: ScoredTable) -> Chart:
    true, given = (table.answers[key][:, task.foreground] for key in ("true", "given"))
    names, lines = task.classes[task.foreground], {}
    largest = true.sum(axis=0).argsort(kind="stable")[::-1][:MOST_LINES]
    for at in largest:
        pairs = [pair for pair in zip(true[:, at], given[:, at], strict=True) if any(pair)]
        lines[names[at]] = [
            Point(float(x), float(y), f"{names[at]}: true {x:,.0f}, predicted {y:,.0f}")
            for x, y in pairs[: MOST_DOTS // len(largest)]
        ]
    highest = max([1.0, *(max(point.x, point.y) for line in lines.values() for point in line)])
    unit = " in pixels" if task.amount == "area" else ""
    across, upward = (
        value_axis(f"{e} {task.amount}{unit}", 0, highest) for e in ("True", "Predicted")
    )
    return Chart(across, upward, lines, joined=False, diagonal=True, colours=colours(task.legend))
