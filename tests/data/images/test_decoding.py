import io
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from pixelproof.data import (
    DecodeOptions,
    UnreadableImage,
    as_source,
    decode,
    read_image,
    resize,
    survey,
)
from pixelproof.errors import InputError

FORMATS = ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "BMP", "GIF"]


def difference(a, b):
    assert a.shape == b.shape
    return np.abs(a.astype(int) - b).mean()


def facts_of(image):
    return survey([as_source(image)], DecodeOptions()).facts[0]


@pytest.mark.parametrize("format", FORMATS)
def test_a_format_is_known_by_content(format, photo, encode, tmp_path):
    (tmp_path / "photo.TXT").write_bytes(encode(photo, format))

    assert difference(read_image(tmp_path / "photo.TXT"), photo) < 5
    assert facts_of(tmp_path / "photo.TXT").format.upper() == format


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_agrees_with_pillow(format, orientation, photo, encode):
    tagged = Image.fromarray(photo)
    tagged.getexif()[0x0112] = orientation
    content = encode(photo, format, exif=tagged.getexif().tobytes())
    expected = np.asarray(ImageOps.exif_transpose(tagged))

    assert difference(read_image(content), expected) < 4
    assert difference(read_image(tagged), expected) == 0
    assert (facts_of(content).height, facts_of(content).width) == expected.shape[:2]


def test_a_deep_tiff_is_turned_upright(photo):
    stream = io.BytesIO()
    tifffile.imwrite(stream, photo * np.uint16(257), extratags=[(0x0112, "H", 1, 6)])

    np.testing.assert_array_equal(read_image(stream.getvalue()), np.rot90(photo, -1))


def test_damaged_exif_and_profile_do_not_spoil_the_pixels(photo, encode):
    content = encode(photo, "JPEG", exif=b"Exif\0\0nonsense", icc_profile=b"nonsense")

    assert difference(read_image(content), photo) < 3


@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_a_linear_profile_gives_the_srgb_curve(mode, encode):
    primaries = [0.64, 0.33, 1, 0.3, 0.6, 1, 0.15, 0.06, 1]
    profile = imagecodecs.cms_profile(
        "gray" if mode == "L" else "rgb",
        whitepoint=[0.3127, 0.329, 1],
        primaries=primaries,
        gamma=1,
    )
    content = encode(Image.new("L", (4, 4), 46).convert(mode), icc_profile=profile)

    np.testing.assert_allclose(read_image(content), 118, atol=1)  # 18% grey


@pytest.mark.parametrize(("mode", "format"), [("RGBA", "PNG"), ("LA", "PNG"), ("RGBA", "TIFF")])
def test_black_and_white_drawings_show_on_the_background(mode, format, encode):
    drawing = np.array([[[0, 0, 0, 255], [255, 255, 255, 255], [0, 0, 0, 0], [255, 255, 255, 0]]])
    content = encode(Image.fromarray(drawing.astype(np.uint8)).convert(mode), format)

    assert read_image(content)[0, :, 1].tolist() == [0, 255, 128, 128]


@pytest.mark.parametrize("mode", ["1", "L", "P", "CMYK"])
def test_other_modes_agree_with_pillow(mode, photo, encode):
    image = Image.fromarray(photo).convert(mode)

    np.testing.assert_array_equal(read_image(encode(image, "TIFF")), image.convert("RGB"))


@pytest.mark.parametrize("format", ["GIF", "PNG", "WEBP"])
def test_an_animation_gives_its_first_frame_and_says_so(format, photo, encode):
    content = encode(photo, format, save_all=True, append_images=[Image.fromarray(255 - photo)])

    assert difference(read_image(content), photo) < 5
    assert facts_of(content).note == "first frame of an animation"


@pytest.mark.parametrize("format", ["JPEG", "PNG"])
def test_reduced_decoding_keeps_both_sides_and_the_picture(format, photo, encode):
    large = np.asarray(Image.fromarray(photo).resize((1000, 430)))

    reduced = decode(as_source(encode(large, format)), DecodeOptions(), at_least=100)

    assert reduced.shape == (108, 250, 3)
    assert difference(resize(reduced, 50), resize(large, 50)) < 2


def test_a_pil_image_is_left_as_it_was_even_by_threads(photo, encode):
    image = Image.open(io.BytesIO(encode(photo, "JPEG")))

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: decode(as_source(image), DecodeOptions(), 12), range(8)))

    assert image.size == (64, 48)
    assert {result.shape for result in results} == {(12, 16, 3)}


def test_arrays_of_each_shape(photo):
    np.testing.assert_array_equal(read_image(photo.transpose(2, 0, 1)), photo)
    np.testing.assert_array_equal(read_image(photo[..., 0])[..., 2], photo[..., 0])
    np.testing.assert_array_equal(decode(as_source(photo / 255), DecodeOptions()), photo)
    assert read_image(np.eye(2, dtype=bool))[0, :, 0].tolist() == [255, 0]
    with pytest.raises(UnreadableImage, match=r"shape \(784,\)"):
        read_image(np.zeros(784, np.uint8))
    with pytest.raises(InputError, match="type int"):
        as_source(7)


@pytest.mark.parametrize("format", FORMATS)
def test_a_truncated_file_is_caught_by_the_survey_and_by_decoding(format, encode):
    noise = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    content = encode(noise, format)
    cut = content[: len(content) * 2 // 3]

    assert "truncated" in facts_of(cut).reason
    with pytest.raises(UnreadableImage, match="truncated"):
        read_image(cut)


def test_bytes_after_the_end_of_an_image_are_harmless(photo, encode):
    assert facts_of(encode(photo, "JPEG") + b"a phone's video \xff\xda").width == 64


@pytest.mark.parametrize(
    ("content", "reason"),
    [(b"", "empty file"), (b"<html>404</html>", "not an image"), (None, "no such file")],
)
def test_a_fault_names_the_file_and_the_reason(content, reason, tmp_path):
    if content is not None:
        (tmp_path / "cat.jpg").write_bytes(content)

    with pytest.raises(UnreadableImage, match=rf"cat\.jpg: {reason}"):
        read_image(tmp_path / "cat.jpg")


def test_the_digest_depends_on_content_alone(photo, encode, tmp_path):
    (tmp_path / "a.png").write_bytes(encode(photo))
    recoloured = Image.fromarray(photo).convert("P")
    original = recoloured.copy()
    recoloured.putpalette([255 - value for value in recoloured.getpalette()])

    assert facts_of(tmp_path / "a.png").digest == facts_of(encode(photo)).digest
    assert facts_of(photo).digest == facts_of(Image.fromarray(photo)).digest
    assert facts_of(photo).digest != facts_of(photo.reshape(64, 48, 3)).digest
    assert facts_of(original).digest != facts_of(recoloured).digest


def test_reading_a_photo_loads_no_heavy_library(photo, encode, tmp_path):
    (tmp_path / "a.jpg").write_bytes(encode(photo, "JPEG"))
    script = "import sys, pixelproof.data as d; d.read_image(sys.argv[1]); print(*sys.modules)"

    loaded = subprocess.check_output([sys.executable, "-c", script, tmp_path / "a.jpg"], text=True)

    heavy = {"tifffile", "imagecodecs", "pi_heif", "openpyxl", "pooch", "pandas", "scipy", "torch"}
    assert not heavy & set(loaded.split())


def test_pgm_and_ppm(photo):
    grey = photo[..., 0]
    plain = b"P2\n# a remark\n64 48\n255\n" + " ".join(map(str, grey.ravel())).encode()
    deep = b"P5 64 48 65535\n" + (grey.astype(int) * 257).astype(">u2").tobytes()

    np.testing.assert_array_equal(read_image(b"P6 64 48 255\n" + photo.tobytes()), photo)
    np.testing.assert_array_equal(read_image(plain)[..., 0], grey)
    np.testing.assert_array_equal(read_image(deep, (0, 65535))[..., 0], grey)
    with pytest.raises(UnreadableImage, match="truncated"):
        read_image(b"P6 64 48 255\n" + photo.tobytes()[:-9])
