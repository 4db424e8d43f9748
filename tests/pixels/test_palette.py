import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pixelproof import InputError, pixels


def test_a_palette_holds_each_colour_once_and_gives_the_picture_back():
    picture = np.random.default_rng(0).choice(np.uint8([0, 1, 128, 255]), (301, 203, 3))[:, ::-1]
    palette = pixels.Palette.of(picture)

    colours, counts = np.unique(picture.reshape(-1, 3), axis=0, return_counts=True)
    order = np.lexsort(palette.colours.T[::-1])
    assert_array_equal(palette.colours[order], colours)
    assert_array_equal(palette.counts[order], counts)
    assert_array_equal(palette.paint(palette.colours), picture)


def test_floats_have_no_palette():
    with pytest.raises(InputError, match="to_bytes"):
        pixels.Palette.of(np.zeros((2, 2, 3)))


@pytest.mark.parametrize("shape", [(3,), (40_001, 3), (301, 203, 3), (2, 30_000, 3)])
def test_bands_give_what_the_whole_array_gives(shape):
    first, second = np.random.default_rng(0).random((2, *shape))
    result = pixels.in_bands(lambda a, b: (a > b).any(axis=-1), first, second)
    assert_array_equal(result, (first > second).any(axis=-1), strict=True)
