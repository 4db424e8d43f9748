"""Test: the one look at the test part, after every choice is made."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pixelproof.data import UnreadableImage
from pixelproof.features.image_set import ImageSet
from pixelproof.models.base import Predictor
from pixelproof.models.linear import FittedLinear
from pixelproof.pipeline.fitting import Choice
from pixelproof.pipeline.settings import Settings
from pixelproof.pipeline.splitting import Split
from pixelproof.run import folder as names
from pixelproof.run.classifier import Answer, Classifier
from pixelproof.run.evidence import Looks
from pixelproof.run.looks import record_look
from pixelproof.stats.scores import Labels

_WITHOUT_EFFECT_ON_THE_SCORE = {"cache", "device", "pictures", "stress", "weights"}
_SAMPLE = 4
_ROUNDING = 5e-4  # what fp32 sums in another order can differ by


@dataclass(frozen=True, kw_only=True)
class TestResult:
    labels: Labels
    groups: Labels
    predicted: dict[str, Labels]  # by model
    probabilities: NDArray[np.float32]  # the rest is of the chosen model
    known: NDArray[np.bool_]
    looks: Looks


def final_models(choice: Choice) -> dict[str, Predictor]:
    return {
        name: choice.fitted if name == choice.name else trial.runner_up()
        for name, trial in choice.trials.items()
    }


def score_test_part(
    folder: Path, split: Split, models: dict[str, Predictor], chosen: str, settings: Settings
) -> TestResult:
    """The chosen model answers from the saved run, as it will in `predict`."""
    dataset, rows = split.dataset, np.flatnonzero(split.parts.test)
    images = dataset.images.take(rows)
    answers = _saved_answers(Classifier(folder / names.MODEL), models[chosen], images)
    probabilities = np.stack([answer.probabilities for answer in answers])
    predicted = {
        name: (probabilities if name == chosen else model.logits(images)).argmax(axis=1)
        for name, model in models.items()
    }
    asked = {k: v for k, v in settings.to_json().items() if k not in _WITHOUT_EFFECT_ON_THE_SCORE}
    asked["corrections"] = sorted(map(repr, dataset.corrections.values()))
    return TestResult(
        labels=dataset.labels[rows],
        groups=split.relations.groups[rows],
        predicted=predicted,
        probabilities=probabilities,
        known=np.array([answer.known for answer in answers]),
        looks=record_look([dataset.digests[row] for row in rows.tolist()], asked),
    )


def _saved_answers(saved: Classifier, model: Predictor, images: ImageSet) -> list[Answer]:
    """A frozen backbone has seen these images once, and would take as long a second time.

    Its features go into the rest of the saved graph, if a sample that goes through the whole file
    gets the same answers. It does not where they were computed at another precision.
    """
    sources = [images.source(at) for at in range(len(images))]
    if isinstance(model, FittedLinear):
        answers, step = saved.answers_from(model.features(images)), 1 + len(images) // _SAMPLE
        whole = all_read(saved.answers(sources[::step]))
        if all(map(_agree, whole, answers[::step])):
            return answers
    return all_read(saved.answers(sources, images.workers, "Testing"))


def _agree(first: Answer, second: Answer) -> bool:
    # By ratio, since rounding shows in the small probabilities of an image that is beyond doubt.
    close = np.allclose(first.probabilities, second.probabilities, rtol=_ROUNDING, atol=1e-30)
    return close and first.known == second.known


def all_read(answers: Iterable[Answer | UnreadableImage]) -> list[Answer]:
    """The answers for images that were readable a moment ago."""
    read = []
    for answer in answers:
        if isinstance(answer, UnreadableImage):
            raise answer
        read.append(answer)
    return read
