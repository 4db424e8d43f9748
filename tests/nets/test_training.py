import copy
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from scipy import ndimage

from pixelproof.devices import training_device
from pixelproof.errors import InputError
from pixelproof.nets.augment import FLIPS, MIRRORS, QUARTER_TURNS, changed, shift, tint, vary
from pixelproof.nets.build import Network, activations
from pixelproof.nets.designs import design
from pixelproof.nets.device import training_dtype
from pixelproof.nets.history import Epoch, History
from pixelproof.nets.recipes import Recipe
from pixelproof.nets.storage import load_network, network_bytes
from pixelproof.nets.training import Examples, fit, predict_scores

SHAPE = (1, 12, 12)
SMALL = "conv(4,3) batchnorm relu maxpool(2) dropout(0.1) flatten dense(8) batchnorm relu dense(2)"


@pytest.fixture(autouse=True)
def on_the_cpu(monkeypatch):
    monkeypatch.setenv("PIXELPROOF_DEVICE", "cpu")


def bars(count, seed=0):
    """Noise with a bright row, or for class 1 a bright column."""
    rng = np.random.default_rng(seed)
    images, labels = rng.integers(0, 100, (count, 12, 12), dtype=np.uint8), np.arange(count) % 2
    for image, label in zip(images, labels, strict=True):
        (image.T if label else image)[rng.integers(2, 10)] = 255
    return Examples.from_images(images, labels)


def small(seed=0):
    return Network(SMALL, SHAPE, mean=60, std=60, seed=seed)


def weights(network):
    return torch.cat([part.detach().flatten() for part in network.parameters()])


def test_it_learns_and_records_each_epoch():
    history = fit(small(), bars(200), Recipe(epochs=6, batch_size=32), validation=bars(100, 1))

    assert (len(history.epochs), history.kept_epoch, history.ending) == (6, 6, "finished")
    assert history.epochs[-1].validation_accuracy > 0.95
    assert history.epochs[-1].training_loss < history.epochs[0].training_loss / 3


def test_plain_descent_agrees_with_a_textbook_loop():
    examples, ours = bars(20), Network("flatten dense(4) relu dense(2)", SHAPE, std=255)
    theirs = copy.deepcopy(ours.layers)
    optimiser = torch.optim.SGD(theirs.parameters(), lr=0.1)
    for _ in range(3):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(theirs(examples.inputs / 255), examples.labels).backward()
        optimiser.step()

    fit(ours, examples, Recipe(epochs=3, learning_rate=0.1, optimiser="sgd", schedule="constant"))

    torch.testing.assert_close(weights(ours), weights(theirs))


def test_one_seed_gives_one_result_and_leaves_the_caller_s_randomness_alone():
    def trained(seed):
        network = small(seed)
        recipe = Recipe(epochs=2, batch_size=16, augment=partial(shift, max_shift=1))
        fit(network, bars(40), recipe, seed=seed)
        return weights(network)

    first = trained(0)
    torch.rand(1)
    state = torch.get_rng_state()
    assert torch.equal(first, trained(0))
    assert not torch.equal(first, trained(1))
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize(("count", "batch"), [(2, 128), (5, 128), (129, 128), (3, 2), (3, 1)])
def test_awkward_set_sizes_train_with_batch_norm(count, batch):
    network = small()
    history = fit(network, bars(count), Recipe(epochs=1, batch_size=batch))
    assert history.ending == "finished"
    assert not torch.equal(weights(network), weights(small()))


def test_a_listener_sees_each_step_and_can_stop_the_run():
    network, seen = small(), []

    def listen(step):
        seen.append((step.number, step.total))
        predict_scores(network, bars(2).inputs)
        assert network.training
        return step.number == 3

    history = fit(network, bars(64), Recipe(epochs=5, batch_size=32), on_step=listen)

    assert seen == [(1, 10), (2, 10), (3, 10)]
    assert (history.ending, len(history.epochs), network.training) == ("interrupted", 1, False)


def test_early_stopping_restores_the_best_weights():
    examples = bars(100)
    misleading = Examples(examples.inputs, 1 - examples.labels)
    stopped, short = (Network("flatten dense(2)", SHAPE, mean=60, std=60) for _ in range(2))
    recipe = Recipe(epochs=20, batch_size=25, schedule="constant", patience=2)

    history = fit(stopped, misleading, recipe, validation=examples)

    assert (history.ending, history.kept_epoch, len(history.epochs)) == ("stopped early", 1, 3)
    fit(short, misleading, replace(recipe, epochs=1))
    assert torch.equal(weights(stopped), weights(short))


def test_a_balanced_loss_does_not_favour_the_common_class():
    blank = Examples(torch.zeros(100, 1), (torch.arange(100) < 10).long())
    chances = []
    for balanced in (False, True):
        network = Network("dense(2)", (1,))
        fit(network, blank, Recipe(epochs=150, learning_rate=0.1, balanced=balanced))
        chances.append(predict_scores(network, blank.inputs).softmax(1)[0, 1].item())
    assert chances == pytest.approx([0.1, 0.5], abs=0.02)


def test_an_overflow_ends_the_run_with_its_name():
    recipe = Recipe(epochs=9, learning_rate=1e30, optimiser="sgd", schedule="constant")
    assert fit(Network(design("mlp", 2), SHAPE), bars(20), recipe).ending == "diverged"


@pytest.mark.parametrize(("last", "expected"), [(0.3, True), (0.399, False), (0.45, False)])
def test_still_improving(last, expected):
    epochs = tuple(
        Epoch(training_loss=1, validation_loss=loss, validation_accuracy=1)
        for loss in (0.4, 0.5, last)
    )
    history = History(epochs=epochs, kept_epoch=3, ending="finished", seconds=1, device="cpu")
    assert history.still_improving is expected


def test_a_saved_network_reopens_with_its_scaling_and_statistics(tmp_path):
    network, examples = small(), bars(30)
    fit(network, examples, Recipe(epochs=1))
    (tmp_path / "net.safetensors").write_bytes(network_bytes(network))

    maps = activations(load_network(tmp_path / "net.safetensors"), examples.inputs.numpy())

    assert [each.shape[1:] for each in maps] == [layer.shape for layer in network.summary.layers]
    np.testing.assert_allclose(maps[-1], predict_scores(network, examples.inputs), atol=1e-5)


def test_pooling_gives_the_worked_answers():
    image = np.array([[[[10, 0, 10, 0], [10, 0, 10, 0], [10, 10, 10, 10], [0, 0, 10, 60]]]])

    def pooled(word):
        return activations(Network(word, (1, 4, 4)), image)[0][0, 0]

    assert pooled("maxpool(2)").tolist() == [[10, 10], [10, 60]]
    assert pooled("avgpool(2)").tolist() == [[5, 5], [5, 22.5]]
    blurred = ndimage.convolve(image[0, 0] / 16, np.outer([1, 2, 1], [1, 2, 1]), mode="nearest")
    np.testing.assert_allclose(pooled("blurpool"), blurred[::2, ::2])


def test_shifts_cover_their_range_and_keep_channels_together():
    images = torch.zeros(200, 2, 5, 7)
    images[:, :, 2, 3] = 1
    moved = shift(images, torch.Generator().manual_seed(0), max_shift=1)
    assert torch.equal(moved[:, 0], moved[:, 1])
    assert {tuple(place) for place in moved[:, 0].nonzero()[:, 1:].tolist()} == {
        (row, column) for row in (1, 2, 3) for column in (2, 3, 4)
    }


def test_a_small_network_leaves_a_core_free_and_restores_the_threads():
    before, seen = torch.get_num_threads(), []
    examples = Examples(torch.zeros(4, 3), torch.tensor([0, 1, 0, 1]))
    torch.set_num_threads(3)
    try:
        network, note = torch.nn.Linear(3, 2), lambda step: seen.append(torch.get_num_threads())
        fit(network, examples, Recipe(epochs=1), device="cpu", on_step=note)
        assert (seen, torch.get_num_threads()) == ([2], 3)
    finally:
        torch.set_num_threads(before)


def test_a_tint_scales_each_channel_by_one_factor_within_its_reach():
    images = 50 + 100 * torch.rand(200, 3, 4, 4, generator=torch.Generator().manual_seed(0))
    gains = (tint(images, torch.Generator().manual_seed(0), strength=0.2) / images).flatten(2)
    torch.testing.assert_close(gains, gains[..., :1].expand_as(gains))
    assert 0.8 <= gains.min() < 0.81 < 1.19 < gains.max() <= 1.2
    assert not torch.allclose(gains[:, 0], gains[:, 1])


@pytest.mark.parametrize(
    ("change", "oracle"),
    [
        (MIRRORS, lambda images: images.flip(3)),
        (FLIPS, lambda images: images.flip(2)),
        (QUARTER_TURNS, lambda images: images.rot90(1, (2, 3))),
    ],
)
def test_a_change_without_degrees_is_exact(change, oracle):
    images = torch.rand(4, 3, 9, 9, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(changed(images, torch.Generator(), change=change), oracle(images))


@pytest.mark.parametrize(("changes", "sides"), [((), {0}), ((MIRRORS,), {0, 1})])
def test_only_the_chosen_changes_are_made(changes, sides):
    images = torch.zeros(40, 1, 20, 40)
    images[..., 4:8, 6:10] = 200  # at the top left
    varied = vary(images, torch.Generator().manual_seed(0), changes=changes)
    assert set((varied[..., 20:].sum((1, 2, 3)) > 0).tolist()) == sides
    assert not varied[:, :, 10:].any()
    torch.testing.assert_close(varied.sum((1, 2, 3)), images.sum((1, 2, 3)), rtol=1e-3, atol=0)


@pytest.mark.parametrize(
    ("cuda", "mps", "expected"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")]
)
def test_the_best_present_device_is_chosen_unless_overridden(monkeypatch, cuda, mps, expected):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    monkeypatch.setattr("pixelproof.devices._fault", lambda device: None)  # each one works
    assert training_device() == "cpu"  # by the environment
    monkeypatch.delenv("PIXELPROOF_DEVICE")
    assert training_device() == expected
    assert training_device("cpu") == "cpu"
    with pytest.raises(InputError, match="no device"):
        training_device("tpu" if cuda else "cuda")


@pytest.mark.parametrize(("native", "expected"), [(True, torch.bfloat16), (False, torch.float16)])
def test_only_cuda_trains_in_half_precision(monkeypatch, native, expected):
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: native)
    assert training_dtype(torch.device("cuda")) == expected
    assert training_dtype(torch.device("mps")) == torch.float32


def test_running_out_of_memory_splits_the_batch_and_changes_no_weight():
    class Cramped(torch.nn.Linear):
        fits = 100

        def forward(self, inputs):
            if len(inputs) > self.fits:
                raise torch.OutOfMemoryError
            return super().forward(inputs)

    def trained(fits):
        torch.manual_seed(0)
        network, examples = Cramped(4, 2), Examples(torch.randn(32, 4), torch.arange(32) % 2)
        network.fits = fits
        fit(network, examples, Recipe(epochs=2, batch_size=16, learning_rate=0.1, optimiser="sgd"))
        return network.weight.detach()

    torch.testing.assert_close(trained(fits=5), trained(fits=100))
    with pytest.raises(InputError, match="too little free memory"):
        trained(fits=1)
