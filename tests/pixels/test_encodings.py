import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from pixelproof import pixels

COLOURS = np.random.default_rng(0).integers(0, 256, (150, 200, 3), dtype=np.uint8)
COLOURS[0, :8] = 255 * np.indices((2, 2, 2)).reshape(3, -1).T  # the corners of the cube
OPENCV_NAMES = {"rgb": "BGR", "hsv": "HSV", "xyz": "XYZ", "lab": "Lab", "ycbcr": "YCrCb"}


@pytest.fixture(scope="module")
def parrots(shared_data):
    return np.asarray(Image.open(shared_data / "colour" / "kodim23.png").convert("RGB"))


def test_xyz_undoes_gamma_and_opencvs_bytes_do_not():
    decoding = pixels.read_pixel(pixels.parse_colour("128,0,0"))["xyz"]
    assert_allclose(255 * np.array(decoding.values), [22.7, 11.7, 1.1], atol=0.05)
    assert decoding.opencv == [53, 27, 2]


def test_one_pixel_in_every_space():
    read = pixels.read_pixel(pixels.parse_colour("#c87828"))
    assert_allclose(read["lab"].values, [57.91, 25.30, 54.08], atol=0.02)
    assert_allclose(read["lch"].values[1:], [59.71, 64.9], atol=0.04)
    assert_allclose(read["hsv"].values, [30, 0.8, 0.784], atol=5e-4)
    assert read["lab"].opencv == [148, 153, 182]
    assert read["hsv"].opencv == [15, 204, 200]
    assert read["ycbcr"].opencv == [135, 174, 74]  # OpenCV puts Cr before Cb
    # OpenCV rounds Y′ before it subtracts it, so its chroma may be over half a step away.
    assert_allclose(255 * np.array(read["ycbcr"].values), [135, 74 - 128, 174 - 128], atol=0.6)


@pytest.mark.parametrize(("space", "name"), OPENCV_NAMES.items())
def test_byte_encodings_are_opencvs(space, name):
    theirs = cv2.cvtColor(COLOURS, getattr(cv2, f"COLOR_RGB2{name}"))
    decoded = pixels.to_bytes(pixels.convert(pixels.from_opencv(theirs, space), space, "rgb"))
    assert np.abs(decoded.astype(int) - COLOURS).mean() < 1


@pytest.mark.parametrize(
    ("space", "percent", "largest"),
    [("hsv", 73.5, 5), ("lab", 78.3, 8), ("xyz", 80.1, 24), ("ycbcr", 76.8, 1)],
)
def test_loss_of_a_byte_round_trip(parrots, space, percent, largest):
    change = pixels.measure_change(parrots, pixels.byte_round_trip(parrots, space))
    assert 100 * change.share_changed == pytest.approx(percent, abs=0.05)
    assert change.largest_error == largest


def test_subsampling_chroma_keeps_luma_detail_and_loses_colour_detail():
    stripes = np.zeros((8, 8, 3), np.uint8)
    stripes[:, ::2] = 255
    assert_array_equal(pixels.to_bytes(pixels.subsample(stripes)), stripes)
    assert_allclose(pixels.subsample(stripes, luma=True), 0.5, atol=1e-6)
    stripes[:, ::2], stripes[:, 1::2] = (187, 100, 100), (100, 144, 100)  # equal luma
    assert np.ptp(pixels.subsample(stripes), axis=1).max() < 0.01
