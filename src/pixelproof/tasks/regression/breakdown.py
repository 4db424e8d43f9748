"""A regression's errors by range of values, for the terminal and a report."""

from dataclasses import dataclass

import numpy as np

from pixelproof.charts import MOST_DOTS, Chart, Point, log_axis, value_axis
from pixelproof.findings import Finding
from pixelproof.stats.estimates import Floats
from pixelproof.stats.wording import amount, percent
from pixelproof.tasks.page import Section, TaskPage
from pixelproof.tasks.regression.findings import intervals, stray_values
from pixelproof.tasks.regression.metrics import covered, has_intervals, residuals
from pixelproof.tasks.regression.records import Errors
from pixelproof.tasks.regression.values import Values
from pixelproof.tasks.table import ScoredTable

ERRORS = Section(
    id="errors",
    name="Errors",
    title="How far off are the answers?",
    template="regression/templates/errors.html",
)


@dataclass(frozen=True, kw_only=True)
class ValueBreakdown:
    values: Values
    residuals: Errors

    def findings(self) -> list[Finding | None]:
        return [stray_values(self.residuals.strays), intervals(self.residuals, "new images")]

    def rows(self) -> tuple[list[str], list[list[str]]]:
        rows = [
            [
                each.name,
                f"{each.images:,}",
                amount(each.error),
                amount(each.bias, each.error),
                "-" if each.covered is None else percent(each.covered / each.images),
            ]
            for each in self.residuals.ranges
        ]
        return ["true value", "images", "mean error", "bias", "within interval"], rows

    def page(self, table: ScoredTable, images: str) -> TaskPage:
        values = {
            "errors": self.residuals,
            "answered": images,
            "scatter": _charts(table, self.values),
            "drawn": f"{MOST_DOTS} of the {len(table):,}" if len(table) > MOST_DOTS else "the",
        }
        return TaskPage(sections=[ERRORS], values=values)


def _charts(table: ScoredTable, values: Values) -> dict[str, Chart]:
    truth, answers, misses = table.truth, table.answers["value"], residuals(table)
    inside, rows = covered(table), np.arange(min(len(truth), MOST_DOTS))  # in no order

    def dots(xs: Floats, ys: Floats) -> dict[str, list[Point]]:
        kinds = {"within its interval": rows[inside[rows]], "outside it": rows[~inside[rows]]}
        if not has_intervals(table):
            kinds = {"": rows}
        return {
            name: [
                Point(
                    float(xs[row]),
                    float(ys[row]),
                    f"True {values.text(float(truth[row]))}, "
                    f"predicted {values.text(float(answers[row]))}",
                )
                for row in some
            ]
            for name, some in kinds.items()
        }

    both = np.concatenate([truth[rows], answers[rows]])
    low, high, furthest = float(both.min()), float(both.max()), float(np.abs(misses[rows]).max())
    axis = log_axis if len(values.scales) > 1 and 0 < 30 * low < high else value_axis
    across, upward = axis("True value", low, high), axis("Predicted value", low, high)
    residual = value_axis("Predicted minus true", -furthest, furthest)
    return {
        "Predicted against true": Chart(
            across, upward, dots(truth, answers), joined=False, diagonal=True
        ),
        "Residuals": Chart(upward, residual, dots(answers, misses), joined=False),
    }
