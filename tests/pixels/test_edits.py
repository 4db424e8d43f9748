import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from skimage import color

from pixelproof import pixels

COLOURS = np.random.default_rng(0).integers(0, 256, (150, 200, 3), dtype=np.uint8)
COLOURS[0, :8] = 255 * np.indices((2, 2, 2)).reshape(3, -1).T  # the corners of the cube
GREYS = np.repeat(np.arange(256, dtype=np.uint8), 3).reshape(1, 256, 3)


@pytest.fixture(scope="module")
def parrots(shared_data):
    return np.asarray(Image.open(shared_data / "colour" / "kodim23.png").convert("RGB"))


@pytest.mark.parametrize("axis", ["a", "b", "ab"])
def test_inverting_keeps_greys_and_lightness(axis):
    assert_array_equal(pixels.to_bytes(pixels.invert_opponent(GREYS, axis)), GREYS)
    edited = pixels.to_bytes(pixels.invert_opponent(COLOURS, axis))
    assert np.abs(color.rgb2lab(edited) - color.rgb2lab(COLOURS))[..., 0].max() <= 0.5


def test_inverting_a_negates_it():
    muted = np.uint8([[[150, 120, 100]]])
    expected = color.rgb2lab(muted) * [1, -1, 1]
    assert_allclose(color.rgb2lab(pixels.invert_opponent(muted)), expected, atol=0.02)


def test_swapping_red_and_green_moves_lightness(parrots):
    swapped = pixels.swap_channels(parrots, "rg")
    assert_array_equal(pixels.to_bytes(swapped), parrots[..., [1, 0, 2]])
    shift = pixels.measure_change(parrots, swapped).lightness_shift
    assert (shift.mean(), shift.max()) == pytest.approx((6.6, 29.2), abs=0.06)


def test_turning_hue():
    muted = np.array([0.6, 0.5, 0.45])
    before, after = (color.lab2lch(color.rgb2lab(x)) for x in (muted, pixels.turn_hue(muted, 90)))
    assert_allclose(after - before, [0, 0, np.pi / 2], atol=0.02)


def test_a_hue_range_may_wrap_and_skips_greys():
    colours = np.uint8([[255, 0, 40], [255, 40, 0], [0, 255, 0], [90, 90, 90]])
    assert pixels.select_hue(colours, 330, 30).tolist() == [True, True, False, False]
    assert pixels.select_hue(colours, 30, 330).tolist() == [False, False, True, False]
    assert pixels.select_hue(colours, 0, 360).tolist() == [True, True, True, False]
    kept = pixels.to_bytes(pixels.keep_hue(colours, 330, 30))
    assert kept[1:3].tolist() == [[255, 40, 0], [220, 220, 220]]


@pytest.mark.parametrize(("edit", "how"), [(pixels.invert_opponent, "b"), (pixels.turn_hue, 40)])
def test_a_large_photo_is_edited_as_its_tiles_are(edit, how):
    edited = edit(np.tile(COLOURS, (6, 6, 1)), how)
    assert_allclose(edited, np.tile(edit(COLOURS, how), (6, 6, 1)), atol=1e-4, strict=True)
