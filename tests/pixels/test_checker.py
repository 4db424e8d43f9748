import numpy as np
import pytest
from numpy.testing import assert_allclose

from pixelproof import pixels


@pytest.mark.parametrize("width", [160, 640])
def test_checker_squares_look_equal_for_unequal_reasons(width):
    scene = pixels.checker_shadow(width)
    assert_allclose(scene.image[scene.a], scene.image[scene.b])
    assert scene.reflectance[scene.b][0] > 2 * scene.reflectance[scene.a][0]
    assert scene.changes(scene.a, scene.b) == ["reflectance", "illumination"]


def test_only_the_normal_changes_round_the_cylinder():
    scene = pixels.checker_shadow(160)
    is_green = scene.reflectance[..., 1] > scene.reflectance[..., 0]
    wall = np.argwhere(is_green & (scene.normals[..., 2] == 0))
    left, right = (tuple(wall[index]) for index in np.argsort(wall[:, 1])[[0, -1]])
    assert scene.changes(left, right) == ["normal"]
    assert scene.image[left][1] < scene.image[right][1]


def test_equal_pixels_are_explained_by_their_real_cause():
    scene = pixels.checker_shadow()
    assert scene.why_equal(scene.a, scene.b) == "the changes cancel"
    assert "both cosines are clamped" in scene.why_equal((200, 420), (200, 450))
    assert scene.why_equal((100, 480), (220, 480)) == scene.why_equal(scene.a, scene.a) == ""
