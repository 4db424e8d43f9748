"""The charts that every task's report has."""

from collections.abc import Sequence

from pixelproof.charts import Chart, Point, count_axis, share_axis, value_axis
from pixelproof.checks.learning_curve import CurvePoint
from pixelproof.nets.history import Epoch
from pixelproof.stats.scores import Metric
from pixelproof.stats.wording import counted


def learning_chart(curve: Sequence[CurvePoint], metric: Metric) -> Chart:
    estimates = [metric.of(each.score) for each in curve]
    points = [
        Point(
            each.groups,
            estimate.value,
            f"{counted(each.groups, 'group')}, {counted(each.images, 'image')}: "
            f"{metric.text(each.score)} ({metric.span(each.score)})",
            estimate.interval,
        )
        for each, estimate in zip(curve, estimates, strict=True)
    ]
    low, high = min(each.low for each in estimates), max(each.high for each in estimates)
    upward = share_axis(metric.title, low) if metric.best else value_axis(metric.title, 0, high)
    return Chart(count_axis("Groups learned from", curve[-1].groups), upward, {"": points})


def loss_chart(epochs: Sequence[Epoch]) -> Chart:
    losses: dict[str, list[float | None]] = {
        "training": [each.training_loss for each in epochs],
        "held back": [each.validation_loss for each in epochs],
    }
    lines = {
        name: [
            Point(number, loss, f"Epoch {number}, {name}: {loss:.3f}")
            for number, loss in enumerate(values, start=1)
            if loss is not None
        ]
        for name, values in losses.items()
        if any(each is not None for each in values)
    }
    highest = max(0.01, *(point.y for line in lines.values() for point in line))
    return Chart(count_axis("Epoch", len(epochs)), value_axis("Loss", 0, highest), lines)
