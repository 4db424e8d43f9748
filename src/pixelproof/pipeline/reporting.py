"""Report: choosing the images that a page shows, and writing it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from pixelproof.data import Entry
from pixelproof.errors import InputError
from pixelproof.models.base import Trial, held_out
from pixelproof.models.linear import LinearTrial
from pixelproof.nets.count import Summary, count
from pixelproof.nets.spec import parse_shape
from pixelproof.pipeline.dataset import Dataset
from pixelproof.pipeline.leaks import supplied_leaks
from pixelproof.pipeline.measuring import Results
from pixelproof.pipeline.splitting import Split, supplied_test_part
from pixelproof.report.page.content import Answer, Exhibits, Mistake, Network
from pixelproof.report.page.methods import methods as methods_paragraph
from pixelproof.report.page.render import audit_page, evaluation_page, run_page
from pixelproof.run import folder as names
from pixelproof.run.evidence import Evidence
from pixelproof.run.findings import Evaluation, Findings, Leak, Unreadable
from pixelproof.run.saved import Run
from pixelproof.splits.linkage import members

_EXPLAINED = 6  # mistakes; each costs a pass through the backbone
_NEIGHBOURS = 3
_NEW_MISTAKES = 24


def methods(run: Run) -> str:
    """The report's paragraph for a paper: the data, the split, the choice and the score."""
    return methods_paragraph(run.evidence)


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


def write_run_report(folder: Path, evidence: Evidence, results: Results) -> None:
    split = results.split
    dataset, parts = split.dataset, split.parts
    answers = _held_out_answers(results)
    excluded = [(dataset.entries[row], reason) for row, reason in parts.reasons.items()]
    exhibits = _exhibits(dataset, results.settings.pictures)
    exhibits = replace(
        exhibits,
        set_aside=[*exhibits.set_aside, *_reasons(excluded)],
        answers=list(answers.values()),
        mistakes=_explained_mistakes(results, answers),
        groups=[dataset.paths(rows) for rows in members(split.relations.groups)],
        leaks=_leaks(split),
        networks=list(_networks(folder, evidence)),
    )
    _write(folder / names.REPORT, run_page(evidence, exhibits))


def write_audit_report(path: Path, findings: Findings, dataset: Dataset, pictures: bool) -> None:
    exhibits = replace(
        _exhibits(dataset, pictures),
        set_aside=[*findings["unreadable"], *_reasons(dataset.left_out)],
        groups=findings["groups"],
        leaks=findings["leaks"],
    )
    _write(path, audit_page(findings, exhibits))


def write_evaluation_report(
    path: Path, evaluation: Evaluation, dataset: Dataset, pictures: bool
) -> None:
    answers = [
        Answer(each["path"], each["label"], each["predicted"], each["probability"])
        for each in evaluation["predictions"]
    ]
    wrong = sorted((a for a in answers if a.predicted != a.label), key=lambda a: -a.probability)
    mistakes = [Mistake(answer=answer) for answer in wrong[:_NEW_MISTAKES]]
    exhibits = replace(_exhibits(dataset, pictures), answers=answers, mistakes=mistakes)
    _write(path, evaluation_page(evaluation, exhibits))


def _write(path: Path, page: str) -> None:
    with path.open("xb") as stream:
        stream.write(page.encode())


def _exhibits(dataset: Dataset, pictures: bool) -> Exhibits:
    location = dataset.catalogue.location
    return Exhibits(
        title=Path(location).name if location else "Images in memory",
        labels={entry.path: entry.label for entry in dataset.entries},
        sources={entry.path: entry.source for entry in dataset.entries} if pictures else None,
        decoding=dataset.images.decoding,
        classes=dataset.catalogue.classes,
        corrections=list(dataset.corrections.values()),
        set_aside=_reasons([*dataset.unreadable, *dataset.left_out]),
    )


def _reasons(unused: Sequence[tuple[Entry, str]]) -> list[Unreadable]:
    return [Unreadable(path=entry.path, reason=reason) for entry, reason in unused]


def _leaks(split: Split) -> list[Leak]:
    dataset, parts = split.dataset, split.parts
    if parts.kind == "anew":  # nothing was set aside, so show what made the supplied split unfit
        return supplied_leaks(dataset, split.relations, supplied_test_part(dataset))
    return [
        Leak(train=dataset.entries[a].path, test=dataset.entries[b].path, kind=parts.reasons[a])
        for a, b in parts.leaks.items()
    ]


def _held_out_answers(results: Results) -> dict[int, Answer]:
    """By row of the training part. No test image is among them."""
    dataset, probabilities = results.split.dataset, results.choice.probabilities
    entries = [dataset.entries[row] for row in np.flatnonzero(results.split.parts.train).tolist()]
    logits = results.choice.trial.logits
    guesses, sureness = logits.argmax(axis=1).tolist(), probabilities.max(axis=1).tolist()
    held = held_out(logits)
    return {
        row: Answer(entry.path, entry.label, dataset.classes[guesses[row]], sureness[row])
        for row, entry in enumerate(entries)
        if held[row]
    }


def _explained_mistakes(results: Results, answers: dict[int, Answer]) -> list[Mistake]:
    split, choice = results.split, results.choice
    examples, logits = split.examples, choice.trial.logits
    paths = split.dataset.paths(np.flatnonzero(split.parts.train))
    rows = _surest_mistakes(answers, examples.groups)
    maps = _regions(choice.trial, rows) if results.settings.pictures else {}

    def explain(row: int) -> Mistake:
        wrong, right = logits[row].argmax(), examples.labels[row]
        learned = np.flatnonzero(examples.folds != examples.folds[row])
        cosines = (choice.directions @ choice.directions[row])[learned]
        regions = None
        if maps:
            regions = (maps[row][..., wrong] - maps[row][..., right]) / choice.temperature
        return Mistake(
            answer=answers[row],
            neighbours=[paths[at] for at in learned[np.argsort(-cosines)[:_NEIGHBOURS]]],
            lead=float(logits[row, wrong] - logits[row, right]) / choice.temperature,
            # A head on max-pooled features alone has no part that splits by region.
            regions=regions if regions is not None and regions.any() else None,
        )

    return [explain(row) for row in rows]


def _surest_mistakes(answers: dict[int, Answer], groups: NDArray[np.intp]) -> list[int]:
    """One from a group, or six shots of one thing could fill the list."""
    wrong = [row for row, answer in answers.items() if answer.predicted != answer.label]
    surest: dict[int, int] = {}
    for row in sorted(wrong, key=lambda row: -answers[row].probability):
        surest.setdefault(groups[row], row)
    return list(surest.values())[:_EXPLAINED]


def _regions(trial: Trial, rows: Sequence[int]) -> dict[int, NDArray[np.float32]]:
    if not rows or not isinstance(trial, LinearTrial):
        return {}
    return dict(zip(rows, trial.regions(np.array(rows)), strict=True))


def _networks(folder: Path, evidence: Evidence) -> Iterator[Network]:
    for name, model in evidence["models"].items():
        details = model["details"]
        if "spec" in details:
            layers = count(details["spec"], parse_shape(details["input"]))
            weights = folder / "networks" / f"{name}.safetensors"
            yield Network(name=name, layers=layers, filters=_first_filters(weights, layers))
        elif "history" in details:
            yield Network(name=name, layers=None, filters=None)


def _first_filters(path: Path, layers: Summary) -> NDArray[np.float32] | None:
    """None where the first weights do not lie over the image, as after pooling and flattening."""
    tensors = safetensors.numpy.load_file(path)
    named = (tensors.get(f"layers.{number}.weight") for number in range(len(layers.layers)))
    first = next(each for each in named if each is not None and each.ndim > 1)
    if first.ndim == 4:
        return first
    fits = first.shape[1] == np.prod(layers.input)
    return first.reshape(len(first), *layers.input) if fits else None
