"""`evaluate`: a saved run, scored on new labelled images."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from pixelproof.data import Layout, UnreadableImage, with_groups
from pixelproof.errors import InputError
from pixelproof.grouping.descriptor import Descriptor
from pixelproof.grouping.find import GroupingPlan, find_groups, plan_grouping
from pixelproof.grouping.new_images import find_relatives
from pixelproof.options import Options
from pixelproof.pipeline.dataset import Data, Dataset, read_dataset
from pixelproof.pipeline.labelling import label
from pixelproof.pipeline.relatives import training_images
from pixelproof.pipeline.reporting import evaluation_report, left_out, require_new_file, write_page
from pixelproof.pipeline.saving import answer_columns
from pixelproof.run.evaluation import Evaluation
from pixelproof.run.notebook import Summarised
from pixelproof.run.saved import Run, load
from pixelproof.stats.ids import Rows
from pixelproof.tasks import learning_for
from pixelproof.tasks.table import Answer, ScoredTable, stacked


def evaluate(
    run: Run | str | Path,
    data: Data,
    *,
    groups: str | Iterable[Any] | None = None,
    weights: str | Path | None = None,
    device: str | None = None,
    layout: Layout | None = None,
    report: str | Path | None = None,
    pictures: bool = True,
) -> dict[str, Any]:
    """Score a run on new images, leaving out those related to its training images.

    Gives a dict, as `pixelproof evaluate --format json` prints it.

    >>> evaluate("runs/photos", "next-week")["conclusion"]  # doctest: +SKIP

    run: a `Run`, or its folder.
    data: labelled images, in any form that `train` takes.
    groups: "folder", a table's column, a regular expression on the path, or an array.
    weights: a folder of pretrained weights, instead of a download.
    device: where to embed and predict: "cpu" or "cuda".
    layout: overrides how `data` is read.
    report: a new HTML file to write the result to.
    pictures: if False, that file holds none of your images.
    """
    data, groups = with_groups(data, groups)
    options = Options.parse(
        layout, groups=groups, weights=weights, device=device, pictures=pictures
    )
    run = run if isinstance(run, Run) else load(run)
    return Summarised(run_evaluation(run, data, options, report).to_json())


def run_evaluation(run: Run, data: Data, options: Options, report: str | Path | None) -> Evaluation:
    require_new_file(report)
    new, task = new_images(run, data, options), run.record.task
    dataset, table = new.dataset, new.scored()
    columns = answer_columns(task, table)
    evaluation = Evaluation(
        task=task.name,
        model=run.record.chosen,
        score=task.score(table, in_full=True),
        earlier=run.record.headline,
        known=float(table.answers["known"].mean()),
        breakdown=task.breakdown(table),
        left_out=left_out([*dataset.unreadable, *dataset.left_out]),
        notes=new.notes,
        predictions=[
            {"path": path, "label": text, **columns[path], "known": bool(known)}
            for path, text, known in zip(
                dataset.paths, dataset.labels, table.answers["known"], strict=True
            )
        ],
    )
    if report is not None:
        page = evaluation_report(evaluation, dataset, task, table, options.pictures)
        write_page(Path(report), page)
    return evaluation


@dataclass(frozen=True, kw_only=True)
class NewImages:
    """The labelled images that a run can fairly be scored on."""

    run: Run
    dataset: Dataset
    plan: GroupingPlan
    notes: list[str]  # on relations to the training images that could not be checked

    def without(self, reasons: Mapping[str, str]) -> Self:
        """`reasons` are by path."""
        paths = enumerate(self.dataset.paths)
        by_row = {row: reasons[path] for row, path in paths if path in reasons}
        return replace(self, dataset=self.dataset.leaving_out(by_row))

    def scored(self) -> ScoredTable:
        run, dataset, task = self.run, self.dataset, self.run.record.task
        if not dataset.entries:
            raise InputError(
                f"No image is left to score ({dataset.left_out[0][1]}). Give new images, labelled "
                "as the run's own were. If the names of their groups only repeat those of the "
                "training images by chance, add --groups pixels."
            )
        truth, no_test_part = task.encode(dataset.annotations), np.zeros(len(dataset.paths), bool)
        groups = find_groups(dataset, self.plan, task.strata(truth), no_test_part).relations.groups
        statistics = learning_for(task).statistics(run.model.explain, dataset.entries)
        answers = {**stacked(saved_answers(run, dataset)), **statistics}
        table = ScoredTable(paths=dataset.paths, truth=truth, groups=groups, answers=answers)
        return task.measured(table)


def new_images(run: Run, data: Data, options: Options) -> NewImages:
    """Without those that are related to its training images, or have a label that it lacks."""
    run = replace(run, device=options.device) if options.device else run
    task, decoding = run.record.task, run.model.decoding
    split = "related" if options.groups else run.record.settings.split
    options = replace(options, split=split, channel_pattern=decoding.channel_pattern)
    dataset = read_dataset(data, options, decoding=decoding, task=task)
    plan = plan_grouping(dataset, options)
    stored = run.record.split.descriptor
    plan = replace(plan, descriptor=Descriptor(dataset.context(options), like=stored))
    dataset = dataset.embedded(plan.extractors)
    relatives = find_relatives(
        training_images(run, dataset, plan.descriptor), dataset, options.groups
    )
    dataset = label(dataset.leaving_out(relatives.reasons), task).dataset
    return NewImages(run=run, dataset=dataset, plan=plan, notes=relatives.notes)


def saved_answers(run: Run, dataset: Dataset, rows: Rows | None = None) -> list[Answer]:
    entries = dataset.entries if rows is None else [dataset.entries[row] for row in rows]
    sources, answers = [entry.source for entry in entries], []
    for answer in run.model.answers(sources, dataset.images.workers):
        if isinstance(answer, UnreadableImage):  # it was readable a moment ago
            raise answer
        answers.append(answer)
    return answers
