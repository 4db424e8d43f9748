"""Save: the files of a run folder."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pixelproof.features.extractor import THUMBNAIL
from pixelproof.models.base import Trial
from pixelproof.pipeline.fitting import Choice
from pixelproof.pipeline.grouping import group_titles
from pixelproof.pipeline.settings import Settings
from pixelproof.pipeline.splitting import Split
from pixelproof.pipeline.testing import TestResult
from pixelproof.run import folder as names
from pixelproof.run.corrections import write_corrections
from pixelproof.run.graph import standalone
from pixelproof.run.image_table import ImageRow, Part, write_rows
from pixelproof.splits.copies import signatures


def save_model(folder: Path, split: Split, choice: Choice, catch: tuple[str, float] | None) -> None:
    model = standalone(
        choice.fitted.graph(),
        classes=split.dataset.classes,
        decoding=split.dataset.images.decoding,
        temperature=choice.temperature,
        novelty=choice.novelty,
        catch=catch,
    )
    (folder / names.MODEL).write_bytes(model.SerializeToString())


def save_records(
    folder: Path, split: Split, choice: Choice, tested: TestResult | None, settings: Settings
) -> None:
    """`images.csv`, and the arrays that have one row for each of its training images."""
    rows = sorted(_image_rows(split, choice, tested, settings), key=lambda row: row.path)
    write_rows(folder / names.IMAGES, rows)
    order = np.argsort(split.dataset.paths(np.flatnonzero(split.parts.train)), kind="stable")
    np.save(folder / names.FEATURES, choice.directions[order].astype(np.float16))
    np.save(folder / names.SIGNATURES, signatures(split.examples.images.features(THUMBNAIL))[order])
    if split.dataset.corrections:
        write_corrections(folder / names.CORRECTIONS, split.dataset.corrections.values())
    for trial in (each for each in choice.trials.values() if isinstance(each, Trial)):
        for name, content in trial.files().items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(content)


def _image_rows(
    split: Split, choice: Choice, tested: TestResult | None, settings: Settings
) -> Iterator[ImageRow]:
    dataset, parts = split.dataset, split.parts
    probabilities = np.full((len(dataset.entries), len(dataset.classes)), np.nan)
    probabilities[parts.train] = choice.probabilities
    if tested:
        probabilities[parts.test] = tested.probabilities
    titles = group_titles(dataset, settings, split.relations.groups)

    for row, entry in enumerate(dataset.entries):
        part: Part = "train" if parts.train[row] else "test" if parts.test[row] else "excluded"
        answered = not np.isnan(probabilities[row, 0])
        yield ImageRow(
            path=entry.path,
            label=entry.label,
            group=titles[row],
            part=part,
            reason=parts.reasons.get(row, ""),
            predicted=dataset.classes[probabilities[row].argmax()] if answered else "",
            probability=round(float(probabilities[row].max()), 4) if answered else None,
            sha256=dataset.digests[row],
        )
    unused = [*dataset.unreadable, *dataset.left_out]
    for number, (entry, reason) in enumerate(unused, start=len(titles) + 1):
        group = f"#{number}"
        yield ImageRow(
            path=entry.path, label=entry.label, group=group, part="excluded", reason=reason
        )
