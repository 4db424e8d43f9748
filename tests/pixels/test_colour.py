import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from skimage import color

from pixelproof import pixels
from pixelproof.errors import InputError

COLOURS = np.random.default_rng(0).integers(0, 256, (150, 200, 3), dtype=np.uint8)
COLOURS[0, :8] = 255 * np.indices((2, 2, 2)).reshape(3, -1).T  # the corners of the cube
GREYS = np.repeat(np.arange(256, dtype=np.uint8), 3).reshape(1, 256, 3)
OPENCV_NAMES = {"rgb": "BGR", "hsv": "HSV", "xyz": "XYZ", "lab": "Lab", "ycbcr": "YCrCb"}


@pytest.fixture(scope="module")
def parrots(shared_data):
    return np.asarray(Image.open(shared_data / "colour" / "kodim23.png").convert("RGB"))


def lab_of(*rgb):
    return pixels.convert(np.array(rgb, np.uint8), "rgb", "lab")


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


@pytest.mark.parametrize(("space", "name"), OPENCV_NAMES.items())
def test_byte_encodings_are_opencvs(space, name):
    theirs = cv2.cvtColor(COLOURS, getattr(cv2, f"COLOR_RGB2{name}"))
    ours = pixels.to_opencv(pixels.convert(COLOURS, "rgb", space), space)
    gap = np.abs(ours.astype(int) - theirs)
    assert np.minimum(gap, 180 - gap).max() <= 3  # OpenCV's Lab tables are approximate
    assert gap.mean() < 0.3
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


@pytest.mark.parametrize("axis", ["a", "b", "ab"])
def test_inverting_keeps_greys_and_lightness(axis):
    assert_array_equal(pixels.to_bytes(pixels.invert_opponent(GREYS, axis)), GREYS)
    edited = pixels.to_bytes(pixels.invert_opponent(COLOURS, axis))
    assert np.abs(color.rgb2lab(edited) - color.rgb2lab(COLOURS))[..., 0].max() <= 0.5


def test_inverting_a_negates_it():
    muted = np.uint8([[[150, 120, 100]]])
    expected = color.rgb2lab(muted) * [1, -1, 1]
    assert_allclose(color.rgb2lab(pixels.invert_opponent(muted)), expected, atol=0.02)


def test_inverting_a_in_bytes_reflects_about_128():
    stored = np.uint8([[128, a, 128] for a in (0, 1, 128, 255)])
    flipped = pixels.to_opencv(pixels.from_opencv(stored, "lab") * [1, -1, 1], "lab")
    assert flipped[:, 1].tolist() == [255, 255, 128, 1]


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
