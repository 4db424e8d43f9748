"""Gathering what a run measured into the shape of `evidence.json`."""

import platform
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import compress

import numpy as np

from pixelproof.models.base import Predictor, held_out
from pixelproof.pipeline import diagnosis
from pixelproof.pipeline.fitting import Choice
from pixelproof.pipeline.grouping import group_names
from pixelproof.pipeline.records import class_part, coverage, tally
from pixelproof.pipeline.settings import Settings
from pixelproof.pipeline.splitting import Split
from pixelproof.pipeline.testing import TestResult
from pixelproof.run import evidence as record
from pixelproof.stats.calibration import calibration_error, reliability
from pixelproof.stats.scores import paired_difference, score

_LIBRARIES = (
    "pixelproof",
    "numpy",
    "onnxruntime",
    "pillow",
    "scikit-learn",
    "scipy",
    "timm",
    "torch",
)
_MOST_SUSPECTS = 1000


@dataclass(frozen=True, kw_only=True)
class Results:
    settings: Settings
    split: Split
    choice: Choice
    models: Mapping[str, Predictor]
    catch: tuple[str, float] | None  # the class and its threshold
    tested: TestResult | None
    seconds: dict[str, float]


def measure(results: Results) -> record.Measurements:
    split, choice, settings, tested = (
        results.split,
        results.choice,
        results.settings,
        results.tested,
    )
    dataset, parts, examples, trial = split.dataset, split.parts, split.examples, choice.trial
    suspects = diagnosis.suspect_records(
        dataset, np.flatnonzero(parts.train), trial.logits, choice.probabilities, parts.test
    )
    return record.Measurements(
        format=record.FORMAT,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        classes=dataset.classes,
        chosen=choice.name,
        models={name: _model(name, results) for name in choice.trials},
        random_split=diagnosis.random_split_score(trial, split),
        subfolder_split=diagnosis.subfolder_score(trial, split),
        data=record.DataRecord(
            location=dataset.catalogue.location,
            description=dataset.catalogue.description,
            notes=dataset.notes,
            images=len(dataset.catalogue.entries),
        ),
        split=_split(split, settings),
        per_class=[_class(number, results) for number in range(len(dataset.classes))],
        calibration=_calibration(results),
        unknown=record.Unknown(
            threshold=choice.novelty.threshold,
            prototypes=len(choice.novelty.prototypes),
            test_known=float(tested.known.mean()) if tested else None,
        ),
        catch=_catch(results),
        shortcuts=diagnosis.shortcut_records(dataset, parts.train, examples),
        suspects=suspects[:_MOST_SUSPECTS],
        conflicts=diagnosis.conflict_paths(dataset, split.relations.copies),
        leaks=sorted(dataset.paths(pair) for pair in parts.leaks.items()),
        learning_curve=diagnosis.curve_records(trial, examples),
        stress=diagnosis.stress_records(trial, examples, settings.size or 0)
        if settings.stress
        else [],
        corrections=_corrections(split),
        looks=tested.looks if tested else None,
        seconds=results.seconds,
        settings=settings.to_json(),
        versions={"python": platform.python_version()}
        | {name: version(name) for name in _LIBRARIES},
    )


def _model(name: str, results: Results) -> record.ModelRecord:
    choice, examples, tested = results.choice, results.split.examples, results.tested
    logits = choice.trials[name].logits
    return record.ModelRecord(
        parameters=int(results.models[name].parameters),
        seconds=choice.seconds[name],
        validation=diagnosis.held_out_score(logits, examples),
        common_validation=diagnosis.held_out_score(logits, examples, choice.common),
        test=score(tested.labels, tested.predicted[name], tested.groups) if tested else None,
        chosen_ahead_by=None if name == choice.name else _comparison(name, results),
        details=choice.trials[name].details,
    )


def _comparison(other: str, results: Results) -> record.Comparison:
    choice, examples, tested = results.choice, results.split.examples, results.tested
    rows, pair = choice.common, (choice.name, other)
    ours, theirs = (choice.trials[name].logits[rows].argmax(axis=1) for name in pair)
    validation = paired_difference(examples.labels[rows], ours, theirs, examples.groups[rows])
    if not tested:
        return record.Comparison(validation=validation, test=None)
    ours, theirs = (tested.predicted[name] for name in pair)
    test = paired_difference(tested.labels, ours, theirs, tested.groups)
    return record.Comparison(validation=validation, test=test)


def _split(split: Split, settings: Settings) -> record.SplitRecord:
    dataset, parts, groups = split.dataset, split.parts, split.relations.groups
    reasons = [reason for _, reason in (*dataset.unreadable, *dataset.left_out)]
    return record.SplitRecord(
        kind=parts.kind,
        groups_from=group_names(dataset, settings).source,
        train_images=int(parts.train.sum()),
        train_groups=len(np.unique(groups[parts.train])),
        test_images=int(parts.test.sum()),
        test_groups=len(np.unique(groups[parts.test])),
        folds=len(split.examples.fold_masks()),
        set_aside=dict(Counter([*parts.reasons.values(), *reasons]).most_common()),
        swallowed=[dataset.classes[number] for number in split.relations.swallowed],
    )


def _class(number: int, results: Results) -> record.ClassRecord:
    split, logits, tested = results.split, results.choice.trial.logits, results.tested
    examples, rows = split.examples, held_out(logits)
    in_class = split.dataset.labels == number
    guesses = logits[rows].argmax(axis=1)
    test = None
    if tested:
        test = class_part(
            number, tested.labels, tested.predicted[results.choice.name], tested.groups
        )
    return record.ClassRecord(
        name=split.dataset.classes[number],
        train_images=int((in_class & split.parts.train).sum()),
        train_groups=len(np.unique(split.relations.groups[in_class & split.parts.train])),
        test_images=int((in_class & split.parts.test).sum()),
        validation=class_part(number, examples.labels[rows], guesses, examples.groups[rows]),
        test=test,
    )


def _calibration(results: Results) -> record.Calibration:
    choice, tested = results.choice, results.tested
    rows = held_out(choice.trial.logits)
    confidence = choice.probabilities[rows].max(axis=1)
    right = choice.probabilities[rows].argmax(axis=1) == results.split.examples.labels[rows]
    test_error = None
    if tested:
        tested_right = tested.predicted[choice.name] == tested.labels
        test_error = calibration_error(tested.probabilities.max(axis=1), tested_right)
    return record.Calibration(
        temperature=choice.temperature,
        bins=reliability(confidence, right),
        coverage=coverage(confidence, right),
        validation_error=calibration_error(confidence, right),
        test_error=test_error,
    )


def _catch(results: Results) -> record.Catch | None:
    if results.catch is None or results.settings.catch is None:
        return None
    (label, threshold), choice, tested = results.catch, results.choice, results.tested
    wanted, rows = results.split.dataset.classes.index(label), held_out(choice.trial.logits)
    labels = results.split.examples.labels[rows]
    test = None
    if tested:
        test = tally(tested.labels == wanted, tested.probabilities[:, wanted] >= threshold)
    return record.Catch(
        label=label,
        share=results.settings.catch[1],
        threshold=threshold,
        validation=tally(labels == wanted, choice.probabilities[rows, wanted] >= threshold),
        test=test,
    )


def _corrections(split: Split) -> record.CorrectionCounts:
    dataset = split.dataset
    listed = dataset.catalogue.entries
    test_paths = set(dataset.paths(np.flatnonzero(split.parts.test)))
    test_names = {entry.part for entry in compress(dataset.entries, split.parts.test)}
    decided = [(e, dataset.corrections[e.path]) for e in listed if e.path in dataset.corrections]
    relabelled = [entry for entry, decision in decided if decision.label not in ("", entry.label)]
    dropped = [entry for entry, decision in decided if decision.action == "drop"]
    return record.CorrectionCounts(
        relabelled=len(relabelled),
        dropped=len(dropped),
        test_relabelled=sum(entry.path in test_paths for entry in relabelled),
        test_dropped=sum(split.parts.kind == "supplied" and e.part in test_names for e in dropped),
    )
