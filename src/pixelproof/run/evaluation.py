"""What `evaluate` or `score` finds, and the verdicts on it."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from pixelproof.findings import Finding, Level, conclusion, ranked
from pixelproof.run.audit import LeftOut
from pixelproof.run.findings.score import headline
from pixelproof.run.serialisation import Json, to_json
from pixelproof.stats.scores import Metric, Score
from pixelproof.stats.wording import counted, percent
from pixelproof.tasks import TASKS
from pixelproof.tasks.scoring import Breakdown

_REASONS_SHOWN = 5


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """The score of a saved run, or of another tool's answers, on new images."""

    task: str
    model: str
    score: Score
    earlier: Score | None = None  # the run's own headline
    known: float | None = None
    breakdown: Breakdown
    left_out: list[LeftOut]  # unreadable, related to training images, or with a label that is new
    notes: list[str]  # on what could not be checked
    predictions: list[dict[str, Any]]  # `path`, `label`, `known` and the task's columns

    @property
    def metric(self) -> Metric:
        return TASKS[self.task].metric.leading(self.score)

    @property
    def interval_held(self) -> bool | None:
        """Whether the earlier interval meets this one; None if that could hardly fail."""
        metric, now, before = self.metric, self.score, self.earlier
        if not before or metric.is_uninformative(before) or not metric.is_measured(now):
            return None
        return not (metric.is_clearly_worse(now, before) or metric.is_clearly_worse(before, now))

    @property
    def findings(self) -> list[Finding]:
        known = ""
        if self.known is not None:
            known = f"{percent(self.known)} of the images resemble the training images."
        statements = {
            "score": (Level.VERDICT, headline(self.metric, self.score, "new image")),
            "earlier interval": (Level.VERDICT, self._against_earlier()),
            "left out": (Level.DOUBT, self._left_out()),
            "unchecked": (Level.DOUBT, " ".join(self.notes)),
            "unknown": (Level.CONTEXT, known),
        }
        general = [
            Finding(key=key, level=level, section="summary", statement=text)
            for key, (level, text) in statements.items()
        ]
        return ranked([*general, *self.breakdown.findings()])

    def to_json(self) -> Json:
        derived = {"interval_held": self.interval_held, "conclusion": conclusion(self.findings)}
        return to_json(self, "score", "breakdown") | derived

    def _against_earlier(self) -> str:
        if not self.earlier or not self.metric.is_measured(self.score):
            return ""
        if not self.metric.is_measured(self.earlier):
            return f"The run itself could not measure its {self.metric.name}."
        before = self.metric.of(self.earlier)
        opening = f"After training, the 95% interval was {self.metric.span(self.earlier)}."
        if self.interval_held is None:
            outcome = "That is too wide to compare with."
        elif self.interval_held and before.low <= self.metric.of(self.score).value <= before.high:
            outcome = "The new score lies within it."
        elif self.interval_held:
            outcome = "The two intervals overlap, so the difference may be chance."
        elif self.metric.lead(self.score, self.earlier) > 0:
            outcome = "The new score is clearly better."
        else:
            outcome = "The new score is clearly worse. Add images like these, and train again."
        return f"{opening} {outcome}"

    def _left_out(self) -> str:
        reasons = Counter(each.reason for each in self.left_out).most_common(_REASONS_SHOWN)
        named = "; ".join(f"{reason}: {count:,}" for reason, count in reasons)
        return f"Left out: {counted(len(self.left_out), 'image')} ({named})." if named else ""
