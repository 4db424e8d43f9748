"""`audit`: what is wrong with a set of labelled images, before any model is trained."""

from collections.abc import Sequence
from pathlib import Path
from typing import cast

import numpy as np

from pixelproof.data import Layout
from pixelproof.features.extractor import THUMBNAIL
from pixelproof.models.base import held_out
from pixelproof.models.choice import temperature
from pixelproof.models.head import probe
from pixelproof.pipeline import diagnosis
from pixelproof.pipeline.dataset import Data, Dataset, read_dataset
from pixelproof.pipeline.grouping import Descriptor, group_names, relate
from pixelproof.pipeline.leaks import supplied_leaks
from pixelproof.pipeline.reporting import require_new_file, write_audit_report
from pixelproof.pipeline.settings import Settings, names
from pixelproof.pipeline.splitting import choose_parts, make_examples, supplied_test_part
from pixelproof.run.evidence import Shortcut, Suspect
from pixelproof.run.findings import ClassCount, Findings, Unreadable
from pixelproof.run.notebook import Summarised
from pixelproof.splits.groups import Relations
from pixelproof.splits.linkage import members
from pixelproof.splits.parts import Mask, Parts
from pixelproof.stats.calibration import softmax
from pixelproof.stats.scores import Labels


def audit(
    data: Data,
    *,
    groups: str | None = None,
    channels: str | Sequence[str | int] | None = None,
    corrections: str | Path | None = None,
    weights: str | Path | None = None,
    device: str | None = None,
    layout: Layout | None = None,
    report: str | Path | None = None,
    pictures: bool = True,
) -> Findings:
    """Find unreadable files, duplicates, groups, conflicts, leaks and suspect labels.

    `report` names a new HTML file to write them to, with or without `pictures`.
    """
    require_new_file(report)
    settings = Settings(
        groups=groups,
        channels=names(channels),
        corrections=None if corrections is None else Path(corrections),
        weights=None if weights is None else Path(weights),
        device=device,
        layout=layout or Layout(),
    )
    dataset = read_dataset(data, settings)
    findings = examine(dataset, settings)
    if report is not None:
        write_audit_report(Path(report), findings, dataset, pictures)
    return cast(Findings, Summarised(findings))


def examine(dataset: Dataset, settings: Settings) -> Findings:
    source = group_names(dataset, settings).source
    descriptor = Descriptor(dataset, settings)
    dataset = dataset.embedded([THUMBNAIL, descriptor.extractor])
    supplied = supplied_test_part(dataset)
    relations = relate(dataset, settings, descriptor, ~supplied)
    parts = choose_parts(dataset, relations, descriptor)
    suspects, shortcuts = _label_checks(dataset, relations, parts, descriptor)
    return Findings(
        description=dataset.catalogue.description,
        notes=dataset.notes,
        images=len(dataset.catalogue.entries),
        classes=_class_counts(dataset, relations.groups, parts.test),
        unreadable=[Unreadable(path=e.path, reason=reason) for e, reason in dataset.unreadable],
        duplicates=_as_paths(dataset, relations.copies),
        groups=_as_paths(dataset, relations.groups),
        groups_from=source,
        swallowed=[dataset.classes[number] for number in relations.swallowed],
        conflicts=diagnosis.conflict_paths(dataset, relations.copies),
        leaks=supplied_leaks(dataset, relations, supplied),
        suspect_labels=suspects,
        shortcuts=shortcuts,
    )


def _label_checks(
    dataset: Dataset, relations: Relations, parts: Parts, descriptor: Descriptor
) -> tuple[list[Suspect], list[Shortcut]]:
    everything = np.ones(len(dataset.entries), dtype=bool)
    examples = make_examples(dataset, everything, relations.fold_groups, seed=0)
    if len(dataset.classes) < 2 or not examples.fold_masks():
        return [], []
    logits = probe(descriptor.of(examples.images), examples)
    probabilities = softmax(logits / temperature(logits, examples, held_out(logits)))
    rows = np.flatnonzero(everything)
    return (
        diagnosis.suspect_records(dataset, rows, logits, probabilities, parts.test),
        diagnosis.shortcut_records(dataset, everything, examples),
    )


def _as_paths(dataset: Dataset, clusters: Labels) -> list[list[str]]:
    return [sorted(dataset.paths(rows)) for rows in members(clusters)]


def _class_counts(dataset: Dataset, groups: Labels, test: Mask) -> list[ClassCount]:
    return [
        ClassCount(
            name=name,
            images=int((rows := dataset.labels == number).sum()),
            groups=len(np.unique(groups[rows])),
            test_images=int((rows & test).sum()),
        )
        for number, name in enumerate(dataset.classes)
    ]
