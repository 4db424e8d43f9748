"""What the runs of masks and of objects share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pixelproof.data.labels.shapes.annotations import Legend
from pixelproof.findings import Advice, Finding, Level
from pixelproof.stats.scores import Score
from pixelproof.stats.wording import percent
from pixelproof.tasks import per_class
from pixelproof.tasks.dense.breakdown import SECTION
from pixelproof.tasks.dense.task import DenseTask
from pixelproof.tasks.page import TaskPage
from pixelproof.tasks.per_class import ClassRecord
from pixelproof.tasks.result import TaskResult
from pixelproof.tasks.table import ScoredTable

INTERVALS = "Intervals are Student's, on the log odds, with a variance that counts groups."


@dataclass(frozen=True, kw_only=True)
class DenseResult(TaskResult):
    classes: tuple[str, ...]
    legend: Legend
    per_class: list[ClassRecord]

    @property
    def task(self) -> DenseTask:
        raise NotImplementedError

    def findings(self, tested: str, headline: Score) -> list[Finding | None]:
        key, name = next(iter(self.task.figures.items()))
        records = self.per_class[self.task.foreground]
        return [
            self._only_class(records),
            per_class.untested(records, SECTION.id),
            per_class.scarce(records, key, SECTION.id),
            per_class.weakest(
                records,
                lambda part: part.figure(key),
                lambda part: f"{percent(part.figure(key))} {name}",
                noun="class",
                section=SECTION.id,
            ),
            Finding(
                key="more images",
                level=Level.CONTEXT,
                section="trust",
                statement="This run did not measure whether more images would help.",
                advice=Advice(
                    "Let the model draft the next labels",
                    "`pixelproof predict` can save its answers as files for a labelling tool. "
                    "Correct them there, add them to your data, and train again.",
                ),
                in_conclusion=False,
            ),
        ]

    def _only_class(self, records: Sequence[ClassRecord]) -> Finding | None:
        """Its own figures say more than a mean with the background, or than one figure."""
        score = (records[0].test or records[0].validation).score if len(records) == 1 else None
        if not score:
            return None
        figures = [
            f"{name} {percent(score.metrics[key].value)}"
            for key, name in self.task.figures.items()
            if key in score.metrics
        ]
        statement = f"For '{records[0].name}' alone: {', '.join(figures)}."
        return Finding(
            key="only class", level=Level.VERDICT, section=SECTION.id, statement=statement
        )

    def page(
        self, validation: ScoredTable, test: ScoredTable | None, part: str = "validation"
    ) -> TaskPage:
        """With the test's figures, and the pictures of validation."""
        page = super().page(validation, test)
        if not test:
            return page
        shown = super().page(validation, None)
        values = {**page.values, "gallery": shown.values["gallery"]}
        return replace(page, values=values, drawings=shown.drawings)
