"""Fine-tuning, on any backbone and for each task that has labels."""

import numpy as np
import onnx
import pytest
import task_sets
from drawings import marked

from pixelproof.errors import InputError
from pixelproof.features.extractor import Thumbnail
from pixelproof.features.registry import DINOV2, MOBILENET
from pixelproof.features.runtime import open_session
from pixelproof.features.weights import load_pretrained
from pixelproof.lessons.layers import Tuned
from pixelproof.models import ensemble, selection
from pixelproof.models.base import Context, held_out
from pixelproof.models.finetune import finetune_candidate
from pixelproof.models.invariance import harmless_changes
from pixelproof.models.trained import merged_folds
from pixelproof.nets.augment import FLIPS, MIRRORS
from pixelproof.nets.tuning import tuning_recipe
from pixelproof.options import Options
from pixelproof.pipeline.train import train

LABELS = np.arange(30) % 2


def ramps(count, side):
    """Stripes that brighten to the right or to the left, so a mirror swaps the two classes."""
    rng, labels = np.random.default_rng(0), np.arange(count) % 2
    pixels = np.tile(np.arange(16) * 12, (side, side // 16))
    pixels = (pixels + rng.integers(0, 60, (count, side, side))).astype(np.uint8)
    return [each[:, :: 1 - 2 * label] for each, label in zip(pixels, labels, strict=True)], labels


@pytest.mark.parametrize("backbone", ["mobilenet", "dinov2"])
def test_every_image_is_held_out_and_the_graph_gives_what_was_learned(backbone, examples_of):
    rng = np.random.default_rng(0)
    examples = examples_of([marked(rng, each) for each in LABELS], LABELS)
    options = Options(size=56, epochs=1, device="cpu")
    context = Context(
        images=examples.images, image_side=32, embedding_device="cpu", options=options
    )

    validation = finetune_candidate("finetune", backbone, context).cross_validate(examples)
    model = validation.refit()

    assert len(validation.folds) == 3
    assert held_out(validation.outputs).all()
    assert not any((fold.learning & fold.held).any() for fold in validation.folds)
    before = validation.models[0].features(examples.images)
    assert not np.allclose(model.features(examples.images), before)
    pixels = examples.images.features(Thumbnail(model.size))
    session = open_session(model.graph().SerializeToString())
    outputs, regions = session.run(["outputs", "regions"], {"pixels": pixels})
    np.testing.assert_allclose(outputs, model.outputs(examples.images), atol=2e-3)
    np.testing.assert_allclose(regions, model.regions(examples.images), atol=2e-3)


@pytest.mark.parametrize("spec", [MOBILENET, DINOV2], ids=["convolutions", "transformer"])
def test_the_rate_rises_from_the_first_layer_to_the_last(spec):
    backbone = load_pretrained(spec.weights, None, 56)
    factors = tuning_recipe(backbone).rate_factors
    rising = [factors[name] for name, _ in backbone.named_parameters()]
    assert rising == sorted(rising)
    assert (rising[0], rising[-1]) == pytest.approx((0.2, 1.0))


def test_folds_are_not_merged_where_a_class_would_go_unlearned(examples_of):
    labels = np.arange(20) % 2
    examples = examples_of([np.zeros((4, 4), np.uint8)] * 20, labels)
    assert len(merged_folds(examples, examples.split(), 3)) == 3

    examples.strata[np.isin(examples.folds, (0, 3))] = 2  # the two folds that would be joined
    assert len(merged_folds(examples, examples.split(), 3)) == 5


def test_classes_that_differ_by_direction_are_never_mirrored(examples_of):
    examples = examples_of(*ramps(40, 64))
    options = Options(size=64, epochs=3, device="cpu")
    context = Context(
        images=examples.images, image_side=64, embedding_device="cpu", options=options
    )
    validation = finetune_candidate("finetune", "mobilenet", context).cross_validate(examples)

    changes = harmless_changes(validation)

    assert FLIPS in changes
    assert MIRRORS not in changes


def test_a_blend_with_it_is_saved_and_a_frozen_model_stands_in_for_the_checks(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(ensemble, "_MOST_REGRET", np.inf)
    monkeypatch.setattr(selection, "_MARGIN", 1e6)  # the blend is chosen
    data = task_sets.readings(tmp_path / "data", np.random.default_rng(0), count=40)
    models = "dinov2,finetune:dinov2,ensemble"

    run = train(data, tmp_path / "run", models=models, size=56, epochs=1, split="random")

    record = run.record
    assert set(record.model.details["members"]) == {"dinov2", "finetune:dinov2"}
    assert (record.stand_in, record.nested) == ("dinov2", None)
    assert record.metric.of(record.learning_curve[-1].score) == record.metric.of(
        record.models["dinov2"].validation
    )
    assert "That was measured with dinov2" in run.report.read_text(encoding="utf-8")
    assert record.metric.lead(record.model.test, record.models["dummy"].test) > 0
    (file,) = run.networks("fine-tuned").values()
    seen = Tuned(file, ("value",)).open().forward(np.zeros((20, 20, 3), np.uint8))
    assert [each.shape for each in seen.maps.values()] == [(384, 4, 4)] * 5


def test_a_time_limit_searches_as_best_does_and_its_command_names_the_models(tmp_path):
    data, said = task_sets.readings(tmp_path / "data", np.random.default_rng(0), count=30), []

    run = train(data, tmp_path / "run", time_limit=1e-4, size=28, announce=said.append)

    assert any(each.startswith("There is no time for finetune:dinov2") for each in said)
    assert f"--models {','.join(run.record.models)} " in run.record.command
    assert "--time-limit" not in run.record.command
    with pytest.raises(InputError, match="--time-limit is 0"):
        Options(time_limit=0)


def test_best_compares_a_frozen_and_a_tuned_encoder_for_masks(tmp_path):
    data, said = task_sets.masks(tmp_path / "data", np.random.default_rng(0), count=10), []
    quick = {"size": 84, "epochs": 30, "split": "random"}

    run = train(data, tmp_path / "run", preset="best", announce=said.append, **quick)

    assert list(run.record.models) == ["dummy", "decoder", "finetune"]
    assert said[-1].startswith("The search may go on to finetune. Expect about")


def test_a_tuned_encoder_is_the_one_that_a_detector_saves(tmp_path):
    data = task_sets.boxes(tmp_path / "data", np.random.default_rng(0), count=10)

    run = train(data, tmp_path / "run", models="finetune", size=84, epochs=200, split="random")

    assert run.record.model.details["tuning_steps"] > 1
    saved = {each.raw_data for each in onnx.load(run.folder / "model.onnx").graph.initializer}
    frozen = load_pretrained(DINOV2.weights, None).patch_embed.proj.weight.detach().numpy()
    assert any(len(each) == frozen.nbytes for each in saved)
    assert frozen.tobytes() not in saved
    assert run.record.model.test.metrics["map50"].value > 0.5
