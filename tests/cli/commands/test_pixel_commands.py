import re
import shlex
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from skimage import color

from pixelproof import pixels

MANUAL = Path(__file__).parents[3] / "docs" / "colour-light-filters.md"
FIGURES = re.findall(r"```sh\npixelproof (.+)\n```\n!\[.*\]\((.+)\)", MANUAL.read_text("utf-8"))
MATRIX = "'6 7 5 4 6 / 4 5 7 0 7 / 7 1 6 6 3'"


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    """Run a command line in a folder that holds photo.png."""
    monkeypatch.chdir(tmp_path)
    photo = np.full((20, 30, 3), (200, 120, 40), np.uint8)
    photo[:, 15:] = 100
    Image.fromarray(photo).save("photo.png")
    return lambda line: cli(*shlex.split(line))


@pytest.mark.parametrize(("line", "shown"), FIGURES, ids=[shown for _, shown in FIGURES])
def test_the_manuals_commands_make_its_figures(run, line, shown):
    assert run(line).returncode == 0
    with Image.open(Path(shown).name) as made, Image.open(MANUAL.parent / shown) as kept:
        thumbnails = [np.asarray(one.convert("RGB").resize((16, 16)), int) for one in (made, kept)]
    assert np.abs(thumbnails[0] - thumbnails[1]).mean() < 6  # fonts and margins may vary


def test_the_manuals_python_runs():
    exec(re.search(r"```python\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)[1], {})


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("colour pixel photo.png --at 19,0", "148 153 182"),
        ("colour difference 0,255,255 60,255,255", "60.00 2.97"),
        ("colour spectrum --peak 500 --width 20", "610 nm primary would need negative"),
        ("colour spectrum --light D65", "sRGB: 255,255,255"),
        ("tone grey photo.png --figure f.svg", "Luma: mean grey 115.62"),
        (f"tone equalise {MATRIX} --levels 8", "7 4 15 7 Equalised 5 7 3 2 5"),
        (f"tone histogram {MATRIX} --levels 8", "5 2 6 4 7 4"),
        (f"filter {MATRIX} --kernel sobel --correlate --relu", "ReLU 0 0 11 0 8"),
        (f"filter {MATRIX} --kernel sobel --at 1,2", "Sum: -8"),
        ("filter '1 2 / 3 4' --kernel '1 0 / 0 -1' --border valid", "Convolved 3"),
        ("filter photo.png --kernel box:3 --stride 2 --figure f.png", "10 × 15 × 3"),
        ("filter '100 101 / 102 103' --kernel '1/4 1/4 / 1/4 1/4' --border valid", "101.5"),
        ("filter '1 2 / 3 4' --kernel '0,25 −1/3' --border valid", "≈0.166667 0"),
        ("filter '1 2 / 3 4' --kernel 1 --padding 1000", "2002 × 2002, from 0.0 to 4.0"),
        ("light checker", "reflectance, illumination"),
    ],
)
def test_printed_results(run, line, expected):
    assert expected in " ".join(run(line).stdout.split())


@pytest.mark.parametrize(
    ("line", "corner"),
    [
        ("tone inverse photo.png --figure f.png", [55, 135, 215]),
        ("tone quantise photo.png --levels 2", [255, 0, 0]),
        ("tone gamma photo.png 2", [157, 56, 6]),
        ("tone log photo.png", [244, 221, 171]),
        ("tone grey photo.png", 131),
        ("colour edit photo.png --swap rb", [40, 120, 200]),
        ("filter photo.png --kernel gaussian:1 --border reflect", [200, 120, 40]),
        ("filter photo.png --kernel sobel --border nearest --grey", 128),
        ("filter photo.png --gradient --border nearest --grey", 0),
    ],
)
def test_written_images(run, line, corner):
    assert run(f"{line} --out new/result.png").returncode == 0
    assert_array_equal(np.asarray(Image.open("new/result.png"))[0, 0], corner)


@pytest.mark.parametrize(
    ("option", "edit"),
    [
        ("--invert a", lambda photo: pixels.invert_opponent(photo, "a")),
        ("--swap rg", lambda photo: photo[..., [1, 0, 2]]),
        ("--turn 120", lambda photo: pixels.turn_hue(photo, 120)),
        ("--keep 340,15", lambda photo: pixels.keep_hue(photo, 340, 15)),
    ],
)
def test_an_edit_by_colours_equals_one_of_the_whole_picture(run, monkeypatch, option, edit):
    printed = run(f"colour edit example:coffee {option} --out result.png").stdout.split()
    photo, saved = pixels.example("coffee"), np.asarray(Image.open("result.png"))

    monkeypatch.setattr("pixelproof.pixels.arrays._BAND", photo.size)
    assert np.abs(saved.astype(int) - pixels.to_bytes(edit(photo))).max() <= 1

    errors = np.abs(saved.astype(int) - photo).max(axis=-1)
    assert printed[-5:-3] == [f"{(errors > 0).mean():.1%}", str(errors.max())]
    before, after = color.rgb2lab(photo), color.rgb2lab(saved)
    shift = np.abs(after - before)[..., 0]
    expected = [color.deltaE_ciede2000(before, after).mean(), shift.mean(), shift.max()]
    assert [float(each) for each in printed[-3:]] == pytest.approx(expected, abs=0.011)


@pytest.mark.parametrize(
    ("space", "name"), [("hsv", "HSV"), ("lab", "Lab"), ("xyz", "XYZ"), ("ycbcr", "YCrCb")]
)
def test_a_round_trip_counts_what_opencv_changes_in_the_whole_picture(run, space, name):
    photo = pixels.example("chelsea")  # 451 wide, so a row does not fill OpenCV's vectors
    stored = cv2.cvtColor(photo, getattr(cv2, f"COLOR_RGB2{name}"))
    changed = (cv2.cvtColor(stored, getattr(cv2, f"COLOR_{name}2RGB")) != photo).any(axis=-1)
    printed = run(f"colour roundtrip example:chelsea --space {space}").stdout
    assert f" {changed.mean():.1%} " in printed


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("tone inverse photo.png --out ./photo.png", "is the input image"),
        ("tone inverse photo.png --out link.png", "is the input image"),
        ("colour channels photo.png --figure photo.png", "is the input image"),
        ("filter photo.png --kernel box --out photo.png", "is the input image"),
        ("tone inverse photo.png", "Add --out"),
        ("tone inverse photo.png --out result.txt", "End it in"),
        ("tone inverse missing.png --out result.png", "missing.png"),
        ("tone inverse example:nothing --out result.png", "coffee"),
        ("filter photo.png --kernel box --padding 100000 --out result.png", "over the limit"),
        ("filter photo.png --kernel '1 2 / 3' --out result.png", "--kernel, row 2"),
        ("colour pixel 300,0,0", "not a colour"),
        ("colour pixel photo.png --at 20,0", "rows 0..19"),
        ("colour edit photo.png", "No edit"),
        ("filter photo.png --kernel canny --out result.png", "sobel-x"),
        ("light sphere --albedo 200,100,0 --out result.png", "albedo"),
    ],
)
def test_bad_input_gets_a_sentence_and_spares_the_image(run, line, message):
    Path("link.png").hardlink_to("photo.png")
    before = Path("photo.png").read_bytes()
    result = run(line)
    assert result.returncode == 2
    assert message in result.stderr
    assert Path("photo.png").read_bytes() == before


@pytest.mark.parametrize("name", pixels.EXAMPLES)
def test_examples_are_colour_bytes(name):
    picture = pixels.example(name)
    assert (picture.dtype, picture.shape[2:]) == (np.uint8, (3,))


def test_imports_stay_light_and_leave_numpys_printing_alone():
    script = """
import sys, numpy
from pixelproof.cli.commands import colour, filter, light, tone
from pixelproof import pixels
assert not {"colour", "cv2", "matplotlib", "scipy", "skimage"} & set(sys.modules)
before = numpy.get_printoptions()
pixels.observer()
assert numpy.get_printoptions() == before
"""
    subprocess.run([sys.executable, "-c", script], check=True)
