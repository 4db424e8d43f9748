"""`audit`: what is wrong with a set of labelled images, before any model is trained."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from pixelproof.checks.scoring import Scorer
from pixelproof.checks.shortcuts import Clue, measure_clues
from pixelproof.checks.suspects import Suspect, find_suspects
from pixelproof.data import Layout, with_groups
from pixelproof.grouping.descriptor import Descriptor
from pixelproof.grouping.factors import as_clues, coarse_factors
from pixelproof.grouping.find import Grouping, conflicting_paths, find_groups, plan_grouping
from pixelproof.models.head import probe
from pixelproof.options import Options
from pixelproof.pipeline.dataset import Data, Dataset, read_dataset
from pixelproof.pipeline.labelling import LabelledSet, label
from pixelproof.pipeline.reporting import audit_report, left_out, require_new_file, write_page
from pixelproof.pipeline.splitting import choose_parts, supplied_leaks
from pixelproof.run.audit import Audit, StratumCount
from pixelproof.run.notebook import Summarised
from pixelproof.run.serialisation import to_json
from pixelproof.splits.linkage import members
from pixelproof.stats.ids import GroupIds, Mask
from pixelproof.tasks.learning import HeadLearning


def audit(
    data: Data,
    *,
    task: str | None = None,
    good: str | None = None,
    groups: str | Iterable[Any] | None = None,
    channels: str | Sequence[str | int] | None = None,
    corrections: str | Path | None = None,
    weights: str | Path | None = None,
    device: str | None = None,
    layout: Layout | None = None,
    report: str | Path | None = None,
    pictures: bool = True,
) -> dict[str, Any]:
    """Find unreadable files, duplicates, groups, conflicts, leaks and suspect labels.

    For boxes and masks, it finds faulty annotations instead of suspect labels.
    Gives a dict, as `pixelproof audit --format json` prints it.

    >>> audit("photos")["leaks"]  # doctest: +SKIP

    data: labelled images, in any form that `train` takes.
    task: what the labels mean, if that is not to be inferred.
    good: the normal class, for the anomaly task.
    groups: "folder", a table's column, a regular expression on the path, or an array.
    channels: up to three channels to use, of more.
    corrections: a CSV file of images to relabel or drop.
    weights: a folder of pretrained weights, instead of a download.
    device: where to embed: "cpu" or "cuda".
    layout: overrides how `data` is read.
    report: a new HTML file to write the findings to.
    pictures: if False, that file holds none of your images.
    """
    data, groups = with_groups(data, groups)
    options = Options.parse(
        layout,
        task=task,
        good=good,
        groups=groups,
        channels=channels,
        corrections=corrections,
        weights=weights,
        device=device,
        pictures=pictures,
    )
    return Summarised(to_json(run_audit(data, options, report)))


def run_audit(data: Data, options: Options, report: str | Path | None) -> Audit:
    require_new_file(report)
    dataset = read_dataset(data, options)
    plan = plan_grouping(dataset, options)
    dataset = dataset.embedded([*plan.extractors, plan.descriptor.extractor])
    known = list(compress(dataset.annotations, ~dataset.supplied_test))
    task = dataset.task_type.from_labels(known, options, dataset.catalogue.notation)
    labelled = label(dataset, task)
    dataset = labelled.dataset
    grouping = find_groups(dataset, plan, labelled.strata)
    relations = grouping.relations
    test = choose_parts(labelled, grouping).test
    suspects, clues = _label_checks(labelled, grouping, test, plan.descriptor)
    legend = task.notation.legend
    flaws = [flaw for flaw in dataset.catalogue.flaws if flaw.is_fault]
    notes = [note for note in dataset.notes if note not in (flaw.note for flaw in flaws)]
    found = Audit(
        task=task.name,
        description=dataset.catalogue.description,
        notes=[*notes, *filter(None, [grouping.names.announcement])],
        images=len(dataset.catalogue.entries),
        usable_images=len(dataset.entries),
        classes=_stratum_counts(labelled, relations.groups, test),
        unreadable=left_out(dataset.unreadable),
        legend=legend and replace(legend, classes=tuple(task.choices)),
        flaws=flaws,
        duplicates=_as_paths(dataset, relations.copies),
        groups=_as_paths(dataset, relations.groups),
        look_alikes=[sorted(dataset.paths_at(rows)) for rows in grouping.look_alikes],
        groups_from=grouping.source,
        swallowed=[task.stratum_names[number] for number in relations.divided_strata],
        conflicts=conflicting_paths(dataset, relations),
        leaks=supplied_leaks(dataset, relations),
        suspect_labels=suspects,
        clues=clues,
        shortcuts=[each for each in clues if each.is_shortcut(task.metric)],
    )
    if report is not None:
        write_page(Path(report), audit_report(found, dataset, task, options.pictures))
    return found


def _label_checks(
    labelled: LabelledSet, grouping: Grouping, test: Mask, descriptor: Descriptor
) -> tuple[list[Suspect], list[Clue]]:
    dataset, task = labelled.dataset, labelled.task
    examples = labelled.examples(np.ones_like(test), grouping.relations.fold_groups, seed=0)
    if not isinstance(examples.objective, HeadLearning):  # only training could dispute its labels
        return [], []
    if len(set(dataset.labels)) < 2 or not examples.fold_masks():
        return [], []
    outputs = probe(descriptor.of(examples.images), examples)
    scorer = Scorer.calibrated(examples, outputs, dataset.paths)
    suspects = find_suspects(
        task,
        scorer.table(outputs),
        dict(zip(dataset.paths, dataset.labels, strict=True)),
        decided=dataset.corrections,
        in_test=set(compress(dataset.paths, test)),
    )
    factors = as_clues(coarse_factors(dataset, grouping, labelled.strata, np.ones_like(test)))
    return suspects, measure_clues(scorer.learning, examples, dataset.infos, factors)


def _as_paths(dataset: Dataset, clusters: GroupIds) -> list[list[str]]:
    return [sorted(dataset.paths_at(rows)) for rows in members(clusters)]


def _stratum_counts(labelled: LabelledSet, groups: GroupIds, test: Mask) -> list[StratumCount]:
    return [
        StratumCount(
            name=name,
            images=int(rows.sum()),
            groups=len(np.unique(groups[rows])),
            test_images=int((rows & test).sum()),
        )
        for name, rows in labelled.task.subsets(labelled.targets).items()
    ]
