"""A multi-label model's part of a report: each label's figures and curves."""

from collections.abc import Mapping, Sequence

from pixelproof.charts import MOST_LINES
from pixelproof.stats.ranking import Ranking
from pixelproof.tasks.base import Predicted
from pixelproof.tasks.multilabel.metrics import LabelPart
from pixelproof.tasks.page import Section, TaskPage, ranking_charts

_LABELS = Section(
    id="per-label",
    name="Each label",
    title="How does each label do?",
    template="multilabel/templates/labels.html",
)


def page(
    parts: Mapping[str, LabelPart], thresholds: Sequence[float], predicted: Predicted, images: str
) -> TaskPage:
    """`parts` and `thresholds` are in the order of the model's outputs."""
    rows = sorted(
        zip(range(len(parts)), parts, parts.values(), thresholds, strict=True),
        key=lambda row: (not row[2].score, row[2].average_precision),
    )
    chances = predicted.decoded["probabilities"]
    rankings = {
        name: Ranking(predicted.targets[:, at], chances[:, at])
        for at, name, part, _ in rows[:MOST_LINES]
        if part.score
    }
    return TaskPage(
        sections=[_LABELS],
        values={
            "label_rows": [row[1:] for row in rows],
            "answered": images,
            "curves": ranking_charts(rankings) if rankings else {},
        },
    )
