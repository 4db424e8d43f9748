import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from skimage import color, exposure, util

from pixelproof import pixels
from pixelproof.errors import InputError

IMAGE = [[6, 7, 5, 4, 6], [4, 5, 7, 0, 7], [7, 1, 6, 6, 3]]


def test_luma(shared_data):
    assert 255 * pixels.luma(np.uint8([200, 120, 40])) == pytest.approx(131.232, abs=5e-4)
    lake = np.asarray(Image.open(shared_data / "colour" / "lake.jpg"))
    assert 255 * pixels.luma(lake).mean() == pytest.approx(125.05, abs=0.005)


def test_luminance_is_y():
    image = np.random.default_rng(0).random((5, 7, 3))
    assert_allclose(pixels.luminance(image), color.rgb2xyz(image)[..., 1], atol=1e-4)


def test_each_step_of_equalising():
    steps = pixels.equalisation_steps(IMAGE, levels=8)
    assert steps.histogram.tolist() == [1, 1, 0, 1, 2, 2, 4, 4]
    assert steps.cumulative.tolist() == [1, 2, 2, 3, 5, 7, 11, 15]
    assert steps.lookup.tolist() == [0, 0, 0, 1, 2, 3, 5, 7]
    assert steps.result.tolist() == [[5, 7, 3, 2, 5], [2, 3, 7, 0, 7], [7, 0, 5, 5, 1]]


@given(st.integers(0, 2**32 - 1), st.integers(2, 1000))
def test_equalise_agrees_with_scikit_image(seed, levels):
    image = np.random.default_rng(seed).integers(0, levels, (9, 14))
    expected = np.floor((levels - 1) * exposure.equalize_hist(image) + 1e-9)
    assert_array_equal(pixels.equalise(image, levels=levels), expected)


def test_curves():
    logged = 7 * pixels.log_curve(np.array([0, 1, 3, 7]) / 7, levels=8)
    assert_allclose(logged, [0, 2.333, 4.667, 7], atol=5e-4)
    ramp = np.arange(256, dtype=np.uint8)
    assert_array_equal(pixels.to_bytes(pixels.inverse(ramp)), util.invert(ramp))
    assert_allclose(
        pixels.gamma_curve(ramp, 2.2), exposure.adjust_gamma(ramp / 255, 2.2), atol=1e-6
    )
    assert np.unique(pixels.to_bytes(pixels.quantise(ramp, 4))).tolist() == [0, 85, 170, 255]


def test_a_prefilter_turns_fine_stripes_grey_instead_of_white():
    stripes = np.tile([1.0, 0.0], (32, 16))
    assert_array_equal(pixels.sample(stripes, 4, prefilter=False), np.ones((8, 8)))
    assert_allclose(pixels.to_linear(pixels.sample(stripes, 4))[:, 2:-2], 0.5, atol=0.01)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pixels.equalise(IMAGE, levels=7), "really has"),
        (lambda: pixels.equalise([[0.5, 0.25]]), "to_levels"),
        (lambda: pixels.equalise(np.zeros((2, 2, 3), np.uint8)), "shifts colours"),
        (lambda: pixels.gamma_curve([0.5], 0), "positive"),
        (lambda: pixels.quantise([0.5], 1), "at least 2"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()
