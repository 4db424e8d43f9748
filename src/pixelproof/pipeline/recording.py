"""Record: the stages' results as a run's evidence."""

import platform
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import compress
from pathlib import Path

import numpy as np

from pixelproof.data import is_video
from pixelproof.grouping.find import Grouping
from pixelproof.models.base import held_out
from pixelproof.options import Options
from pixelproof.pipeline.checking import Checked
from pixelproof.pipeline.dataset import Dataset
from pixelproof.pipeline.fitting import Fit
from pixelproof.pipeline.labelling import LabelledSet
from pixelproof.pipeline.saving import answer_columns, image_rows, save_answers, save_tables
from pixelproof.pipeline.splitting import Split, supplied_leaks
from pixelproof.pipeline.testing import TestResult
from pixelproof.run.evidence import (
    FORMAT,
    Comparison,
    CorrectionCounts,
    DataRecord,
    Evidence,
    ModelRecord,
    SplitRecord,
    Unknown,
)
from pixelproof.splits.parts import Parts
from pixelproof.tasks.result import Observations
from pixelproof.tasks.scoring import MOST_COLUMNS

_LIBRARIES = "pixelproof numpy onnxruntime pillow scikit-learn scipy timm torch"


def record(
    folder: Path,
    labelled: LabelledSet,
    grouping: Grouping,
    split: Split,
    fit: Fit,
    checked: Checked,
    tested: TestResult | None,
    options: Options,
) -> Evidence:
    """Write the tables into `folder`, and give the evidence, which holds their digests."""
    dataset, task, parts = labelled.dataset, fit.scorer.task, split.parts
    seen = Observations(
        training_truth=split.examples.targets,
        training_groups=grouping.relations.groups[parts.train],
        test_truth=labelled.targets[parts.test],
        validation=fit.table,
        with_half=checked.with_half,
        test=tested.tables[fit.selection.name] if tested else None,
    )
    tables, nested_result = [seen.validation, seen.test], None
    if tested and tested.nested:  # the headline's answers are then the ones to keep and to show
        table = tested.nested.table
        every = replace(seen, validation=table, with_half=None, test=table, test_truth=table.truth)
        tables, nested_result = [table], fit.scorer.learning.result(every, fit.scorer.decoder)
    answers = answer_columns(task, *tables)
    if len(task.choices) > MOST_COLUMNS and "probabilities" in seen.validation.answers:
        save_answers(folder, *tables)
    models = _model_records(fit, tested)
    libraries = {name: version(name) for name in _LIBRARIES.split()}
    return Evidence(
        **vars(checked.checks),
        format=FORMAT,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        chosen=fit.selection.name,
        models=models,
        nested=models[fit.selection.name].nested,
        result=fit.scorer.learning.result(seen, fit.scorer.decoder),
        nested_result=nested_result,
        data=_data_record(dataset),
        split=_split_record(labelled, grouping, split),
        unknown=Unknown(
            threshold=fit.novelty.threshold,
            prototypes=len(fit.novelty.prototypes),
            test_known=tested.known if tested else None,
        ),
        leaks=sorted(
            [each.train, each.test] for each in supplied_leaks(dataset, grouping.relations)
        ),
        corrections=_correction_counts(dataset, parts),
        looks=tested.usage if tested else None,
        seconds={},
        settings=_settings(options, grouping),
        versions={"python": platform.python_version(), **libraries},
        files=save_tables(folder, dataset, image_rows(dataset, parts, grouping.titles, answers)),
    )


def _settings(options: Options, grouping: Grouping) -> Options:
    """With what the device decided of the parts. A cluster's address is nobody else's concern."""
    precision = grouping.descriptor.record.precision if grouping.descriptor else None
    return replace(options, ray=None, group_precision=precision)


def _model_records(fit: Fit, tested: TestResult | None) -> dict[str, ModelRecord]:
    task, chosen, models = fit.scorer.task, fit.selection.name, fit.selection.models
    outputs = {name: model.held_out.outputs for name, model in models.items()}
    common = np.all([held_out(each) for each in outputs.values()], axis=0)
    nested = tested.nested if tested else None

    def comparison(other: str) -> Comparison:
        shared = held_out(outputs[chosen]) & held_out(outputs[other])
        pair = (fit.scorers[name].table(outputs[name], shared) for name in (chosen, other))
        test = task.compare(tested.tables[chosen], tested.tables[other]) if tested else None
        lead = nested.leads.get(other) if nested else None
        return Comparison(validation=task.compare(*pair), test=test, nested=lead)

    return {
        name: ModelRecord(
            **vars(model.held_out.description),
            parameters=int(model.predictor.parameters),
            seconds=model.seconds,
            validation=fit.scorers[name].score(outputs[name], in_full=True),
            common_validation=fit.scorers[name].score(outputs[name], common),
            test=task.score(tested.tables[name], in_full=True) if tested else None,
            nested=nested.scores.get(name) if nested else None,
            chosen_ahead_by=None if name == chosen else comparison(name),
        )
        for name, model in models.items()
    }


def _data_record(dataset: Dataset) -> DataRecord:
    return DataRecord(
        location=dataset.catalogue.location,
        description=dataset.catalogue.description,
        notes=dataset.notes,
        images=len(dataset.catalogue.entries),
        videos=sum(is_video(entry.source) for entry in dataset.catalogue.entries),
        unreadable=dict(Counter(reason for _, reason in dataset.unreadable).most_common()),
    )


def _split_record(labelled: LabelledSet, grouping: Grouping, split: Split) -> SplitRecord:
    dataset, parts, relations = labelled.dataset, split.parts, grouping.relations
    reasons = [reason for _, reason in (*dataset.unreadable, *dataset.left_out)]
    names = grouping.names
    divides_names = any(np.isin(each[parts.test], each[parts.train]).any() for each in names.groups)
    found = SplitRecord(
        kind=parts.kind,
        groups_from=grouping.source,
        train_images=int(parts.train.sum()),
        train_groups=len(np.unique(relations.groups[parts.train])),
        test_images=int(parts.test.sum()),
        test_groups=len(np.unique(relations.groups[parts.test])),
        folds=len(split.examples.fold_masks()),
        set_aside=dict(Counter([*parts.reasons.values(), *reasons]).most_common()),
        swallowed=[labelled.task.stratum_names[number] for number in relations.divided_strata],
        groups_option=names.main.option if names.main else None,
        joined_options=[naming.option for naming in names.joined],
        look_alike_groups=len(grouping.look_alikes),
        adopted=names.announcement,
        names_kept_apart=not divides_names,
        descriptor=grouping.descriptor.record if grouping.descriptor else None,
    )
    if not split.like:
        return found
    return replace(
        found,
        groups_from=split.like.groups_from,
        groups_option=split.like.groups_option,
        joined_options=found.joined_options or split.like.joined_options,
        adopted=split.like.adopted,
    )


def _correction_counts(dataset: Dataset, parts: Parts) -> CorrectionCounts:
    listed = dataset.catalogue.entries
    test_paths = set(compress(dataset.paths, parts.test))
    test_names = {entry.part for entry in compress(dataset.entries, parts.test)}
    decided = [(e, dataset.corrections[e.path]) for e in listed if e.path in dataset.corrections]
    relabelled = [entry for entry, decision in decided if decision.label not in ("", entry.label)]
    dropped = [entry for entry, decision in decided if decision.action == "drop"]
    return CorrectionCounts(
        relabelled=len(relabelled),
        dropped=len(dropped),
        test_relabelled=sum(entry.path in test_paths for entry in relabelled),
        test_dropped=sum(parts.kind == "supplied" and e.part in test_names for e in dropped),
    )
