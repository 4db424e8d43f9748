"""A classifier's answers by class, for the terminal and a report."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from pixelproof.charts import MOST_LINES, Chart, Point, share_axis
from pixelproof.findings import Finding, Level
from pixelproof.stats.estimates import wilson
from pixelproof.stats.ranking import Ranking
from pixelproof.stats.wording import counted, percent, span
from pixelproof.tasks.classification.catching import Catch, Tally
from pixelproof.tasks.classification.matrix import ClassAnswer, confusion_matrix
from pixelproof.tasks.classification.metrics import likeliest
from pixelproof.tasks.classification.records import Calibration
from pixelproof.tasks.page import Figure, Section, TaskPage, ranking_charts
from pixelproof.tasks.per_class import ClassPart, ClassRecord, absent
from pixelproof.tasks.table import ScoredTable

ClassRow = tuple[str, ClassPart, ClassPart | None]  # a name, its main part and its test part

_CLASSES = Section(
    id="classes",
    name="Classes",
    title="How does each class do?",
    template="classification/templates/classes.html",
)
_METRICS = Section(
    id="metrics",
    name="Metrics",
    title="Which figures does a paper need?",
    template="classification/templates/metrics.html",
)
_METRIC_NAMES = {
    "auroc": "AUROC",
    "average_precision": "Average precision",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "f1": "F1",
}


@dataclass(frozen=True, kw_only=True)
class ClassBreakdown:
    classes: tuple[str, ...]
    per_class: dict[str, ClassPart]
    catch: Tally | None

    def findings(self) -> list[Finding | None]:
        text = f"At its threshold, the model {self.catch}." if self.catch else ""
        flag = Finding(key="catch", level=Level.DOUBT, section="classes", statement=text)
        return [absent(self.per_class, "classes"), flag]

    def rows(self) -> tuple[list[str], list[list[str]]]:
        rows = [
            [name, f"{part.found:,} of {part.images:,}", percent(part.recall), span(interval)]
            for name, part in self.per_class.items()
            if (interval := part.recall_interval)
        ]
        return ["class", "found", "recall", "95% interval"], rows

    def page(self, table: ScoredTable, images: str) -> TaskPage:
        return _page(
            [(name, part, None) for name, part in self.per_class.items()],
            table,
            None,
            part="",
            answered=images,
            caught_class="the flagged class",
            tallies=self.catch and {images.capitalize(): self.catch},
        )


def run_page(
    classes: Sequence[ClassRecord],
    calibration: Calibration,
    catch: Catch | None,
    validation: ScoredTable,
    test: ScoredTable | None,
    part: str,
) -> TaskPage:
    page = _page(
        [(each.name, each.validation, each.test if test else None) for each in classes],
        validation,
        test,
        part=part.capitalize(),
        answered=f"{part} images",
        caught_class=catch and catch.label,
        tallies=catch and {part.capitalize(): catch.validation, "Test": test and catch.test},
    )
    figures = [
        Figure(title="Probabilities", chart=_reliability(calibration), finding="calibration"),
        Figure(
            title="Answering only when confident",
            chart=_coverage(calibration),
            finding="abstention",
        ),
    ]
    return replace(page, figures=figures)


def _page(
    rows: Sequence[ClassRow], table: ScoredTable, test: ScoredTable | None, **values: Any
) -> TaskPage:
    classes = [name for name, _, _ in rows]
    columns = (table.truth, likeliest(table), table.answers["probabilities"].max(1))
    answers = [
        ClassAnswer(path, classes[label], classes[answer], float(probability))
        for path, label, answer, probability in zip(table.paths, *columns, strict=True)
    ]
    matrix = confusion_matrix(answers, classes)
    galleries = {
        matrix.key(cell): [
            (each.path, percent(each.probability) if table.is_ranked else "")
            for each in cell.listed
        ]
        for cell in matrix.cells.values()
        if cell.listed
    }
    weakest_first = sorted(rows, key=lambda row: row[1].recall)
    return TaskPage(
        sections=[_CLASSES, _METRICS],
        values=values
        | {"matrix": matrix, "class_rows": weakest_first}
        | _metrics(rows, test or table),
        galleries=galleries,
        pictures=[each.path for each in matrix.listed],
    )


def _metrics(rows: Sequence[ClassRow], table: ScoredTable) -> dict[str, Any]:
    """Of the test part where it was scored, and else of the main part."""
    scores = {number: (test or main).score for number, (_, main, test) in enumerate(rows)}
    ranked = sorted(
        ((number, score) for number, score in scores.items() if score),
        key=lambda pair: pair[1].metrics["auroc" if table.is_ranked else "f1"].value,
    )
    probabilities = table.answers["probabilities"]
    rankings = {
        rows[number][0]: Ranking(table.truth == number, probabilities[:, number])
        for number, _ in ranked[:MOST_LINES]
    }
    return {
        "metric_names": {
            key: name
            for key, name in _METRIC_NAMES.items()
            if ranked and key in ranked[0][1].metrics
        },
        "class_scores": [(rows[number][0], score) for number, score in ranked],
        "curves": ranking_charts(rankings) if rankings and table.is_ranked else {},
    }


def _reliability(calibration: Calibration) -> Chart:
    points = [
        Point(
            each.confidence,
            each.accuracy,
            f"{counted(each.images, 'image')} at about {percent(each.confidence)}: "
            f"{percent(each.accuracy)} right",
            wilson(each.accuracy, each.images),
        )
        for each in calibration.bins
    ]
    axes = share_axis("Probability given"), share_axis("Answers that were right")
    return Chart(*axes, {"": points}, joined=False, diagonal=True)


def _coverage(calibration: Calibration) -> Chart:
    points = [
        Point(
            each.answered,
            each.accuracy,
            f"From a probability of {percent(each.confidence)}: {percent(each.answered)} "
            f"answered, {percent(each.accuracy)} right",
        )
        for each in calibration.coverage
    ]
    upward = share_axis("Answers that were right", min(point.y for point in points))
    return Chart(share_axis("Images answered, most confident first"), upward, {"": points})
