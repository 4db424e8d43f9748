import numpy as np
import pytest
from numpy.testing import assert_allclose
from skimage import color

from pixelproof import pixels
from pixelproof.errors import InputError


def read_table(shared_data, name):
    return np.loadtxt(shared_data / "colour" / name, delimiter=",", skiprows=1)


def test_the_observer_is_the_cies(shared_data):
    table = read_table(shared_data, "cie1931_2deg_cmf.csv")
    assert_allclose(np.c_[pixels.WAVELENGTHS, pixels.observer()], table, atol=1e-6)


@pytest.mark.parametrize(
    ("peak", "width", "xyz", "weights", "negative"),
    [
        (550, 60, [66.487, 86.881, 32.681], [17.643, 69.070, 40.392], []),
        (500, 20, [3.805, 19.716, 21.258], [11.723, 23.926, -7.066], [610]),
    ],
)
def test_metamers(peak, width, xyz, weights, negative):
    metamer = pixels.match_light(pixels.bell(peak, width))
    assert_allclose(metamer.xyz, xyz, atol=5e-4)
    assert_allclose(metamer.weights, weights, atol=5e-4)
    assert metamer.negative == negative
    assert pixels.screen_can_show(pixels.bell(peak, width)) == (not negative)


@pytest.mark.parametrize("name", ["D65", "A"])
def test_a_perfect_reflector_shows_the_lights_white_point(name):
    white = pixels.surface_xyz(np.ones(471), pixels.illuminant(name))
    assert_allclose(white, color.xyz_tristimulus_values(illuminant=name, observer="2"), atol=1e-3)


def test_daylight_is_white_and_darkness_is_black():
    assert_allclose(pixels.light_to_rgb(pixels.illuminant("D65")), 1, atol=2e-3)
    assert_allclose(pixels.daylight_colour(6504), 1, atol=2e-3)
    assert_allclose(pixels.light_to_rgb(np.zeros(471)), 0, atol=1e-9)


def test_two_surfaces_match_under_d65_and_part_under_a(shared_data):
    surfaces = np.array(pixels.metameric_surfaces())
    assert 0 < surfaces.min() < surfaces.max() < 1
    matching = read_table(shared_data, "cie1931_2deg_cmf.csv")
    for name, low, high in [("D65", 0, 0.01), ("A", 10, 100)]:
        light = np.interp(matching[:, 0], *read_table(shared_data, f"illuminant_{name}.csv").T)
        xyz = (surfaces * light) @ matching[:, 1:] / (light @ matching[:, 2])
        assert low <= color.deltaE_ciede2000(*color.xyz2lab(xyz, illuminant=name)) < high
        assert low <= pixels.compare_surfaces(*surfaces, light).delta_e < high


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pixels.shade(128, [0, 0, 1], [0, 0, 1]), "scale is unknown"),
        (lambda: pixels.shade(0.5, [0, 0, 1], [1, 1, 1]), "length 1"),
        (lambda: pixels.spectrum_to_xyz(np.ones(31)), "spectrum_through"),
        (lambda: pixels.spectrum_through([500, 400], [1, 1]), "rising wavelength"),
        (lambda: pixels.match_light(np.ones(471), (450, 450, 610)), "cannot span"),
        (lambda: pixels.checker_shadow(64).changes((0, 0), (20, 30)), "no surface"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_a_light_dragged_to_zero_looks_black():
    light = dark = pixels.bell(550, 60)
    for wavelength in range(380, 731, 5):
        dark = pixels.pull_spectrum(dark, wavelength, 0)
    assert pixels.to_bytes(pixels.light_to_rgb(dark, light)).tolist() == [0, 0, 0]
    assert_allclose(pixels.light_to_rgb(light, light), pixels.light_to_rgb(light))
