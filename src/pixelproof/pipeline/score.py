"""`score`: another tool's answers, through our groups, metrics and report."""

import os
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pixelproof.data import Layout, with_groups
from pixelproof.data.labels.answer_tables import read_answer_table
from pixelproof.data.labels.shapes.answers import read_answers, stated_thresholds
from pixelproof.data.names import some_of
from pixelproof.errors import InputError
from pixelproof.grouping.find import Grouping
from pixelproof.options import Options
from pixelproof.pipeline import saving
from pixelproof.pipeline.dataset import Data, Dataset
from pixelproof.pipeline.labelling import LabelledSet, grouped
from pixelproof.pipeline.reporting import evaluation_report, left_out, write_page
from pixelproof.pipeline.splitting import choose_parts
from pixelproof.run.evaluation import Evaluation
from pixelproof.run.folder import REPORT, Destination
from pixelproof.run.notebook import Summarised
from pixelproof.run.scored import save_scored
from pixelproof.splits.parts import Parts
from pixelproof.stats.ids import Mask
from pixelproof.stats.wording import counted
from pixelproof.tasks.detection.task import Detection
from pixelproof.tasks.given import Given
from pixelproof.tasks.scoring import Task
from pixelproof.tasks.table import Answers, ScoredTable, column

_WEAK = 0.1  # a score that hardly anyone would count
_RELATIONS = {
    "copy": "copy of a training image",
    "repeat": "repeat of a training image",
    "overlap": "overlaps a training image",
    "group": "in a group with a training image",
}


def score(
    data: Data,
    predictions: Any,
    out: str | Path | None = None,
    *,
    task: str | None = None,
    part: str | None = None,
    threshold: float | None = None,
    groups: str | Iterable[Any] | None = None,
    layout: Layout | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Score another tool's answers. Gives a dict with the same keys as `evaluate` does.

    >>> score("split.csv", "answers.csv", "scores/mine")["conclusion"]  # doctest: +SKIP

    data: labelled images, in any form that `train` takes, such as the table from `split`.
    predictions: a table or data frame with `path` and the columns that `predict` prints; or COCO's
        results, a folder of YOLO files, or a folder of masks.
    out: a new folder for the report, and for the answers, so that `compare` can take them.
    task: what the labels mean, if that is not to be inferred.
    part: "test" or "all", for `data` with no split. By default the answers show which is meant.
    threshold: the score from which a detected object is counted.
    groups: "folder", a table's column, a regular expression on the path, or an array.
    layout: overrides how `data` is read.
    options: the other options of `pixelproof score`, such as `positive`.
    """
    data, groups = with_groups(data, groups)
    parsed = Options.parse(layout, task=task, groups=groups, **options)
    return Summarised(run_score(data, predictions, parsed, out, part, threshold).to_json())


def run_score(
    data: Data,
    predictions: Any,
    options: Options,
    out: str | Path | None,
    part: str | None = None,
    threshold: float | None = None,
) -> Evaluation:
    if part not in (None, "test", "all"):
        raise InputError(f"There is no part named {part!r}. Use test or all.")
    is_file = isinstance(predictions, str | os.PathLike)
    if is_file and not Path(predictions).exists():
        raise InputError(f"There is no file or folder {predictions}. Check the path.")
    destination = None if out is None else Destination(out, "")
    labelled, grouping = grouped(data, options)
    dataset, task = labelled.dataset, labelled.task
    if threshold is not None and not isinstance(task, Detection):
        raise InputError("--threshold is for detection. Give the decisions in a column instead.")
    source = (_Shapes if task.notation.legend else _Rows)(predictions, labelled)
    own = _test_part(labelled, grouping)
    is_whole = part == "all" or (
        not part and not dataset.supplied_test.any() and source.reaches(own.train)
    )
    parts = _whole(own) if is_whole else own
    rows = np.flatnonzero(parts.test)
    if not len(rows):
        raise InputError(
            "No test image is left that is unrelated to the training images. Make a split with "
            "pixelproof split, and train on that."
        )
    answers, notes = source.answers(parts.test)
    if isinstance(task, Detection):
        task, notes = _with_thresholds(task, answers, Path(predictions), threshold)
    table = ScoredTable(
        truth=labelled.targets[rows],
        answers=answers,
        groups=grouping.relations.groups[rows],
        paths=dataset.paths_at(rows),
    )
    table = task.measured(table)
    if is_whole and not part:
        _require_unlearned(task, table, own.test[rows])
        notes.append(
            "DATA has no training set, so every image is scored. The score holds only if the model "
            "learned from none of them."
        )
    columns = saving.answer_columns(task, table)
    aside = [(dataset.entries[row], reason) for row, reason in parts.reasons.items()]
    evaluation = Evaluation(
        task=task.name,
        model=Path(predictions).absolute().name if is_file else "The model",
        score=task.score(table, in_full=True),
        breakdown=task.breakdown(table),
        left_out=left_out([*dataset.unreadable, *dataset.left_out, *aside]),
        notes=notes,
        predictions=[
            {"path": path, "label": dataset.labels[row], **columns[path], "known": None}
            for row, path in zip(rows, table.paths, strict=True)
        ],
    )
    if destination:
        with destination.draft() as folder:
            listed = saving.image_rows(dataset, parts, grouping.titles, columns)
            save_scored(folder, evaluation, task, listed)
            page = evaluation_report(evaluation, dataset, task, table, options.pictures)
            write_page(folder / REPORT, page)
    return evaluation


def _test_part(labelled: LabelledSet, grouping: Grouping) -> Parts:
    """The model has learned the whole training part, so it is the test images that give way."""
    test = labelled.dataset.supplied_test
    if not test.any():
        return choose_parts(labelled, grouping)
    reasons = {each.test: _RELATIONS[each.kind] for each in reversed(grouping.relations.leaks)}
    return Parts(kind="supplied", train=~test, test=test).without({**grouping.unplaced, **reasons})


def _whole(parts: Parts) -> Parts:
    everything = np.ones_like(parts.test)
    return Parts(kind="supplied", train=~everything, test=everything)


def _require_unlearned(task: Task, table: ScoredTable, test: Mask) -> None:
    """Answers for every image may come from a model that learned our training part."""
    if test.all() or not test.any():
        return
    trained, tested = task.score(table.take(~test)), task.score(table.take(test))
    metric = task.metric.leading(tested)
    if not (metric.is_measured(trained) and metric.is_measured(tested)):
        return
    is_memorised = trained.errors == 0 and metric.of(tested).value < metric.of(trained).low
    if is_memorised or metric.is_clearly_worse(tested, trained):
        raise InputError(
            f"The {metric.name} is {metric.text(trained)} on the images that pixelproof would "
            f"train on, and {metric.text(tested)} on its test images. If the model learned from "
            "the first, give --part test. If it learned from none of DATA, give --part all."
        )


def _with_thresholds(
    task: Detection, answers: Answers, path: Path, threshold: float | None
) -> tuple[Detection, list[str]]:
    stated = dict.fromkeys(task.classes, threshold) if threshold else stated_thresholds(path)
    task = replace(task, thresholds=tuple(stated.get(name, 0.0) for name in task.classes))
    scores = (each.scores for each in answers["objects"] if each.scores is not None)
    weakest = min((each.min(initial=1) for each in scores), default=1)
    if stated or weakest >= _WEAK:
        return task, []
    note = f"Every object is counted, even at a score of {weakest:.3f}. Counts need a --threshold."
    return task, [note]


class _Rows:
    """Answers for whole images."""

    def __init__(self, predictions: Any, labelled: LabelledSet) -> None:
        self._labelled, dataset = labelled, labelled.dataset
        tested = set(_paths(dataset, dataset.supplied_test))
        self._table, numbers = read_answer_table(predictions, dataset.catalogue.entries, tested)
        self._numbers = numbers

    def reaches(self, rows: Mask) -> bool:
        return not self._numbers.keys().isdisjoint(_paths(self._labelled.dataset, rows))

    def answers(self, rows: Mask) -> tuple[Answers, list[str]]:
        table, needed = self._table, _paths(self._labelled.dataset, rows)
        if missing := sorted(path for path in needed if path not in self._numbers):
            raise InputError(
                f"{table.name} has no answer for {len(missing):,} of the "
                f"{counted(len(needed), 'image')} to score: {some_of(missing)}. Add them. To score "
                "only some images, mark those as test in a table of DATA."
            )
        given = Given(
            name=table.name,
            header=[name for name in table.header if name != table.path],
            rows=[(self._numbers[path], table.rows[self._numbers[path]]) for path in needed],
        )
        return self._labelled.task.given(given, self._labelled.targets[rows]), given.notes


class _Shapes:
    """Masks, boxes or points."""

    def __init__(self, predictions: Any, labelled: LabelledSet) -> None:
        if not isinstance(predictions, str | os.PathLike):
            raise InputError("Give masks or objects as a file or a folder, not as a data frame.")
        self._dataset = labelled.dataset
        self._name = "mask" if labelled.task.kind == "masks" else "objects"
        self._read: Callable[[Collection[str]], Any] = lambda needed: read_answers(
            Path(predictions), self._dataset.catalogue, needed
        )

    def reaches(self, rows: Mask) -> bool:
        try:
            self._read(_paths(self._dataset, rows))
        except InputError:
            return False
        return True

    def answers(self, rows: Mask) -> tuple[Answers, list[str]]:
        needed = _paths(self._dataset, rows)
        found = self._read(needed)
        return {self._name: column([found[path] for path in needed])}, []


def _paths(dataset: Dataset, rows: Mask) -> list[str]:
    return dataset.paths_at(np.flatnonzero(rows))
