"""Test: the one use of the test part, after every choice is made."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pixelproof.data import UnreadableImage
from pixelproof.errors import SkippedStep
from pixelproof.features.image_set import ImageSet
from pixelproof.models.base import FittedModel
from pixelproof.options import INFO, Options
from pixelproof.pipeline.dataset import Dataset
from pixelproof.pipeline.fitting import Fit
from pixelproof.pipeline.labelling import LabelledSet
from pixelproof.pipeline.nested import Nested
from pixelproof.progress import track
from pixelproof.run.evidence import Usage
from pixelproof.run.model import SavedModel
from pixelproof.run.usage import record_test_use
from pixelproof.stats.ids import GroupIds, Rows
from pixelproof.tasks.table import Answer, Answers, ScoredTable, stacked

_SAMPLE = 2
_BATCH = 64
_ROUNDING = 5e-4  # what fp32 sums in another order can differ by


@dataclass(frozen=True, kw_only=True)
class TestResult:
    tables: Mapping[str, ScoredTable]  # by model
    known: float  # the share, by the chosen model
    usage: Usage | None
    nested: Nested | None = None


def score_test_part(
    saved: SavedModel,
    labelled: LabelledSet,
    rows: Rows,
    groups: GroupIds,
    fit: Fit,
    options: Options,
) -> TestResult:
    """The chosen model answers from its saved file, as it will in `predict`."""
    dataset, selection = labelled.dataset, fit.selection
    images, paths = dataset.images.take(rows), dataset.paths_at(rows)
    entries = [dataset.entries[row] for row in rows]
    own = stacked(_saved_answers(saved, selection.fitted, images))

    def table(name: str) -> ScoredTable:
        scorer = fit.scorers[name]
        if name == selection.name:
            answers: Answers = {**own, **scorer.learning.statistics(saved.explain, entries)}
        else:
            answers = scorer.decoder(selection.models[name].predictor.outputs(images))
        truth = labelled.targets[rows]
        table = ScoredTable(truth=truth, answers=answers, groups=groups[rows], paths=paths)
        return scorer.task.measured(table)

    tables = {name: table(name) for name in selection.models}
    usage = _count_use(dataset, rows, options)
    return TestResult(tables=tables, known=float(own["known"].mean()), usage=usage)


def _saved_answers(saved: SavedModel, model: FittedModel, images: ImageSet) -> list[Answer]:
    """A frozen backbone has seen these images once, and would take as long a second time.

    Its features go into the rest of the saved graph, if a sample that goes through the whole file
    gets the same answers. It does not where they were computed at another precision. A file that
    has gone since it was embedded keeps the answer from its features.
    """
    sources, step = [images.source(at) for at in range(len(images))], 1 + len(images) // _SAMPLE
    if not model.precomputed:  # a decoder embeds these images here, for the first time
        return [_readable(each) for each in saved.answers(sources, images.workers, "Testing")]
    blocks = map(images.take, np.array_split(np.arange(len(images)), 1 + len(images) // _BATCH))
    tensors = ({name: of(block) for name, of in model.precomputed.items()} for block in blocks)
    answers = list(track(saved.answers_from(tensors), "Testing", len(images)))
    if all(map(_agree, saved.answers(sources[::step]), answers[::step])):
        return answers
    again = zip(saved.answers(sources, images.workers, "Testing"), answers, strict=True)
    return [old if isinstance(new, UnreadableImage) else new for new, old in again]


def _readable(answer: Answer | UnreadableImage) -> Answer:
    if isinstance(answer, UnreadableImage):
        raise answer
    return answer


def _agree(whole: Answer | UnreadableImage, shortened: Answer) -> bool:
    # By ratio, since rounding shows in the small probabilities of an image that is beyond doubt.
    return isinstance(whole, UnreadableImage) or all(
        np.allclose(whole[name], shortened[name], rtol=_ROUNDING, atol=1e-30) for name in whole
    )


def _count_use(dataset: Dataset, rows: Rows, options: Options) -> Usage | None:
    asked = {name: value for name, value in options.chosen().items() if INFO[name].changes_score}
    asked["corrections"] = sorted(map(repr, dataset.corrections.values()))
    # The same images with another target are another test.
    target = dataset.task_type.name, dataset.catalogue.label_columns
    questions = [repr((target, dataset.digests[row], dataset.labels[row])) for row in rows.tolist()]
    try:
        return record_test_use(questions, asked)
    except OSError as error:
        message = f"This use of the test images was not counted: {error}. Set PIXELPROOF_STATE."
        warnings.warn(message, SkippedStep, stacklevel=2)
        return None
