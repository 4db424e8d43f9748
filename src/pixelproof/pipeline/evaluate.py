"""`evaluate`: a saved run, scored on new labelled images."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np

from pixelproof.data import Layout
from pixelproof.errors import InputError
from pixelproof.features.extractor import THUMBNAIL
from pixelproof.pipeline.dataset import Data, Dataset, read_dataset
from pixelproof.pipeline.grouping import Descriptor, relate
from pixelproof.pipeline.records import class_part, tally
from pixelproof.pipeline.reporting import require_new_file, write_evaluation_report
from pixelproof.pipeline.settings import Settings
from pixelproof.pipeline.testing import all_read
from pixelproof.report.conclusion import catch_outcome, headline
from pixelproof.run import folder as names
from pixelproof.run.classifier import Answer
from pixelproof.run.findings import Evaluation, Outcome, Unreadable
from pixelproof.run.notebook import Summarised
from pixelproof.run.saved import Run, load
from pixelproof.splits.copies import find_copies, signatures
from pixelproof.splits.linkage import numbered
from pixelproof.stats.scores import Labels, Score, score
from pixelproof.stats.wording import counted, percent, span

_TRAINED_ON = "the run was trained on this image, or on a copy of it"


def evaluate(
    run: Run | str | Path,
    data: Data,
    *,
    groups: str | None = None,
    weights: str | Path | None = None,
    device: str | None = None,
    layout: Layout | None = None,
    report: str | Path | None = None,
    pictures: bool = True,
) -> Evaluation:
    """Score a run on `data`, leaving out the images that it was trained on.

    `report` names a new HTML file to write the result to, with or without `pictures`.
    """
    require_new_file(report)
    run = run if isinstance(run, Run) else load(run)
    decoding = run.classifier.decoding
    settings = Settings(
        groups=groups,
        split="related" if groups else run.evidence["settings"]["split"],
        weights=None if weights is None else Path(weights),
        device=device,
        layout=replace(layout or Layout(), channel_pattern=decoding.channel_pattern),
    )
    dataset = _new_images(run, read_dataset(data, settings, decoding).embedded([THUMBNAIL]))
    everything = np.ones(len(dataset.entries), dtype=bool)
    related = relate(dataset, settings, Descriptor(dataset, settings), everything).groups
    sources = [entry.source for entry in dataset.entries]
    answers = all_read(run.classifier.answers(sources, dataset.images.workers))
    evaluation = _evaluation(run, dataset, related, answers)
    if report is not None:
        write_evaluation_report(Path(report), evaluation, dataset, pictures)
    return cast(Evaluation, Summarised(evaluation))


def _new_images(run: Run, dataset: Dataset) -> Dataset:
    trained = [row.sha256 for row in run.images if row.part == "train"]
    stored = np.load(run.folder / names.SIGNATURES)
    fresh = signatures(dataset.images.features(THUMBNAIL))
    copies = find_copies(np.vstack([stored, fresh]), numbered([*trained, *dataset.digests])).certain
    seen = np.isin(copies[len(trained) :], copies[: len(trained)])
    reasons = dict.fromkeys(np.flatnonzero(seen).tolist(), _TRAINED_ON)
    for row, entry in enumerate(dataset.entries):
        if entry.label not in run.classes:
            reasons[row] = f"the run has no class {entry.label}"
    if len(reasons) == len(dataset.entries):
        raise InputError(
            f"No image is left to score ({reasons[0]}). Give new images, labelled with the "
            f"run's classes: {', '.join(run.classes)}."
        )
    return dataset.leaving_out(reasons)


def _evaluation(
    run: Run, dataset: Dataset, groups: Labels, answers: Sequence[Answer]
) -> Evaluation:
    labels = np.array([run.classes.index(name) for name in dataset.classes])[dataset.labels]
    predicted = np.array([answer.probabilities.argmax() for answer in answers])
    now, model = score(labels, predicted, groups), run.evidence["models"][run.evidence["chosen"]]
    earlier = model["test"] or model["validation"]
    low, high = earlier["balanced_accuracy_interval"]
    flagged = np.array([bool(run.classifier.flagged(answer)) for answer in answers])
    catch = run.evidence["catch"]
    evaluation = Evaluation(
        **now,
        conclusion="",
        model=run.evidence["chosen"],
        classes=run.classes,
        earlier=earlier,
        interval_held=low <= now["balanced_accuracy"] <= high,
        known=float(np.mean([answer.known for answer in answers])),
        per_class={
            name: class_part(number, labels, predicted, groups)
            for number, name in enumerate(run.classes)
        },
        catch=catch and tally(labels == run.classes.index(catch["label"]), flagged),
        left_out=[
            Unreadable(path=entry.path, reason=reason)
            for entry, reason in (*dataset.unreadable, *dataset.left_out)
        ],
        predictions=[
            Outcome(
                path=entry.path,
                label=entry.label,
                predicted=run.classes[answer.probabilities.argmax()],
                probability=float(answer.probabilities.max()),
                known=answer.known,
            )
            for entry, answer in zip(dataset.entries, answers, strict=True)
        ],
    )
    evaluation["conclusion"] = _conclude(evaluation)
    return evaluation


def _conclude(result: Evaluation) -> str:
    sentences = [
        headline(result["model"], result, "new image"),
        _verdict(result, result["earlier"]),
    ]
    if absent := sum(not part["images"] for part in result["per_class"].values()):
        sentences.append(f"These images lack {counted(absent, 'class', 'classes')} of the run.")
    if result["catch"]:
        sentences.append(f"The flag {catch_outcome(result['catch'])}.")
    if seen := sum(each["reason"] == _TRAINED_ON for each in result["left_out"]):
        sentences.append(f"Left out: {counted(seen, 'image')} that the run was trained on.")
    sentences.append(f"{percent(result['known'])} of the images resemble its training images.")
    return " ".join(sentences)


def _verdict(result: Evaluation, earlier: Score) -> str:
    before = earlier["balanced_accuracy_interval"]
    opening = f"The earlier interval, {span(before)},"
    if result["interval_held"]:
        return f"{opening} held."
    if result["balanced_accuracy"] > before[1]:
        return f"{opening} did not hold: these images scored higher."
    if result["balanced_accuracy_interval"][1] >= before[0]:
        return f"{opening} did not hold, though with so few images the drop may be chance."
    return f"{opening} did not hold: add images like these to the training set, and train again."
