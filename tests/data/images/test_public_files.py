"""Files that other people made, against what their makers state and what other decoders give."""

import imagecodecs
import numpy as np
import pytest
from PIL import Image

from pixelproof.data import DecodeOptions, find_images, read_catalogue, read_image, resize, survey


@pytest.fixture
def formats(shared_data):
    return shared_data / "formats"


def error(a, b):
    assert a.shape == b.shape
    return np.abs(a.astype(float) - b)


def test_every_file_reads_at_the_size_that_the_survey_gives(formats):
    found = find_images([formats])
    facts = survey([source for _, source in found], DecodeOptions()).facts

    assert len(found) == 211
    for (path, _), fact in zip(found, facts, strict=True):
        image = read_image(path)
        assert (image.shape, image.dtype) == ((fact.height, fact.width, 3), np.uint8), path


def test_pngsuite_agrees_with_libpng(formats):
    for path in (formats / "pngsuite").glob("*.png"):
        values = np.atleast_3d(imagecodecs.png_decode(path.read_bytes()))
        values = values / np.iinfo(values.dtype).max
        if values.shape[2] in (2, 4):
            values = values[..., :-1] * values[..., -1:] + (1 - values[..., -1:]) * 128 / 255
        expected = np.broadcast_to(values * 255, (*values.shape[:2], 3))

        assert error(read_image(path, (0, 65535)), expected).max() < 1.5, path.name


def test_the_eight_orientations_give_one_waterfall(formats):
    first, *others = (read_image(path) for path in sorted(formats.glob("exif-orientation/*.jpg")))

    assert first.shape == (1200, 1800, 3)
    assert [error(first[::8, ::8], other[::8, ::8]).mean() < 5 for other in others] == [True] * 7


@pytest.mark.parametrize(
    ("name", "reference", "tolerance"),
    [
        ("tiff/tiff_16bit_RGB.tiff", "tiff/tiff_16bit_RGB_target.png", 0),
        ("tiff/12bit.cropped.tif", "tiff/12in16bit.tif", 0),
        ("tiff/16bit.MM.cropped.tif", "tiff/16bit.cropped.tif", 0),
        ("tiff/16bit.deflate.tif", "tiff/16bit.cropped.tif", 0),
        ("bmp/rgb24.bmp", "bmp/rgb24.png", 0),
        ("bmp/rgb16-565.bmp", "bmp/rgb16-565.png", 1),
        *((f"bmp/pal8{kind}.bmp", "bmp/pal8.png", 1) for kind in ("", "rle", "topdown")),
    ],
)
def test_files_that_equal_their_reference(formats, name, reference, tolerance):
    assert error(read_image(formats / name), read_image(formats / reference)).max() <= tolerance


@pytest.mark.parametrize(
    ("name", "value_range", "corner"),
    [
        ("tiff/16bit.cropped.tif", (291, 694), [round((480 - 291) / (694 - 291) * 255)] * 3),
        ("tiff/10ct_32bit_128.tiff", (-1, 0), [round((1 - 0.45263889) * 255)] * 3),
        ("tiff/multipage.tiff", None, [0, 128, 0]),
        ("gif/transparent.gif", None, [128] * 3),
        ("webp/transparent.webp", None, [128] * 3),
    ],
)
def test_stated_corner_pixels(formats, name, value_range, corner):
    assert read_image(formats / name, value_range)[0, 0].tolist() == corner


def test_the_corner_of_the_cmyk_file_is_red(formats):
    red, green, blue = read_image(formats / "jpeg/pil_sample_cmyk.jpg")[0, 0]

    assert red > 200 > 60 > max(green, blue)


@pytest.mark.parametrize("pattern", ["16bit.cropped.tif", "12bit*", "1649*", "10ct*"])
def test_deep_greys_keep_their_contrast(formats, pattern):
    (path,) = (formats / "tiff").glob(pattern)
    with Image.open(path) as stored:
        values = np.asarray(stored, float)

    image = read_image(path)[..., 0]

    assert (image.min(), image.max()) == (0, 255)
    assert np.corrcoef(image.ravel(), values.ravel())[0, 1] > 0.99


def test_rotated_primaries_are_put_right(formats):
    image = resize(read_image(formats / "icc/rgb-to-gbr-test.jpg"), 20)

    # The words RED, GREEN and BLUE point up, down left and down right.
    assert [image[place].argmax() for place in ((0, 10), (16, 0), (16, 19))] == [0, 1, 2]


def test_adobe_rgb_agrees_with_colour_science(formats):
    import colour

    with Image.open(formats / "icc/xmp_test.jpg") as stored:
        values = np.asarray(stored)[::16, ::16]
    options = {"apply_cctf_decoding": True, "apply_cctf_encoding": True}
    expected = colour.RGB_to_RGB(values / 255, "Adobe RGB (1998)", "sRGB", **options).clip(0, 1)

    assert error(values, expected * 255).max() > 10
    assert error(read_image(formats / "icc/xmp_test.jpg")[::16, ::16], expected * 255).max() < 3


def test_heic_and_avif_are_turned_once(formats):
    arrow = read_image(formats / "heic/arrow.heic")
    ink = resize(arrow, 200)[..., 1] < 90
    field = read_image(formats / "avif/rot1mir0.avif")

    assert (arrow.shape, field.shape) == ((4032, 3024, 3), (427, 640, 3))
    assert np.ptp(ink[:100].nonzero()[1]) > 1.5 * np.ptp(ink[130:].nonzero()[1])  # head above tail
    assert field[:50, :, 2].mean() > field[-50:, :, 2].mean() + 50  # sky above grass


@pytest.mark.parametrize(
    ("name", "classes", "parts"),
    [
        ("food", 7, "283 train, 67 val"),
        ("grocery-apples", 5, "278 train, 22 val, 276 test"),
        ("brain-mri", 4, "845 train, 394 test"),
        ("trashnet", 6, "2,527 images in 6 classes"),
    ],
)
def test_photo_sets_have_their_stated_classes_and_parts(shared_data, name, classes, parts):
    catalogue = read_catalogue(shared_data / "photos" / name)

    assert (len(set(catalogue.labels)), catalogue.notes) == (classes, ())
    assert parts in catalogue.description
