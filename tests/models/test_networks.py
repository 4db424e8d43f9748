"""The trained networks as candidates of `pixelproof train`."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

from pixelproof.data import DecodeOptions, as_source
from pixelproof.errors import InputError
from pixelproof.features.extractor import Thumbnail
from pixelproof.features.image_set import ImageSet
from pixelproof.features.runtime import open_session
from pixelproof.lessons.summary import summary
from pixelproof.models import ensemble, selection
from pixelproof.models.base import Context, TrainingSet, held_out
from pixelproof.models.networks import SpecLearner
from pixelproof.models.resized import at_size
from pixelproof.nets.build import activations
from pixelproof.nets.designs import DESIGNS
from pixelproof.nets.history import History
from pixelproof.nets.storage import load_network
from pixelproof.options import Options
from pixelproof.pipeline.train import train
from pixelproof.splits.folds import make_folds
from pixelproof.tasks import learning_for
from pixelproof.tasks.classification.task import Classification

TASK = learning_for(Classification(("0", "1")))


def strokes(count, *, side=28, colour=False, seed=0):
    """Noise with a bright band: across for class 0, down for class 1."""
    rng = np.random.default_rng(seed)
    images = rng.integers(0, 120, (count, side, side, 3 if colour else 1), dtype=np.uint8)
    labels = np.arange(count) % 2
    for image, label in zip(images, labels, strict=True):
        start = rng.integers(side // 4, side // 2)
        (image.swapaxes(0, 1) if label else image)[start : start + 3] += 120
    return list(images if colour else images[..., 0]), labels


def examples_and_context(images, labels, groups, *, epochs):
    sources = [as_source(image) for image in images]
    pictures = ImageSet(sources=sources, digests=None, decoding=DecodeOptions())
    folds = make_folds(labels, groups, seed=0)
    examples = TrainingSet(
        images=pictures,
        targets=labels,
        strata=labels,
        groups=groups,
        folds=folds,
        objective=TASK,
        seed=0,
    )
    options = Options(epochs=epochs, device="cpu")
    return examples, Context(
        images=pictures, image_side=len(images[0]), embedding_device="cpu", options=options
    )


@pytest.mark.parametrize("colour", [False, True], ids=["grey", "colour"])
def test_networks_share_a_run_and_reopen_from_it(tmp_path, colour, cli):
    models = {"models": "mlp,cnn,tiny", "net": "conv(4,5) relu blurpool(4) dense(99) softmax"}
    run = train(strokes(120, colour=colour), tmp_path / "run", **models, epochs=8, split="random")

    records = {name: run.evidence["models"][name] for name in ("mlp", "cnn", "tiny", "net")}
    for name, record in records.items():
        counted = summary(run.folder / "networks" / f"{name}.safetensors")
        assert (counted.input, counted.layers[-1].shape) == ((3 if colour else 1, 28, 28), (2,))
        assert counted.parameters == record["parameters"]
        assert len(record["details"]["history"]["epochs"]) == 8
        assert record["test"]["accuracy"] > 0.8
    assert summary(run.folder).parameters == records[run.evidence["chosen"]]["parameters"]

    shown = cli("summary", run.folder).stdout
    assert all(f"{name}.safetensors" in shown for name in records if name != run.evidence["chosen"])
    assert cli("summary", run.folder / "networks").returncode == 2
    assert cli("summary", run.folder / "evidence.json").returncode == 2

    images, labels = strokes(20, colour=colour, seed=1)
    network = load_network(run.folder / "networks" / f"{run.evidence['chosen']}.safetensors")
    inputs = np.reshape(images, (20, 28, 28, -1)).transpose(0, 3, 1, 2)
    reopened = activations(network, inputs)[-1].argmax(1)
    assert [int(answer.label) for answer in run.predict(images)] == reopened.tolist()
    assert np.mean(reopened == labels) > 0.8


def test_learning_stopping_and_scoring_use_separate_groups():
    examples, context = examples_and_context(*strokes(600), np.arange(600) // 3, epochs=1)
    calls = []

    class Spy(SpecLearner):
        def train(self, learning, stopping, epochs):
            calls.append((set(learning.groups), stopping and set(stopping.groups)))
            return super().train(learning, stopping, epochs)

    validation = Spy("mlp", context.options, DESIGNS["mlp"], 28).cross_validate(examples)
    validation.refit()

    *folds, refit = calls
    assert held_out(validation.outputs).all()
    for (learned, stopped), fold in zip(folds, validation.folds, strict=True):
        stopped, scored = stopped or set(), set(examples.groups[fold.held])
        assert len(learned) + len(stopped) + len(scored) == len(learned | stopped | scored) == 200
    assert any(stopped for _, stopped in folds)
    assert refit == (set(examples.groups), None)


def test_deep_reads_a_needle_in_a_light_that_it_never_saw(tmp_path):
    rng = np.random.default_rng(0)

    def dials(count, lamp):
        angles = rng.uniform(20, 340, count)
        images = [Image.new("RGB", (32, 32), (160, 160, 160)) for _ in angles]
        for image, angle in zip(images, angles, strict=True):
            ImageDraw.Draw(image).pieslice((2, 2, 29, 29), angle - 15, angle + 15, (150, 30, 30))
        return [np.uint8(each * np.array(lamp) + rng.uniform(0, 20)) for each in images], angles

    options = {"task": "regression", "split": "random", "models": "deep", "epochs": 25}
    run = train(dials(100, (1, 1, 1)), tmp_path / "run", **options)
    images, angles = dials(30, (0.9, 0.75, 0.65))
    errors = np.abs([each.value for each in run.predict(images)] - angles)
    assert errors.mean() < 15  # degrees; the median's is 80


def test_a_handful_of_images_trains(tmp_path):
    run = train(strokes(6), tmp_path / "run", models="tiny", epochs=2, split="random")
    assert run.evidence["chosen"] == "tiny"


def test_a_network_that_cannot_work_is_refused_before_training(tmp_path):
    with pytest.raises(InputError, match="Did you mean"):
        TASK.models.names(Options(net="covn(3,3)"))
    with pytest.raises(InputError, match="--net"):
        TASK.models.names(Options(models=("net",)))
    with pytest.raises(InputError, match="cnn does not fit images of 8 pixels"):
        train(strokes(10), tmp_path / "run", models="cnn", size=8, split="random")


def test_a_network_that_diverges_is_refused(monkeypatch):
    examples, context = examples_and_context(*strokes(20), np.arange(20), epochs=1)
    history = History(epochs=(), kept_epoch=0, ending="diverged", seconds=0, device="cpu")
    monkeypatch.setattr("pixelproof.models.trained.fit", lambda *given, **named: history)

    with pytest.raises(InputError, match="Training mlp: the loss overflowed"):
        SpecLearner("mlp", context.options, DESIGNS["mlp"], 28).cross_validate(examples)


def test_adding_a_network_leaves_the_other_comparisons_as_they_were(tmp_path):
    options = {"split": "random", "test": False, "epochs": 1}
    alone = train(strokes(40), tmp_path / "a", models="pixels", **options)
    joined = train(
        strokes(40), tmp_path / "b", models="pixels", net="globalavg dense(2)", **options
    )

    assert joined.evidence["chosen"] == "pixels"
    lead, later = (run.evidence["models"]["dummy"]["chosen_ahead_by"] for run in (alone, joined))
    assert lead == later
    assert "beats the baseline" in joined.conclusion


@pytest.fixture
def always_blend(monkeypatch):
    monkeypatch.setattr(ensemble, "_MOST_REGRET", np.inf)
    monkeypatch.setattr(selection, "_MARGIN", 1e6)


def test_a_network_behind_a_larger_input_answers_as_its_graph_does():
    images, labels = strokes(40, side=64, colour=True)
    examples, context = examples_and_context(images, labels, np.arange(40), epochs=3)
    small = SpecLearner("cnn", context.options, DESIGNS["cnn"], 16).cross_validate(examples)

    validation = at_size(small, (56, 42))

    model = validation.refit()
    session = open_session(model.graph().SerializeToString())
    pixels = examples.images.features(Thumbnail((56, 42)))
    (outputs,) = session.run(["outputs"], {"pixels": pixels})
    tolerance = 0.05 * outputs.std()
    np.testing.assert_allclose(outputs, model.outputs(examples.images), atol=tolerance)
    np.testing.assert_allclose(validation.outputs, small.outputs, atol=10 * tolerance)
    assert model.small is small.refit()


def test_a_blend_takes_the_best_network_and_a_head_stands_in_for_the_checks(tmp_path, always_blend):
    images, labels = strokes(80)
    models = "mobilenet,mlp,cnn,ensemble"

    run = train((images, labels), tmp_path / "run", models=models, epochs=8, split="random")

    members = set(run.record.model.details["members"])
    assert len(members) == 2
    assert "mobilenet" in members
    assert run.record.stand_in == "mobilenet"
    new, truth = strokes(20, seed=1)
    assert np.mean([int(each.label) for each in run.predict(new)] == truth) > 0.8
    assert "Shared images" not in run.report.read_text(encoding="utf-8")  # all held out the same
