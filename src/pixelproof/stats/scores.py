"""A model's metrics on one set of images, and how a metric is read."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from pixelproof.stats.estimates import Difference, Estimate
from pixelproof.stats.wording import amount, percent, points, span

_UNINFORMATIVE_WIDTH = 0.45  # of a share's interval: about half of the scale
_UNMEASURED = Estimate(0.5, (0.0, 1.0))


class Score:
    """Not a dataclass, because its JSON is flat: each metric's KEY stands beside KEY_interval."""

    def __init__(
        self, images: int, groups: int, metrics: Mapping[str, Estimate], errors: int | None = None
    ) -> None:
        self.images, self.groups, self.metrics = images, groups, metrics
        self.errors = errors  # None for a task whose answers are not simply right or wrong

    @property
    def errors_text(self) -> str:
        return "-" if self.errors is None else f"{self.errors:,} of {self.images:,}"

    def to_json(self) -> dict[str, Any]:
        flat: dict[str, Any] = {"images": self.images, "groups": self.groups, "errors": self.errors}
        for key, estimate in self.metrics.items():
            flat |= {key: estimate.value, f"{key}_interval": list(estimate.interval)}
        return flat

    @classmethod
    def from_json(cls, flat: dict[str, Any]) -> Self:
        metrics = {
            key: Estimate(float(value), tuple(flat[f"{key}_interval"]))
            for key, value in flat.items()
            if f"{key}_interval" in flat
        }
        return cls(flat["images"], flat["groups"], metrics, flat["errors"])


@dataclass(frozen=True, kw_only=True)
class Metric:
    """A task's headline figure."""

    key: str  # in a score
    name: str
    meaning: str  # follows the figure in a report's headline; {} stands for the images
    is_share: bool = True  # from 0 to 1, where higher is better; otherwise an error, best at 0
    substitute: "Metric | None" = None  # what leads a score that lacks this metric

    @property
    def title(self) -> str:
        return self.name[:1].upper() + self.name[1:]

    def is_measured(self, score: Score) -> bool:
        """Some images cannot give it, as good parts alone give no AUROC."""
        return self.key in score.metrics

    def leading(self, score: Score) -> "Metric":
        """The metric to quote from this score."""
        if self.is_measured(score) or not self.substitute:
            return self
        return self.substitute.leading(score)

    def of(self, score: Score) -> Estimate:
        """Where it was not measured, the interval takes in every share, so nothing follows."""
        return score.metrics.get(self.key, _UNMEASURED)

    def shortfall(self, value: float) -> float:
        """How far a value is from perfect."""
        return 1 - value if self.is_share else value

    def lead(self, first: Score, second: Score) -> float:
        """How much better the first score is."""
        return self.shortfall(self.of(second).value) - self.shortfall(self.of(first).value)

    def is_clearly_worse(self, first: Score, second: Score) -> bool:
        """Whether the first score's whole interval lies on the bad side of the second's."""
        ours, theirs = (map(self.shortfall, self.of(each).interval) for each in (first, second))
        return min(ours) > max(theirs)

    def is_uninformative(self, score: Score) -> bool:
        """Whether the interval is so wide that the point estimate would mislead."""
        estimate = self.of(score)
        return estimate.width >= (_UNINFORMATIVE_WIDTH if self.is_share else 2 * estimate.value)

    def number(self, value: float) -> str:
        return percent(value) if self.is_share else amount(value)

    def text(self, score: Score) -> str:
        return self.number(self.of(score).value) if self.is_measured(score) else "-"

    def span(self, score: Score) -> str:
        if not self.is_measured(score):
            return "-"
        ends = self.of(score).interval
        return span(ends) if self.is_share else " to ".join(map(self.number, ends))

    def gap(self, difference: float) -> str:
        return points(difference) if self.is_share else self.number(abs(difference))

    def signed(self, difference: Difference) -> str:
        """Such as "+2.5 (-1.0 to +6.0)", in points for a share."""
        style, scale = ("+.1f", 100) if self.is_share else ("+.3g", 1)
        value, low, high = (scale * each for each in (difference.difference, *difference.interval))
        return f"{value:{style}} ({low:{style}} to {high:{style}})"

    def change(self, difference: Difference) -> str:
        """Such as "2.5 points worse", or "no clear difference"."""
        if difference.verdict == "unclear":
            return "no clear difference"
        return f"{self.gap(difference.difference)} {difference.verdict}"
