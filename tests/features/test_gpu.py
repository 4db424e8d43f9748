"""The card's code path runs on the CPU everywhere, and on a card where there is one."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from drawings import marked, write_classes

import pixelproof
from pixelproof import devices
from pixelproof.features.backbones import open_backbone
from pixelproof.features.conversion import pooled_module
from pixelproof.features.gpu import CudaForward

needs_a_card = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA card")
PIXELS = np.stack([marked(np.random.default_rng(n), n % 4, 224) for n in range(9)])


class SmallCard(torch.nn.Module):
    """Gives each image's mean, if the batch fits."""

    def __init__(self, fits):
        super().__init__()
        self.fits, self.batches = fits, []

    def forward(self, pixels):
        self.batches.append(len(pixels))
        if len(pixels) > self.fits:
            raise torch.OutOfMemoryError
        return (pixels.float().mean((1, 2)),)


@pytest.mark.parametrize(
    ("driver", "cuda", "asked", "expected"),
    [
        (True, True, None, "cuda"),
        (True, True, "cpu", "cpu"),
        (True, False, None, "cpu"),  # the CPU build of torch
        (False, False, None, "cpu"),
        (False, False, "mps", "cpu"),
    ],
)
def test_backbones_use_cuda_unasked(monkeypatch, driver, cuda, asked, expected):
    monkeypatch.delenv("PIXELPROOF_DEVICE", raising=False)
    monkeypatch.setattr(devices, "has_nvidia_driver", lambda: driver)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert devices.embedding_device(asked) == expected


def test_a_missing_device_is_refused_before_any_work(cli, tmp_path):
    done = cli("train", tmp_path, "--device", "cuda:99", "--out", tmp_path / "run")
    assert (done.returncode, 'no device "cuda:99"' in done.stderr) == (2, True)


def test_running_out_of_memory_halves_the_batch_for_good():
    card = SmallCard(fits=3)
    forward = CudaForward(lambda: card, "cpu", half=False)

    np.testing.assert_allclose(forward(PIXELS, "pooled"), PIXELS.mean((1, 2)), rtol=1e-5)
    forward(PIXELS[:4], "pooled")

    assert card.batches == [9, 4, 2, 2, 2, 2, 1, 2, 2]
    with pytest.raises(pixelproof.InputError, match="--device cpu"):
        CudaForward(lambda: SmallCard(fits=0), "cpu", half=False)(PIXELS, "pooled")


def test_a_batch_that_overflows_half_precision_is_repeated_in_full():
    class Large(torch.nn.Module):
        def forward(self, pixels):
            return (pixels.float().flatten(1)[:, :1000] @ torch.full((1000, 1), 100.0),)

    values = CudaForward(Large, "cpu", half=True)(PIXELS, "pooled")
    np.testing.assert_allclose(values[:, 0], 100 * PIXELS.reshape(9, -1)[:, :1000].sum(1), 1e-5)


@pytest.mark.parametrize("output", ["pooled", "patches"])
def test_the_cards_module_is_the_saved_graph(output):
    backbone = open_backbone("mobilenet")
    forward = CudaForward(lambda: pooled_module(backbone.about, None), "cpu", half=False)
    expected = backbone(PIXELS[:2]) if output == "pooled" else backbone.patches(PIXELS[:2])
    np.testing.assert_allclose(forward(PIXELS[:2], output), expected, atol=5e-3)


@needs_a_card
@pytest.mark.parametrize("model", ["mobilenet", "dinov2"])
@pytest.mark.parametrize(("precision", "least"), [("fp32", 0.99999), ("fp16", 0.999)])
def test_a_card_gives_the_cpus_features(model, precision, least):
    on_cpu = open_backbone(model, size=224)
    on_card = replace(on_cpu, device="cuda", precision=precision)
    assert np.corrcoef(on_cpu(PIXELS).ravel(), on_card(PIXELS).ravel())[0, 1] > least


@needs_a_card
def test_a_card_trains_to_the_cpus_answers(tmp_path):
    photos = write_classes(tmp_path / "photos", {"a": 60, "b": 60})
    runs = [
        pixelproof.train(photos, tmp_path / device, models="mobilenet,cnn", device=device)
        for device in ("cpu", "cuda")
    ]
    cpu, card = ([each.label for each in run.predict(photos)] for run in runs)
    assert np.mean(np.array(cpu) == card) >= 0.98
