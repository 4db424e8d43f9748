"""Blends, the choice among candidates, and the further search of `best`."""

from dataclasses import replace
from time import perf_counter
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
from drawings import marked

import pixelproof
from pixelproof.data import Notation
from pixelproof.errors import InputError, SkippedStep
from pixelproof.features.extractor import Thumbnail
from pixelproof.features.runtime import open_session
from pixelproof.models.base import Context
from pixelproof.models.budget import Budget
from pixelproof.models.description import Description, Pretrained
from pixelproof.models.ensemble import FittedBlend, best_blend
from pixelproof.models.presets import SearchStep
from pixelproof.models.registry import FurtherStep, Lineup
from pixelproof.models.selection import best_of, select_model
from pixelproof.options import Options
from pixelproof.tasks import learning_for
from pixelproof.tasks.classification.learning import ClassLearning
from pixelproof.tasks.regression.multi.task import MultiRegression
from pixelproof.tasks.regression.task import Regression

LABELS = np.arange(200) % 2
HEAD = Description(kind="head", summary="", size=8, pretrained=(Pretrained("a", "b"),))


@pytest.fixture
def examples(examples_of):
    return examples_of([np.zeros((4, 4), np.uint8)] * len(LABELS), LABELS)


def answering(signal, seed):
    """A candidate, and its own result, whose logit is the label's sign times `signal`, in noise."""
    logit = signal * (2 * LABELS - 1) + np.random.default_rng(seed).normal(size=len(LABELS))
    outputs = np.stack([-logit, logit], axis=1).astype(np.float32)
    result = SimpleNamespace(description=HEAD, outputs=outputs, refit=object, predictor=object)
    result.model_without = lambda held: None
    result.learner = SimpleNamespace(is_slow=False)

    def cross_validate(examples):
        result.score = examples.selection_score(result.outputs)
        return result

    result.cross_validate = cross_validate
    result.is_head = False
    return result


def step_to(name, candidate, *, gigaflops=1, **conditions):
    step = SearchStep(names=(name,), gigaflops=None, **conditions)
    return FurtherStep(step, lambda images: gigaflops, {name: candidate}.copy)


def errors(result):
    return (result.outputs.argmax(axis=1) != LABELS).sum()


def test_one_lucky_image_does_not_beat_better_probabilities(examples):
    sure, lucky = answering(4, 0), answering(4, 1)
    sure.outputs[:3] = -0.01 * np.sign(sure.outputs[:3])
    lucky.outputs[:] = np.sign(lucky.outputs)
    lucky.outputs[:2] *= -1
    assert errors(lucky) < errors(sure)
    assert best_of({"lucky": lucky, "sure": sure}, examples) == "sure"


def test_a_blend_gains_from_independent_errors_and_leaves_out_a_useless_model(examples):
    members = {"a": answering(1, 0), "b": answering(1, 1), "useless": answering(0, 2)}
    blend = best_blend(members, examples)
    assert list(blend.learner.members) == ["a", "b"]
    assert errors(blend) < 0.7 * min(map(errors, members.values()))


def test_each_column_of_a_regression_has_its_own_weights(examples):
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(len(LABELS), 2))
    parts = {
        name: Regression.from_labels(own, Options(), Notation("number"))
        for name, own in zip("xy", truth.T, strict=True)
    }
    examples = replace(examples, targets=truth, objective=learning_for(MultiRegression(parts)))
    members = {"a": answering(0, 1), "b": answering(0, 2)}
    for column, member in enumerate(members.values()):  # each knows one column
        member.outputs[:, column] = truth[:, column]

    weights = best_blend(members, examples).learner.weights

    np.testing.assert_allclose(weights, np.eye(2), atol=0.15)


def test_a_folds_labels_have_no_say_in_its_weights(examples):
    members, held = {"a": answering(1, 0), "b": answering(1, 1)}, examples.folds == 0
    changed = held & (held.cumsum() <= 4)
    other = replace(examples, targets=np.where(changed, 1 - LABELS, LABELS))

    first, second = (best_blend(members, each) for each in (examples, other))

    np.testing.assert_array_equal(first.outputs[held], second.outputs[held])
    assert not np.allclose(first.learner.weights, second.learner.weights)


def test_a_blends_graph_runs_its_backbone_once(examples_of):
    rng, labels = np.random.default_rng(0), np.arange(18) % 3
    examples = examples_of([marked(rng, label) for label in labels], labels)
    options = Options(models=("dinov2", "kernel", "patches", "mobilenet"))
    context = Context(
        images=examples.images, image_side=32, options=options, embedding_device="cpu"
    )
    candidates = ClassLearning.models.lineup(context).candidates
    members = {name: each.cross_validate(examples) for name, each in candidates.items()}
    shares = np.float32([[0.1, 0.2, 0.4, 0.3], [0.7, 0, 0, 0.3], [0, 0.5, 0.5, 0]]).T
    blend = FittedBlend([each.refit() for each in members.values()], shares, examples.offset)

    graph, alone = blend.graph(), [members[name].refit() for name in ("dinov2", "mobilenet")]

    onnx.checker.check_model(graph)
    assert graph.ByteSize() < 1.1 * sum(each.graph().ByteSize() for each in alone)
    assert len(graph.graph.node) < 80 + sum(len(each.graph().graph.node) for each in alone)
    assert blend.parameters < 1.01 * sum(each.parameters for each in alone)
    pixels = examples.images.features(Thumbnail(members["dinov2"].description.size))
    (outputs,) = open_session(graph.SerializeToString()).run(["outputs"], {"pixels": pixels})
    np.testing.assert_allclose(outputs, blend.outputs(examples.images), atol=5e-3)


@pytest.mark.parametrize(("signal", "tried"), [(1, ["larger", "close"]), (9, [])])
def test_the_search_goes_on_only_where_validation_shows_room(signal, tried, examples):
    steps = {"larger": (), "close": ("good",), "far": ("poor",)}
    further = [
        step_to(name, answering(0.2, 2), proxies=proxies, most_regret=0.1)
        for name, proxies in steps.items()
    ]
    first = {"good": answering(signal, 0), "poor": answering(0.2, 1)}
    lineup = Lineup(names=[*first], baselines={}, candidates=first, further=further)

    assert list(select_model(lineup, examples).models) == [*first, *tried]


def test_no_frozen_backbone_is_tried_once_a_network_is_far_ahead(examples):
    network = answering(1.5, 1)
    network.description = replace(HEAD, kind="network")
    further = [step_to(name, network) for name in ("deep", "convnext", "finetune:dinov2")]
    lineup = Lineup(names=["a"], baselines={}, candidates={"a": answering(0.4, 0)}, further=further)

    assert list(select_model(lineup, examples).models) == ["a", "deep", "finetune:dinov2"]


def test_a_time_limit_passes_over_a_long_step_and_says_so(examples):
    said = []
    budget = Budget(deadline=perf_counter() + 3600, device="cpu", announce=said.append)
    further = [step_to("long", answering(1, 1), gigaflops=1e9), step_to("short", answering(1, 2))]
    lineup = Lineup(names=["a"], baselines={}, candidates={"a": answering(1, 0)}, further=further)

    assert list(select_model(replace(lineup, budget=budget), examples).models) == ["a", "short"]
    assert said[0] == "The search may go on to long and short. Expect about 60 minutes more."
    assert said[1].startswith("There is no time for long, which needs about")


def test_a_step_that_fails_leaves_the_models_so_far(examples):
    def offline():
        raise InputError("No connection.")

    further = [step_to("larger", None)._replace(build=offline)]
    lineup = Lineup(names=["a"], baselines={}, candidates={"a": answering(1, 0)}, further=further)
    with pytest.warns(SkippedStep, match="Skipped larger. No connection"):
        assert select_model(lineup, examples).name == "a"


def test_presets_add_candidates_unless_the_models_are_named():
    def names(**options):
        return ClassLearning.models.names(Options.parse(**options))

    assert names(preset="fast") == ["dummy", "pixels", "mobilenet", "dinov2"]
    assert names() == [*names(preset="fast"), "kernel", "patches"]
    assert names(preset="best", models="patches:mobilenet@64") == ["dummy", "patches:mobilenet@64"]
    with pytest.raises(InputError, match="'resnet' is not a frozen backbone"):
        names(models="kernel:resnet")


def test_the_default_leaves_out_the_patch_head_where_classes_are_many(examples):
    context = Context(
        images=examples.images, image_side=32, options=Options(), embedding_device="cpu"
    )
    few, many = (ClassLearning.models.lineup(replace(context, width=n)) for n in (10, 100))
    assert set(few.names) - set(many.names) == {"patches"}


def test_a_poor_score_leads_to_a_higher_preset(tmp_path):
    noise = list(np.random.default_rng(0).integers(0, 255, (40, 8, 8), dtype=np.uint8))
    options = {"models": "pixels", "split": "random", "test": False}
    run = pixelproof.train((noise, LABELS[:40]), tmp_path / "run", **options)

    (advice,) = (each.advice for each in run.findings if each.key == "stronger model")
    assert "`pixelproof train DATA --split random --no-test --preset balanced`" in advice.reason
