"""Boxes or points, and their scoring by matches and by counts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self, cast

import numpy as np

from pixelproof.data import Notation
from pixelproof.data.labels.shapes.annotations import Objects
from pixelproof.options import Options
from pixelproof.stats.ids import ClassIds, Mask
from pixelproof.stats.sampling import Statistic, mean_statistics
from pixelproof.stats.scores import Metric
from pixelproof.stats.wording import counted
from pixelproof.tasks.dense.amounts import Amounts, pooled
from pixelproof.tasks.dense.task import DenseTask
from pixelproof.tasks.detection import matching, mistakes
from pixelproof.tasks.detection.matching import HIT, IN_CROWD, UNLABELLED, Matches
from pixelproof.tasks.detection.metrics import average_precisions
from pixelproof.tasks.page import TaskPage
from pixelproof.tasks.table import Answers, Column, Disagreement, ScoredTable, column, column_of
from pixelproof.tasks.thresholds import with_thresholds

F1 = Metric(
    key="f1",
    name="F1",
    meaning="is the F1 score on {}, averaged over the classes. It is 100% if every object is found "
    "and nothing else is.",
)
MAP50 = Metric(
    key="map50",
    name="mAP50",
    meaning="is the mean average precision (mAP50) on {}. It is 100% if every object is found, and "
    "scores higher than any false detection.",
    substitute=F1,
)
_MOST_RADIUS = 0.05  # of an image's diagonal


@dataclass(frozen=True)
class Detection(DenseTask):
    name = "detection"
    kind = "objects"
    metric = MAP50
    mistaken = "have a missed or a false object"
    amount = "count"
    figures: ClassVar = {
        "ap50": "AP50",
        "ap50_95": "AP50-95",
        "precision": "Precision",
        "recall": "Recall",
        "count_error": "Count error",
    }

    thresholds: tuple[float, ...] = ()  # by class: the score from which an object counts
    radius: float | None = None  # for points: within how many pixels one finds another

    @classmethod
    def from_labels(cls, labels: Sequence[Any], options: Options, notation: Notation) -> Self:
        task = super().from_labels(labels, options, notation)
        if task.source.kind == "points":
            return cast("Self", PointDetection(**vars(task)).fitted_on(task.encode(labels)))
        return task

    def _numbers(self, objects: Objects) -> ClassIds:
        return np.array([self.classes.index(name) for name in objects.labels], np.intp)

    def ranked(self, objects: Objects) -> tuple[Objects, Mask]:
        """The most confident first, and which of them count. Objects with no score all do."""
        if objects.scores is None:
            objects = replace(objects, scores=np.ones(len(objects.labels), np.float32))
        assert objects.scores is not None
        order = np.argsort(-objects.scores, kind="stable")
        least = np.array(self.thresholds or [0] * len(self.classes), np.float32)
        return objects.take(order), (objects.scores >= least[self._numbers(objects)])[order]

    def measure(self, truth: Objects, answer: Mapping[str, Any]) -> dict[str, Any]:
        objects, kept = self.ranked(answer["objects"].resized(truth.size))
        assert objects.scores is not None
        outcomes, verdicts, true_verdicts = matching.match(truth, objects, kept, self.radius)
        numbers, width = self._numbers(objects), len(self.classes)
        unlabelled = objects.scores[[each == UNLABELLED for each in verdicts]]
        return {
            "true": np.bincount(self._numbers(truth.take(~truth.ignored)), minlength=width),
            "given": np.bincount(numbers[kept & (outcomes[:, 0] != IN_CROWD)], minlength=width),
            "hit": np.bincount(numbers[kept & (outcomes[:, 0] == HIT)], minlength=width),
            "matches": Matches(numbers, objects.scores, outcomes),
            "unlabelled": unlabelled.max(initial=0),
            "judged": mistakes.Judged.of(truth, true_verdicts, objects, verdicts),
            "text": str(objects.take(kept)),
        }

    def class_statistics(self, table: ScoredTable, number: int) -> dict[str, Statistic]:
        found = Amounts.of(table, number).statistics()
        if "recall" not in found:
            return {}
        found["count_error"] = found["error"]
        if "ap50" in self.figures:
            found |= average_precisions(table, number)
        return {key: found[key] for key in self.figures if key in found}

    def statistics(self, table: ScoredTable) -> dict[str, Statistic]:
        """The means take in every class that some image has."""
        by_class = [self.class_statistics(table, number) for number in range(len(self.classes))]
        keys = {"ap50": "map50", "ap50_95": "map50_95", "f1": "f1"}
        found = mean_statistics(
            {own: each[key] for key, own in keys.items() if key in each}
            for each in by_class
            if each
        )
        together = Amounts.of(table, self.foreground).statistics()
        found |= {key: together[key] for key in ("precision", "recall") if key in together}
        true, given = table.answers["true"], table.answers["given"]
        if true.any():
            found["count_error"] = pooled(np.abs(given - true).sum(axis=1), true.sum(axis=1))
        return found

    def disagreements(self, table: ScoredTable) -> list[Disagreement]:
        """An object with no label is suspect if it scores as high as a typical right one."""
        amounts, unlabelled = Amounts.of(table, self.foreground), table.answers["unlabelled"]
        right = np.concatenate(
            [e.scores[e.outcomes[:, 0] == HIT] for e in table.answers["matches"]]
        )
        suspect = unlabelled >= (np.median(right) if len(right) else np.inf)
        missed, false = amounts.true - amounts.hit, amounts.given - amounts.hit
        order = np.lexsort((-(missed + false), -unlabelled * suspect))
        return [
            Disagreement(
                row=row,
                suggested=table.answers["text"][row],
                probability=None,
                strength=f"with an unlabelled object that scores {unlabelled[row]:.2f}"
                if suspect[row]
                else f"{missed[row]:,.0f} missed, {counted(int(false[row]), 'false detection')}",
                is_suspect=bool(suspect[row]),
            )
            for row in order[(missed + false)[order] > 0].tolist()
        ]

    def breakdown(self, table: ScoredTable) -> mistakes.ObjectBreakdown:
        return mistakes.ObjectBreakdown(
            classes=self.classes,
            per_class=dict(zip(self.classes, self.class_parts(table), strict=True)),
            figures=self.figures,
            errors_by_size=mistakes.by_size(table.answers["judged"]),
        )

    def page(self, table: ScoredTable, images: str) -> TaskPage:
        page, decisions = mistakes.page(self, self.breakdown(table), table, images), []
        for each, true, group in zip(
            table.answers["matches"], table.answers["true"], table.groups, strict=True
        ):
            counted_rows = each.outcomes[:, 0] != IN_CROWD
            hits = each.outcomes[counted_rows, 0] == HIT
            never_found = true.sum() - hits.sum()
            wanted = np.append(hits, np.ones(never_found, bool))
            scores = np.append(each.scores[counted_rows], np.zeros(never_found))
            decisions.append((wanted, scores, np.full(len(wanted), group)))
        wanted, scores, groups = map(np.concatenate, zip(*decisions, strict=True))
        return with_thresholds(
            page, wanted, scores, groups, subject="the objects of all classes", has_negatives=False
        )

    def columns(self, answers: Answers) -> Mapping[str, Sequence[str | float]]:
        return {
            **super().columns(answers),
            "unlabelled": answers["unlabelled"].astype(str).astype(float).tolist(),
            "matches": [each.text() for each in answers["matches"]],
        }

    def from_columns(self, rows: Sequence[Mapping[str, Any]]) -> Answers:
        return {
            **super().from_columns(rows),
            "unlabelled": column_of(rows, "unlabelled"),
            "matches": column([Matches.parse(row["matches"]) for row in rows]),
        }


@dataclass(frozen=True)
class PointDetection(Detection):
    metric = F1
    figures: ClassVar = {
        "f1": "F1",
        "precision": "Precision",
        "recall": "Recall",
        "count_error": "Count error",
    }

    def fitted_on(self, truth: Column) -> Self:
        """The radius is half of the usual distance between neighbours."""
        from scipy.spatial import KDTree

        crowded = [each.boxes[:, :2] for each in truth if len(each.labels) > 1]
        gaps = [KDTree(points).query(points, k=2)[0][:, 1] for points in crowded]
        usual = np.median(np.concatenate(gaps)) if gaps else np.inf
        most = _MOST_RADIUS * np.median([np.hypot(*each.size) for each in truth])
        return replace(self, radius=float(max(min(usual / 2, most), 1)))
