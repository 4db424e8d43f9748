import numpy as np
import pytest
import torch
from skimage import data
from timm.layers import resample_abs_pos_embed

from pixelproof.data import resize
from pixelproof.dense.encoder import CODE_STEP, Encoder, fit_projection, open_encoder
from pixelproof.features.registry import DINOV2
from pixelproof.features.runtime import CpuForward
from pixelproof.features.weights import load_pretrained


@pytest.fixture(scope="module")
def encoder():
    return open_encoder(None)


@pytest.fixture(scope="module")
def photo():
    return resize(data.astronaut(), (84, 126))  # not square, so swapped axes show


def test_the_graph_gives_timms_features(photo, encoder):
    network = load_pretrained(DINOV2.weights, None)
    trained = network.pos_embed.detach()
    network.set_input_size(photo.shape[:2])
    network.pos_embed.data = resample_abs_pos_embed(trained, [6, 9])
    config = network.pretrained_cfg
    planes = torch.tensor((photo / 255 - config["mean"]) / config["std"]).permute(2, 0, 1).float()
    with torch.no_grad():
        blocks = network.get_intermediate_layers(planes[None], [2, 5, 8, 11], norm=True)
    expected = torch.cat(blocks, 2).reshape(6, 9, -1).numpy()

    exact = Encoder(load_pretrained(DINOV2.weights, None), int8=False)
    np.testing.assert_allclose(exact(photo), expected, atol=5e-3)
    assert np.square(encoder(photo) - expected).mean() < 0.05 * expected.var()


def test_an_images_features_do_not_depend_on_its_batch(photo, encoder):
    forward = CpuForward(encoder.graph().SerializeToString())
    (batch,) = forward(np.stack([255 - photo, photo]), ["patches"])
    np.testing.assert_allclose(batch[1], encoder(photo), atol=1e-4)


@pytest.mark.parametrize("patches", [3, 1000])
def test_codes_are_centred_and_fit_in_a_byte(patches):
    points = np.random.default_rng(0).normal(5, 3, (1, patches, 400)).astype(np.float32)
    codes = fit_projection([points]).codes(points)
    assert np.abs(codes.mean(axis=(0, 1)) * CODE_STEP).max() < 0.5
    assert np.mean(np.abs(codes) == 127) < 0.01
    assert codes[..., 0].std() > 10
