"""Save: the files of a run folder."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pixelproof.features.extractor import THUMBNAIL
from pixelproof.features.runtime import cuda_obstacle
from pixelproof.features.sharpness import Sharpness
from pixelproof.grouping.copies import signatures
from pixelproof.grouping.find import Grouping
from pixelproof.matrices import Matrix, blocks
from pixelproof.pipeline.dataset import Dataset
from pixelproof.pipeline.fitting import Fit
from pixelproof.pipeline.splitting import Split
from pixelproof.run import folder as names
from pixelproof.run.corrections import write_corrections
from pixelproof.run.evidence import Evidence
from pixelproof.run.folder import file_digest
from pixelproof.run.graph import standalone
from pixelproof.run.image_table import ImageRow, Part, rows_digest, write_rows
from pixelproof.run.model import SavedModel
from pixelproof.run.serialisation import evidence_to_json
from pixelproof.splits.parts import Parts
from pixelproof.stats.ids import Rows
from pixelproof.tasks.scoring import Task
from pixelproof.tasks.table import ScoredTable, concatenated

_DECIMALS = 4


def save_model(folder: Path, dataset: Dataset, split: Split, fit: Fit, device: str) -> SavedModel:
    """`model.onnx`, the networks, and the features of the training images."""
    model = standalone(
        fit.selection.fitted.graph(),
        task=fit.scorer.task.name,
        decoder=fit.scorer.decoder,
        decoding=dataset.images.decoding,
        novelty=fit.novelty,
        averaged=list(fit.selection.fitted.precomputed),
    )
    (folder / names.MODEL).write_bytes(model.SerializeToString())
    _save_halved(folder / names.FEATURES, fit.embeddings, _by_path(split))
    for compared in fit.selection.models.values():
        for name, content in compared.predictor.files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(content)
    path = folder / names.MODEL
    return SavedModel(path, "cpu" if cuda_obstacle(path) else device)


def save_relations(folder: Path, dataset: Dataset, split: Split, grouping: Grouping) -> None:
    """What `evaluate` needs to know the relatives of the training images once those are gone."""
    order, images = _by_path(split), split.examples.images
    np.save(folder / names.SIGNATURES, signatures(images.blocks(THUMBNAIL))[order])
    if grouping.descriptor:
        _save_halved(folder / names.DESCRIPTORS, grouping.descriptor.to_store(images), order)
    if grouping.names.joined:
        columns = [naming.names(dataset) for naming in grouping.names.joined]
        given = np.array([[name or "" for name in column] for column in columns]).T  # (N, kinds)
        np.save(folder / names.GROUP_NAMES, given[split.parts.train][order])


def save_sharpness(folder: Path, split: Split, sharpness: Sharpness) -> None:
    """`drift` finds all else that it needs in the other files."""
    values = split.examples.images.features(sharpness)[_by_path(split), 0]
    np.savez(folder / names.SHARPNESS, values=values, size=np.array(sharpness.size))


def _by_path(split: Split) -> Rows:
    return np.array(sorted(range(len(split.paths)), key=split.paths.__getitem__))


def _save_halved(path: Path, matrix: Matrix, rows: Rows) -> None:
    """As `np.save` would write these rows in float16."""
    header = {"descr": "<f2", "fortran_order": False, "shape": (len(rows), matrix.shape[1])}
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        file.writelines(block.astype("<f2").tobytes() for _, block in blocks(matrix, rows))


def save_answers(folder: Path, *parts: ScoredTable | None) -> None:
    """For answers that are too wide for `images.csv`."""
    given = [part for part in parts if part]
    arrays: dict[str, Any] = {"path": [path for part in given for path in part.paths]}
    arrays |= concatenated([part.answers for part in given])
    np.savez(folder / names.ANSWERS, **arrays)


def save_tables(folder: Path, dataset: Dataset, rows: Sequence[ImageRow]) -> dict[str, str]:
    """Gives the digests of all files so far, but for the corrections, which the user may extend."""
    written = (path for path in sorted(folder.rglob("*")) if path.is_file())
    digests = {path.relative_to(folder).as_posix(): file_digest(path) for path in written}
    write_rows(folder / names.IMAGES, rows)
    if dataset.corrections:
        write_corrections(folder / names.CORRECTIONS, dataset.corrections.values())
    return digests | {names.IMAGES: rows_digest(rows)}


def save_evidence(folder: Path, evidence: Evidence) -> None:
    # As ASCII, since a file's name may hold bytes that are no text in any encoding.
    (folder / names.EVIDENCE).write_bytes(json.dumps(evidence_to_json(evidence), indent=1).encode())


def image_rows(
    dataset: Dataset,
    parts: Parts,
    titles: Sequence[str],
    answers: Mapping[str, Mapping[str, Any]],
) -> list[ImageRow]:
    """By path. `titles` name each image's group; `answers` hold the task's columns."""
    rows = []
    for row, path in enumerate(dataset.paths):
        part: Part = "train" if parts.train[row] else "test" if parts.test[row] else "excluded"
        more = dict(answers.get(path, {}))
        probability = more.pop("probability", None)
        rows.append(
            ImageRow(
                path=path,
                label=dataset.labels[row],
                group=titles[row],
                part=part,
                reason=parts.reasons.get(row, ""),
                predicted=more.pop("predicted", ""),
                probability=probability and round(probability, _DECIMALS),
                sha256=dataset.digests[row],
                more=more,
            )
        )
    unused = enumerate([*dataset.unreadable, *dataset.left_out], start=len(titles) + 1)
    rows += [
        ImageRow(path=e.path, label=e.label or "", group=f"#{number}", part="excluded", reason=why)
        for number, (e, why) in unused
    ]
    return sorted(rows, key=lambda each: each.path)


def answer_columns(task: Task, *parts: ScoredTable | None) -> dict[str, dict[str, Any]]:
    """Each image's answer as the task's columns, by path."""

    def by_path(table: ScoredTable) -> Iterator[tuple[str, dict[str, Any]]]:
        columns = task.columns(table.answers)
        for path, *values in zip(table.paths, *columns.values(), strict=True):
            yield path, dict(zip(columns, values, strict=True))

    return dict(pair for part in parts if part for pair in by_path(part))
