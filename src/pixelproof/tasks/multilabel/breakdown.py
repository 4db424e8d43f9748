"""A multi-label model's answers by label, for the terminal and a report."""

from dataclasses import dataclass

from pixelproof.charts import MOST_LINES
from pixelproof.findings import Finding
from pixelproof.stats.ranking import Ranking
from pixelproof.stats.wording import percent
from pixelproof.tasks.page import Section, TaskPage, ranking_charts
from pixelproof.tasks.per_class import ClassPart, absent
from pixelproof.tasks.table import ScoredTable
from pixelproof.tasks.thresholds import with_thresholds

_MOST_DECISIONS = 100_000
KEY = "average_precision"  # each label's own figure
SECTION = Section(
    id="per-label",
    name="Each label",
    title="How does each label do?",
    template="multilabel/templates/labels.html",
)


@dataclass(frozen=True, kw_only=True)
class LabelBreakdown:
    per_label: dict[str, ClassPart]  # in the order of the model's outputs, as the thresholds are
    thresholds: tuple[float, ...]

    def findings(self) -> list[Finding | None]:
        return [absent(self.per_label, SECTION.id)]

    def rows(self) -> tuple[list[str], list[list[str]]]:
        rows = [
            [
                name,
                percent(part.figure(KEY)) if part.score else "-",
                f"{part.found:,} of {part.images:,}",
                f"{part.predicted - part.found:,}",
            ]
            for name, part in self.per_label.items()
        ]
        return ["label", "average precision", "found", "wrongly given"], rows

    def page(self, table: ScoredTable, images: str) -> TaskPage:
        names, parts = list(self.per_label), list(self.per_label.values())
        order = sorted(
            range(len(parts)), key=lambda at: (not parts[at].score, parts[at].figure(KEY))
        )
        rankings = {
            names[at]: Ranking(table.truth[:, at], table.answers["probabilities"][:, at])
            for at in order[:MOST_LINES]
            if parts[at].score
        }
        thresholds = self.thresholds or [None] * len(names)  # another tool's are not known
        values = {
            "label_rows": [(names[at], parts[at], thresholds[at]) for at in order],
            "answered": images,
            "curves": ranking_charts(rankings) if rankings else {},
        }
        rows = slice(_MOST_DECISIONS // len(names))  # the images are in no order
        return with_thresholds(
            TaskPage(sections=[SECTION], values=values),
            table.truth[rows].ravel(),
            table.answers["probabilities"][rows].ravel(),
            table.groups[rows].repeat(len(names)),
            subject="all labels together",
        )
