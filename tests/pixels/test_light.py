import numpy as np
from numpy.testing import assert_allclose

from pixelproof import pixels


def test_lamberts_law():
    directions = [pixels.light_direction(angle, 0) for angle in (0, 60, 105)]
    cosines = [pixels.cosine([0, 0, 1], direction) for direction in directions]
    assert_allclose(cosines, [1, 0.5, -0.2588], atol=5e-5)
    shaded = [pixels.shade(0.5, [0, 0, 1], direction, light=0.8)[0] for direction in directions]
    assert_allclose(shaded, [0.4, 0.2, 0])


def test_a_sphere_is_brightest_towards_the_light():
    image = pixels.shade(1.0, pixels.sphere_normals(211), pixels.light_direction(30, 0))[..., 0]
    assert np.unravel_index(image.argmax(), image.shape) == (105, 155)
    from_above = pixels.shade(1.0, pixels.sphere_normals(211), pixels.light_direction(0, 90))
    assert from_above[:100].max() > 0.9
    assert from_above[106:].max() == 0


def test_different_scenes_give_one_image():
    ball, white_ball, painting = pixels.lookalike_scenes(32)
    assert_allclose(white_ball.albedo, 1)
    assert np.ptp(painting.normals, axis=(0, 1)).max() == 0
    for scene in (white_ball, painting, pixels.trade_light_for_albedo(ball, 0.3)):
        assert_allclose(scene.render(), ball.render())
