import numpy as np
import pytest
from numpy.testing import assert_allclose
from skimage import color

from pixelproof import pixels

COLOURS = np.random.default_rng(0).integers(0, 256, (150, 200, 3), dtype=np.uint8)
COLOURS[0, :8] = 255 * np.indices((2, 2, 2)).reshape(3, -1).T  # the corners of the cube


def lab_of(*rgb):
    return pixels.convert(np.array(rgb, np.uint8), "rgb", "lab")


@pytest.mark.parametrize(
    ("first", "second", "e76", "e2000"),
    [((0, 255, 255), (60, 255, 255), 2.97, 0.96), ((0, 30, 105), (0, 78, 69), 66.97, 33.48)],
)
def test_equal_rgb_distances_look_unequal(first, second, e76, e2000):
    assert pixels.rgb_distance(np.uint8(first), np.uint8(second)) == pytest.approx(60)
    assert pixels.delta_e(lab_of(*first), lab_of(*second), "76") == pytest.approx(e76, abs=0.02)
    assert pixels.delta_e(lab_of(*first), lab_of(*second)) == pytest.approx(e2000, abs=0.02)


def test_all_34_ciede2000_pairs(shared_data):
    table = np.loadtxt(shared_data / "colour" / "ciede2000_test_data.txt", encoding="utf-8")
    assert len(table) == 34
    assert_allclose(pixels.delta_e(table[:, 2:5], table[:, 17:20]), table[:, 15], atol=5e-5, rtol=0)


def test_delta_e_94_weights_chroma_by_the_reference():
    assert pixels.delta_e([50, 20, 0], [50, 30, 0], "94") == pytest.approx(10 / (1 + 0.045 * 20))


def test_delta_e_of_a_large_picture_against_one_colour():
    lab = np.tile(color.rgb2lab(COLOURS), (3, 1, 1))
    expected = np.linalg.norm(lab - [50, 3, -4], axis=-1)
    assert_allclose(pixels.delta_e(lab, [50, 3, -4], "76"), expected)
