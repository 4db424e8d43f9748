"""The fold loop, with a model whose outputs are objects of varying size."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from sklearn.model_selection import PredefinedSplit

from pixelproof.models.base import Candidate, Criterion, Predictor, held_out
from pixelproof.models.description import Description
from pixelproof.models.registry import Lineup
from pixelproof.models.selection import select_model
from pixelproof.models.validation import Learner


class MeanLength(Criterion):
    def selection_score(self, outputs, targets, groups):
        return (np.mean([len(each) for each in outputs]),)


@dataclass
class Echo(Predictor):
    """Answers each image with its own number, repeated, and then the rows that were learned."""

    learned: np.ndarray
    repeats: int

    def outputs(self, images):
        answers = ([row] * self.repeats + self.learned.tolist() for row in images.rows.tolist())
        return np.fromiter(answers, object)


@dataclass
class EchoLearner(Learner):
    folds: int
    repeats: int = 1

    def choose_folds(self, examples, folds):
        return folds[: self.folds]

    def fit(self, examples, learning):
        return [Echo(np.flatnonzero(mask), self.repeats) for mask in learning]

    def describe(self, validation):
        return Description(kind="network", summary="")


@pytest.fixture
def examples(examples_of):
    examples = examples_of([np.zeros((4, 4), np.uint8)] * 23, np.arange(23) % 2)
    folds = np.append(examples.folds[:-1], -1)  # the last image is never held out
    return replace(examples, folds=folds, objective=MeanLength())


@pytest.mark.parametrize("folds", [2, 5])
def test_each_image_is_answered_by_the_model_that_scikit_learn_would_ask(folds, examples):
    expected = [None] * len(examples)
    for learning, held in list(PredefinedSplit(examples.folds).split())[:folds]:
        for row in held:
            expected[row] = [row, *learning]

    result = EchoLearner(folds).cross_validate(examples)

    assert result.outputs.tolist() == expected
    rows = np.flatnonzero(held_out(result.outputs))[::-1]
    assert result.rescore(rows, examples.images.take(rows)).tolist() == [expected[r] for r in rows]
    assert result.regions(rows) is None
    assert result.refit().learned.tolist() == list(range(23))


def test_a_repeat_learns_from_the_usable_examples_alone(examples):
    outputs = EchoLearner(5).cross_validate(examples).repeat(examples, np.arange(23) < 10)

    assert held_out(outputs).sum() == 22
    assert {row for each in outputs[:-1] for row in each[1:]} == set(range(10))


def test_selection_compares_objects_on_the_folds_that_both_models_held_out(examples):
    learners = {"long": EchoLearner(5, repeats=2), "short": EchoLearner(1)}
    candidates = {name: Candidate([], each.cross_validate) for name, each in learners.items()}

    selection = select_model(
        Lineup(names=[*learners], baselines={}, candidates=candidates), examples
    )

    assert selection.name == "short"
    assert len(selection.fitted.learned) == 23
    assert len(selection.models["long"].predictor.learned) < 23
