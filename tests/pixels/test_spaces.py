import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from skimage import color

from pixelproof import pixels
from pixelproof.errors import InputError

COLOURS = np.random.default_rng(0).integers(0, 256, (150, 200, 3), dtype=np.uint8)
COLOURS[0, :8] = 255 * np.indices((2, 2, 2)).reshape(3, -1).T  # the corners of the cube
GREYS = np.repeat(np.arange(256, dtype=np.uint8), 3).reshape(1, 256, 3)


@pytest.mark.parametrize("image", [COLOURS, COLOURS / 255], ids=["bytes", "floats"])
def test_spaces_agree_with_scikit_image_and_opencv(image):
    lab = pixels.convert(image, "rgb", "lab")
    assert np.linalg.norm(lab - color.rgb2lab(image), axis=-1).max() < 0.02
    assert_allclose(pixels.convert(image, "rgb", "xyz"), color.rgb2xyz(image), atol=2e-4)
    hsv = pixels.convert(image, "rgb", "hsv") / [360, 1, 1]
    assert_allclose(hsv, color.rgb2hsv(image), atol=1e-4)
    with_hue = lab[np.ptp(COLOURS, axis=-1) > 0]
    lch = pixels.convert(with_hue, "lab", "lch") * [1, 1, np.pi / 180]
    assert_allclose(lch, color.lab2lch(with_hue), atol=1e-4)
    ycrcb = cv2.cvtColor(np.float32(COLOURS / 255), cv2.COLOR_RGB2YCrCb) - [0, 0.5, 0.5]
    assert_allclose(pixels.convert(image, "rgb", "ycbcr"), ycrcb[..., [0, 2, 1]], atol=1e-3)


@pytest.mark.parametrize("first", pixels.SPACES)
@pytest.mark.parametrize("second", pixels.SPACES)
def test_float_round_trips_return_every_byte(first, second):
    for image in (COLOURS, GREYS):
        there = pixels.convert(pixels.convert(image, "rgb", first), first, second)
        assert_array_equal(pixels.to_bytes(pixels.convert(there, second, "rgb")), image)


def test_greys_have_no_chroma_and_no_hue():
    assert np.abs(pixels.convert(GREYS, "rgb", "lch")[..., 1:]).max() < 1e-3


@pytest.mark.parametrize(
    ("values", "source", "message"),
    [
        ([200.0, 120.0, 40.0], "rgb", "scale is unknown"),
        ([1, 0, 0], "rgb", "scale is unknown"),
        ([np.nan, 0, 0], "rgb", "scale is unknown"),
        (np.uint8([148, 153, 182]), "lab", "from_opencv"),
        ([15.0, 204.0, 200.0], "hsv", "from_opencv"),
        ([np.inf, 0, 0], "lab", "NaN or infinity"),
        (np.zeros((3, 4, 4)), "rgb", "three channels"),
        ([0.1, 0.2, 0.3], "bgr", "Use one of"),
    ],
)
def test_refuses_what_it_would_have_to_guess(values, source, message):
    with pytest.raises(InputError, match=message):
        pixels.convert(values, source, "xyz")
