import numpy as np
from numpy.testing import assert_allclose
from skimage import color

from pixelproof import pixels

COLOURS = np.random.default_rng(0).integers(0, 256, (150, 200, 3), dtype=np.uint8)
COLOURS[0, :8] = 255 * np.indices((2, 2, 2)).reshape(3, -1).T  # the corners of the cube


def test_fitting_the_gamut_gives_up_only_the_chroma_it_must():
    wanted = np.array([[65, 105, -105], [20, -110, 0.0]])
    assert_allclose(pixels.convert(wanted[0], "lab", "linear"), [0.79, 0.03, 2.08], atol=0.01)
    fitted = pixels.fit_gamut(wanted)
    assert_allclose(color.lab2lch(fitted)[:, ::2], color.lab2lch(wanted)[:, ::2])
    assert pixels.in_gamut(fitted).all()
    assert not pixels.in_gamut(fitted * [1, 1.01, 1.01]).any()


def test_lab_slice_marks_the_shown_and_the_impossible():
    cut = pixels.lab_slice(20)
    assert cut.impossible[128, 128 - 110]
    assert not (cut.shown & cut.impossible).any()
    assert_allclose(color.rgb2lab(cut.rgb[128 - 10, 128 + 20]), [20, 20, -10], atol=0.02)


def test_colour_solids_hold_the_same_colours():
    cube, rgb = pixels.colour_solid("rgb", 5)
    assert len(cube) == 5**3 - 3**3
    assert_allclose(pixels.colour_solid("lab", 5)[0], color.rgb2lab(rgb)[:, [1, 2, 0]], atol=0.02)
    x, y, z = pixels.colour_solid("hsv", 5)[0].T
    assert_allclose(np.c_[np.hypot(x, y), z], color.rgb2hsv(rgb)[:, 1:], atol=1e-5)
