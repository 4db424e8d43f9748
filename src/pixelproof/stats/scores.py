"""A model's metrics on one set of images, and how a metric is read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

from pixelproof.stats.estimates import Difference, Estimate
from pixelproof.stats.wording import amount, percent, points, span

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
    """A task's headline figure: a share from 0 to 1, where higher is better."""

    key: str  # in a score
    name: str
    meaning: str  # follows the figure in a report's headline; {} stands for the images
    wrong: str = "wrong"  # said of the images among a score's `errors`
    substitute: "Metric | None" = None  # what leads a score that lacks this metric
    # By key, for those of a score's figures that are no shares: the least and the most they can be.
    limits: Mapping[str, tuple[float, float]] = field(default_factory=dict)

    best: ClassVar[float] = 1.0  # the end of its scale; a bar is drawn from 0 to there
    remark: ClassVar[str] = ""  # on how to read it

    @property
    def title(self) -> str:
        is_abbreviation = self.name[1:2].isupper()  # as mAP is
        return self.name if is_abbreviation else self.name[:1].upper() + self.name[1:]

    def limits_of(self, key: str) -> tuple[float, float]:
        """Also for the figure of one column, whose key is followed by the column's name."""
        return next((ends for own, ends in self.limits.items() if key.startswith(own)), (0, 1))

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
        return abs(self.best - value)

    def lead(self, first: Score, second: Score) -> float:
        """How much better the first score is."""
        return self.shortfall(self.of(second).value) - self.shortfall(self.of(first).value)

    def is_clearly_worse(self, first: Score, second: Score) -> bool:
        """Whether the first score's whole interval lies on the bad side of the second's."""
        ours, theirs = (map(self.shortfall, self.of(each).interval) for each in (first, second))
        return min(ours) > max(theirs)

    def tolerance(self, score: Score, *, points: float, relative: float) -> float:
        """A gap that matters: so many `points` of a share, or a `relative` part of an error."""
        return points / 100

    def is_uninformative(self, score: Score) -> bool:
        """Whether the interval is so wide that the point estimate would mislead."""
        return self.of(score).width >= self.tolerance(score, points=45, relative=2)

    def number(self, value: float) -> str:
        return percent(value)

    def text(self, score: Score) -> str:
        return self.number(self.of(score).value) if self.is_measured(score) else "-"

    def span(self, score: Score) -> str:
        return span(self.of(score).interval) if self.is_measured(score) else "-"

    def gap(self, difference: float) -> str:
        return points(difference)

    def gained(self, difference: float) -> str:
        return f"{'lowered' if difference < 0 else 'raised'} the score by {self.gap(difference)}"

    def signed(self, difference: Difference) -> str:
        """Such as "+2.5 (-1.0 to +6.0)", in points."""
        ends = (100 * each for each in difference.interval)
        return "{:+.1f} ({:+.1f} to {:+.1f})".format(100 * difference.difference, *ends)

    def change(self, difference: Difference) -> str:
        """Such as "2.5 points worse", or "no clear difference"."""
        if difference.verdict == "unclear":
            return "no clear difference"
        return f"{self.gap(difference.difference)} {difference.verdict}"


class ErrorMetric(Metric):
    """An error in the labels' own unit, where lower is better."""

    best = 0.0
    remark = " (lower is better)"

    def tolerance(self, score: Score, *, points: float, relative: float) -> float:
        return relative * self.of(score).value

    def number(self, value: float) -> str:
        return amount(value)

    def span(self, score: Score) -> str:
        return " to ".join(map(amount, self.of(score).interval))

    def gap(self, difference: float) -> str:
        return amount(abs(difference))

    def gained(self, difference: float) -> str:
        return f"{'raised' if difference < 0 else 'cut'} the error by {self.gap(difference)}"

    def signed(self, difference: Difference) -> str:
        return "{:+.3g} ({:+.3g} to {:+.3g})".format(difference.difference, *difference.interval)
