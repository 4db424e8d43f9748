"""A regression's part of a report: predicted against true, and the residuals."""

import numpy as np

from pixelproof.charts import Chart, Point, log_axis, value_axis
from pixelproof.stats.estimates import Floats
from pixelproof.tasks.base import Predicted
from pixelproof.tasks.page import Section, TaskPage
from pixelproof.tasks.regression.metrics import covered, residuals
from pixelproof.tasks.regression.records import Errors
from pixelproof.tasks.regression.values import Values

_MOST_POINTS = 500
_ERRORS = Section(
    id="errors",
    name="Errors",
    title="How far off are the answers?",
    template="regression/templates/errors.html",
)


def page(predicted: Predicted, errors: Errors, values: Values, images: str) -> TaskPage:
    count = len(predicted.targets)
    return TaskPage(
        sections=[_ERRORS],
        values={
            "errors": errors,
            "answered": images,
            "scatter": _charts(predicted, values),
            "drawn": f"{_MOST_POINTS} of the {count:,}" if count > _MOST_POINTS else "the",
        },
    )


def _charts(predicted: Predicted, values: Values) -> dict[str, Chart]:
    truth, answers, misses = predicted.targets, predicted.decoded["value"], residuals(predicted)
    inside, rows = covered(predicted), np.arange(min(len(truth), _MOST_POINTS))  # in no order

    def dots(xs: Floats, ys: Floats) -> dict[str, list[Point]]:
        kinds = {"within its interval": rows[inside[rows]], "outside it": rows[~inside[rows]]}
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
    residual = value_axis("Predicted less true", -furthest, furthest)
    return {
        "Predicted against true": Chart(
            across, upward, dots(truth, answers), joined=False, diagonal=True
        ),
        "Residuals": Chart(upward, residual, dots(answers, misses), joined=False),
    }
