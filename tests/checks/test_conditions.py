import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from skimage import color
from sklearn.linear_model import LogisticRegression

from pixelproof import pixels
from pixelproof.checks.conditions import AMOUNTS, CONDITIONS

GREY = np.full((1, 1, 3), 128, np.uint8)


@pytest.mark.parametrize("name", AMOUNTS)
@pytest.mark.parametrize("shape", [(2, 3), (28, 28), (40, 700)])
def test_a_condition_changes_a_copy_and_keeps_its_form(name, shape):
    image = np.random.default_rng(0).integers(0, 256, (*shape, 3), dtype=np.uint8)
    image.flags.writeable = False
    changed = CONDITIONS[name](image)
    assert (changed.shape, changed.dtype) == (image.shape, np.uint8)
    assert (changed != image).any()


@pytest.mark.parametrize(("name", "gain"), [("dimmer light", 0.5), ("brighter light", 2)])
def test_brightness_scales_light_not_bytes(name, gain):
    assert_allclose(color.rgb2xyz(CONDITIONS[name](GREY)), gain * color.rgb2xyz(GREY), rtol=0.02)


@pytest.mark.parametrize(("name", "kelvin"), [("warmer light", 4500), ("cooler light", 10_000)])
def test_a_grey_card_takes_the_stated_colour_temperature(name, kelvin):
    xyz = color.rgb2xyz(CONDITIONS[name](GREY)).ravel()
    x, y, _ = xyz / xyz.sum()
    n = (x - 0.3320) / (0.1858 - y)  # McCamy's approximation
    assert 449 * n**3 + 3525 * n**2 + 6823.3 * n + 5520.33 == pytest.approx(kelvin, rel=0.04)


def test_the_shift_follows_the_images_size():
    image = np.random.default_rng(0).integers(0, 256, (100, 200, 3), dtype=np.uint8)
    assert_array_equal(CONDITIONS["a small shift"](image)[4:, 8:], image[:-4, :-8])


def test_only_the_colour_of_light_breaks_a_model_that_learnt_it():
    rng = np.random.default_rng(0)
    labels = np.arange(80) % 2
    lights = np.array([pixels.daylight_colour(kelvin) for kelvin in (5500, 7500)])
    scenes = rng.uniform(0.1, 0.4, (80, 16, 16, 1)) * lights[labels, None, None]
    images = pixels.to_bytes(pixels.from_linear(scenes))
    model = LogisticRegression().fit(images[:40].mean(axis=(1, 2)), labels[:40])
    for name, change in CONDITIONS.items():
        score = model.score([change(image).mean(axis=(0, 1)) for image in images[40:]], labels[40:])
        assert score == (0.5 if name in ("warmer light", "cooler light") else 1), name
