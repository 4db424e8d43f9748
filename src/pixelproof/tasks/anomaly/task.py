"""Good images and kinds of defect, and the scoring of a detector's alarms."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pixelproof.data import Catalogue, Layout, Notation, UnreadableLabel, read_catalogue
from pixelproof.data.names import GOOD_NAMES, names_defects
from pixelproof.errors import InputError
from pixelproof.options import Options
from pixelproof.stats.estimates import Difference
from pixelproof.stats.ids import Mask, Strata
from pixelproof.stats.scores import Score
from pixelproof.stats.wording import quoted
from pixelproof.tasks.anomaly import metrics
from pixelproof.tasks.anomaly.breakdown import AnomalyBreakdown
from pixelproof.tasks.given import PREDICTED, Given
from pixelproof.tasks.page import TaskPage
from pixelproof.tasks.scoring import Task
from pixelproof.tasks.table import Answers, Disagreement, ScoredTable, column_of, unrounded

Kinds = NDArray[np.str_]  # each image's label as text, so that a new kind of defect can be scored

GOOD, ANOMALY = "good", "anomaly"
_FALSE_ALARMS = 0.05
_NO, _YES = ("0", "false", "no"), ("1", "true", "yes")  # as other tools answer


@dataclass(frozen=True)
class Anomaly(Task):
    name = "anomaly"
    metric = metrics.AUROC
    kind = "class"
    own_options = ("good", "false_alarms")
    stratum_names = ("good images", "defects")

    good: str  # the label of the images to learn from
    false_alarms: float = _FALSE_ALARMS

    @classmethod
    def read(cls, data: Any, options: Options) -> Catalogue:
        catalogue = read_catalogue(data, Layout.of(options), kind=cls.kind, unlabelled=True)
        return _with_good_images(catalogue, options)

    @classmethod
    def from_labels(cls, labels: Sequence[str], options: Options, notation: Notation) -> Self:
        counts = Counter(labels)
        named = {name.casefold(): name for name, _ in reversed(counts.most_common())}
        if options.good:
            found = [options.good if options.good in counts else named.get(options.good.casefold())]
        else:
            most = [name for name in counts if 2 * counts[name] > len(labels)]
            found = [*map(named.get, GOOD_NAMES), *filterfalse(names_defects, most)]
        if (good := next(filter(None, found), None)) is None:
            problem = (
                f"--good names {options.good!r}" if options.good else "Cannot tell what is good"
            )
            raise InputError(
                f"{problem}. The classes are {quoted(sorted(counts), most=8)}: "
                "name one with --good."
            )
        return cls(good, options.false_alarms or _FALSE_ALARMS)

    @property
    def choices(self) -> Sequence[str]:
        return (self.good, ANOMALY)

    @property
    def contents(self) -> str:
        return f"with '{self.good}' as the normal class"

    def encode(self, labels: Sequence[str]) -> Kinds:
        """New data that lacks the good label may use one of the usual names for it."""
        folded, own = [each.casefold() for each in labels], self.good.casefold()
        is_good = np.isin(folded, [own] if own in folded else GOOD_NAMES)
        return np.where(is_good, self.good, np.array(labels, str))

    def strata(self, truth: Kinds) -> Strata:
        return np.asarray(truth != self.good, dtype=np.intp)

    def images_of(self, strata: Sequence[str]) -> str:
        return " and ".join(strata).replace("defects", "defective images")

    def subsets(self, truth: Kinds) -> Mapping[str, Mask]:
        return {name: truth == name for name in np.unique(truth).tolist()}

    def columns(self, answers: Answers) -> Mapping[str, Sequence[str | float]]:
        return {
            "predicted": [self.choices[each] for each in answers["anomaly"].tolist()],
            "score": unrounded(answers["score"]),
        }

    def from_columns(self, rows: Sequence[Mapping[str, Any]]) -> Answers:
        flagged = np.array([row["predicted"] != self.good for row in rows])
        return {"score": column_of(rows, "score"), "anomaly": flagged}

    def given(self, table: Given, truth: Kinds) -> Answers:
        defective, kinds = truth != self.good, {kind.casefold() for kind in truth.tolist()}

        def parse(cell: str) -> bool:
            if cell.casefold() in (self.good.casefold(), *GOOD_NAMES, *_NO):
                return False
            if cell.casefold() in (ANOMALY, *kinds, *_YES) or names_defects(cell):
                return True
            raise UnreadableLabel(f"'{cell}' is neither '{GOOD}' nor '{ANOMALY}'")

        if not (column := table.column("(pred(icted)?|anomaly)?score")):
            raise table.lacking("a column 'score', which is higher for a defect")
        scores = table.numbers(column)
        flagged = table.answers([PREDICTED, "label"], parse, defective)
        if flagged is None:
            usual = scores[~defective] if not defective.all() else scores
            flagged = scores > np.quantile(usual, 1 - self.false_alarms, method="higher")
            table.notes.append(
                f"With no labels given, the threshold was set to flag {self.false_alarms:.0%} of "
                "these good images, so their false alarms test nothing."
            )
        return {"score": scores, "anomaly": flagged}

    def score(self, table: ScoredTable, *, in_full: bool = False) -> Score:
        return metrics.score(table, self.good)

    def compare(self, first: ScoredTable, second: ScoredTable) -> Difference:
        return metrics.paired_difference(first, second, self.good)

    def disagreements(self, table: ScoredTable) -> list[Disagreement]:
        """By how far the score is from the threshold. Only a flagged good image is suspect."""
        scores, flagged = table.answers["score"], table.answers["anomaly"]
        wrong = np.flatnonzero(flagged != (table.truth != self.good))
        distances = np.abs(scores[wrong] - metrics.threshold_of(table))
        return [
            Disagreement(
                row=row,
                suggested=self.choices[int(flagged[row])],
                probability=None,
                strength=f"score {scores[row]:.2f}",
                is_suspect=bool(flagged[row]),
            )
            for row in wrong[np.argsort(-distances, kind="stable")].tolist()
        ]

    def page(self, table: ScoredTable, images: str) -> TaskPage:
        return self.breakdown(table).page(table, images)

    def breakdown(self, table: ScoredTable) -> AnomalyBreakdown:
        alarms = metrics.AlarmTable.of(table, self.good)
        return AnomalyBreakdown(good=self.good, false_alarms=self.false_alarms, detection=alarms)


def _with_good_images(catalogue: Catalogue, options: Options) -> Catalogue:
    """Images with no label are the good ones, where no class can be.

    That is so in a flat folder, and where they lie loose beside folders of defects.
    """
    classes = {label.casefold() for label in catalogue.labels}
    loose = [e for e in catalogue.entries if e.label is None and e.part not in ("val", "test")]
    wanted = [options.good.casefold()] if options.good else GOOD_NAMES
    are_most = len(loose) > len(catalogue.labels)
    is_by_folders = catalogue.labels_from == "folders" and classes.isdisjoint(wanted)
    if classes and not (is_by_folders and (are_most or all(map(names_defects, classes)))):
        return catalogue
    paths = {entry.path for entry in (loose if classes else catalogue.entries)}
    entries = (replace(e, annotation=GOOD) if e.path in paths else e for e in catalogue.entries)
    return replace(catalogue, entries=tuple(entries))
