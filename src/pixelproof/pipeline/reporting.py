"""Report: choosing the images that a page shows, and writing it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from pixelproof.data import Entry, UnreadableImage, is_video
from pixelproof.errors import InputError
from pixelproof.grouping.find import Grouping
from pixelproof.matrices import mapped
from pixelproof.models.base import held_out
from pixelproof.nets.count import Summary, count
from pixelproof.nets.spec import parse_shape
from pixelproof.nets.storage import network_file
from pixelproof.pipeline.dataset import Dataset
from pixelproof.pipeline.fitting import Fit
from pixelproof.pipeline.splitting import supplied_leaks
from pixelproof.pipeline.testing import TestResult
from pixelproof.report.page.content import Exhibits, Mistake, NetworkExhibit
from pixelproof.report.page.methods import methods as methods_paragraph
from pixelproof.report.page.render import audit_page, evaluation_page, run_page
from pixelproof.run.audit import Audit, LeftOut
from pixelproof.run.evaluation import Evaluation
from pixelproof.run.evidence import Evidence
from pixelproof.run.saved import Run
from pixelproof.splits.linkage import members
from pixelproof.splits.parts import Parts
from pixelproof.tasks.learning import HeadDecoder
from pixelproof.tasks.scoring import Task
from pixelproof.tasks.table import Disagreement, ScoredTable

_EXPLAINED = 6  # mistakes; each costs a pass through the backbone
_NEIGHBOURS = 3
_NEW_MISTAKES = 24


def methods(run: Run) -> str:
    """Give the report's paragraph for a paper: the data, the split, the choice and the score.

    run: what `train` or `load` gave.
    """
    return methods_paragraph(run.record)


def require_new_file(path: str | Path | None) -> None:
    """Refuse a place for a report before any work is done."""
    if path is None:
        return
    if Path(path).exists():
        raise InputError(
            f"{path} already exists, and a report never overwrites anything. "
            "Name a new file with --report."
        )
    if not Path(path).parent.is_dir():
        raise InputError(f"There is no folder {Path(path).parent} for the report. Make it first.")


def write_page(path: Path, page: str) -> None:
    with path.open("xb") as stream:
        stream.write(page.encode())


def run_report(
    folder: Path,
    evidence: Evidence,
    dataset: Dataset,
    grouping: Grouping,
    parts: Parts,
    fit: Fit,
    tested: TestResult | None,
) -> str:
    excluded = [(dataset.entries[row], reason) for row, reason in parts.reasons.items()]
    pictures = evidence.settings.pictures
    exhibits = _exhibits(dataset, evidence.task, pictures)
    exhibits = replace(
        exhibits,
        set_aside=[*exhibits.set_aside, *left_out(excluded)],
        mistakes=_explained_mistakes(fit, with_maps=pictures),
        groups=[dataset.paths_at(rows) for rows in members(grouping.relations.groups)],
        look_alikes=[dataset.paths_at(rows) for rows in grouping.look_alikes],
        leaks=supplied_leaks(dataset, grouping.relations),
        networks=list(_networks(folder, evidence)),
    )
    if tested and tested.nested:
        page = evidence.headline_result.page(tested.nested.table, None, "cross-validated")
    else:
        page = evidence.result.page(fit.table, tested.tables[evidence.chosen] if tested else None)
    return run_page(evidence, page, exhibits)


def audit_report(audit: Audit, dataset: Dataset, task: Task, pictures: bool) -> str:
    exhibits = replace(
        _exhibits(dataset, task, pictures),
        groups=audit.groups,
        look_alikes=audit.look_alikes,
        leaks=audit.leaks,
    )
    return audit_page(audit, exhibits)


def evaluation_report(
    evaluation: Evaluation, dataset: Dataset, task: Task, table: ScoredTable, pictures: bool
) -> str:
    mistakes = [
        Mistake(path=table.paths[each.row], answer=each)
        for each in _most_confident_first(task, table)[:_NEW_MISTAKES]
    ]
    exhibits = replace(_exhibits(dataset, task, pictures), mistakes=mistakes)
    return evaluation_page(evaluation, task.page(table, "new images"), exhibits)


def left_out(unused: Sequence[tuple[Entry, str]]) -> list[LeftOut]:
    return [LeftOut(entry.path, reason) for entry, reason in unused]


def _exhibits(dataset: Dataset, task: Task, pictures: bool) -> Exhibits:
    location = dataset.catalogue.location
    return Exhibits(
        title=Path(location).name if location else "Images in memory",
        labels={entry.path: entry.label or "" for entry in dataset.entries},
        sources={entry.path: entry.source for entry in dataset.entries} if pictures else None,
        decoding=dataset.images.decoding,
        choices=task.offered,
        annotations={e.path: e.annotation for e in dataset.entries} if task.notation.legend else {},
        draw=task.draw,
        corrections=list(dataset.corrections.values()),
        set_aside=left_out([*dataset.unreadable, *dataset.left_out]),
    )


def _most_confident_first(task: Task, table: ScoredTable) -> list[Disagreement]:
    return sorted(task.disagreements(table), key=lambda each: -(each.probability or 0))


def _explained_mistakes(fit: Fit, *, with_maps: bool) -> list[Mistake]:
    """One from a group, or six shots of one thing could fill the list."""
    scorer, validation = fit.scorer, fit.selection.validation
    examples, held = scorer.examples, np.flatnonzero(held_out(validation.outputs))
    by_group: dict[int, Disagreement] = {}
    for each in _most_confident_first(scorer.task, fit.table):
        by_group.setdefault(fit.table.groups[each.row], each)
    if not (shown := list(by_group.values())[:_EXPLAINED]):
        return []
    rows, maps = held[[each.row for each in shown]], None
    embeddings = fit.embeddings[rows]
    cosines = mapped(lambda block: block @ embeddings.T, fit.embeddings)[:]
    with suppress(UnreadableImage):  # gone since it was embedded
        maps = validation.regions(rows) if with_maps else None

    def explain(number: int, answer: Disagreement) -> Mistake:
        row = rows[number]
        learned = np.flatnonzero(examples.folds != examples.folds[row])
        nearest = learned[np.argsort(-cosines[learned, number])[:_NEIGHBOURS]]
        heat = None
        # A clip is shown as a strip of frames, which no one map lies over.
        is_clip = is_video(examples.images.source(row))
        if maps and not is_clip and isinstance(scorer.decoder, HeadDecoder):
            outputs, truth = validation.outputs[row], examples.targets[row]
            heat = scorer.decoder.mistake_map(maps[number], outputs, truth)
        neighbours = [scorer.paths[at] for at in nearest]
        return Mistake(path=scorer.paths[row], answer=answer, neighbours=neighbours, map=heat)

    return [explain(number, answer) for number, answer in enumerate(shown)]


def _networks(folder: Path, evidence: Evidence) -> Iterator[NetworkExhibit]:
    for name, model in evidence.models.items():
        if model.kind == "network":
            layers = count(model.details["spec"], parse_shape(model.details["input"]))
            weights = folder / network_file(name)
            yield NetworkExhibit(name=name, layers=layers, filters=_first_filters(weights, layers))
        elif model.kind == "fine-tuned":
            yield NetworkExhibit(name=name, layers=None, filters=None)


def _first_filters(path: Path, layers: Summary) -> NDArray[np.float32] | None:
    """None where the first weights do not lie over the image, as after pooling and flattening."""
    tensors = safetensors.numpy.load_file(path)
    named = (tensors.get(f"layers.{number}.weight") for number in range(len(layers.layers)))
    first = next(each for each in named if each is not None and each.ndim > 1)
    if first.ndim == 4:
        return first
    fits = first.shape[1] == np.prod(layers.input)
    return first.reshape(len(first), *layers.input) if fits else None
