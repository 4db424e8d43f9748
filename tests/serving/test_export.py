import csv
import io
import re
import runpy
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import imagecodecs
import numpy as np
import onnx
import pydicom
import pytest
import tifffile
from needs import require
from PIL import Image
from scipy import ndimage
from task_sets import WRITERS, gauge, write_table

import pixelproof
from pixelproof.data import DecodeOptions, UnreadableImage, as_source, decode
from pixelproof.serving import agreement

WEB_RUNTIME = Path(__file__).parents[2] / "build/web/node_modules/onnxruntime-web/dist"
SCRIPT = Path(agreement.__file__).with_name("exported") / "predict.py"
SCAN = Path(pydicom.__file__).parent / "data/test_files/CT_small.dcm"


def run_script(folder, paths):
    """With every package out of reach that the script does not name."""
    blocked = ["pixelproof", "torch", "scipy", "onnx", "cv2"]
    start = f"import runpy, sys; sys.modules.update(dict.fromkeys({blocked})); sys.argv[0:1] = []; "
    start += "runpy.run_path(sys.argv[0], run_name='__main__')"
    command = [sys.executable, "-c", start, folder / "predict.py", *paths]
    return subprocess.run(command, capture_output=True, text=True)


def script_rows(folder, paths):
    done = run_script(folder, paths)
    assert done.returncode == 0, done.stderr
    return list(csv.DictReader(io.StringIO(done.stdout)))


def test_an_export_answers_as_the_run_does_and_holds_no_picture(any_run, data, tmp_path, cli):
    done = cli("export", any_run.folder, "--to", tmp_path / "out", "--data", data)

    count = any_run.record.split.test_images
    assert f"answer for {count} of {count} held-out images" in done.stdout
    names = sorted(path.name for path in (tmp_path / "out").iterdir())
    assert names == ["README.md", "index.html", "model.onnx", "predict.py"]
    paths = sorted(data.rglob("*.png"))[::5]
    labels = [row["label"] for row in script_rows(tmp_path / "out", paths)]
    assert labels == [each.label for each in any_run.predict(paths)]
    shapes = [tuple(each.dims) for each in onnx.load(tmp_path / "out/model.onnx").graph.initializer]
    assert not any(shape[1:] == (768,) for shape in shapes)
    card = (tmp_path / "out/README.md").read_text()
    assert any_run.findings[0].statement in card
    assert "tested model's answer" in card
    assert "--to" in cli("export", any_run.folder, "--to", tmp_path / "out").stderr


def test_the_script_goes_through_a_folder_and_past_what_it_cannot_read(run, data, tmp_path):
    pixelproof.export(run, tmp_path / "out")
    new = shutil.copytree(data, tmp_path / "new")
    (new / "cut.png").write_bytes((data / "left/0-000.png").read_bytes()[:200])
    (new / "notes.txt").write_text("Not an image")
    shutil.copy(SCAN, new / "a.dcm")

    done = run_script(tmp_path / "out", [new, tmp_path / "gone.png"])

    labels = {row["path"]: row["label"] for row in csv.DictReader(io.StringIO(done.stdout))}
    assert labels == {each.path: each.label for each in run.predict(new) if not each.error}
    named = [Path(line.split(": ")[0]).name for line in done.stderr.splitlines()]
    assert (named, done.returncode) == (["a.dcm", "cut.png", "gone.png"], 2)


def write_awkward_files(folder):
    rng = np.random.default_rng(0)
    deep = rng.integers(100, 4000, (5, 40, 50), np.uint16)
    for name, values in {"8": (deep >> 4).astype(np.uint8), "16": deep}.items():
        grey, colour = values[0], np.dstack(values[:3])
        write = partial(tifffile.imwrite, photometric="minisblack")
        write(folder / f"grey{name}.tif", grey)
        write(folder / f"stack{name}.tif", values)
        write(folder / f"pages{name}.tif", values[:2])
        write(folder / f"samples{name}.tif", colour, planarconfig="contig")
        write(folder / f"imagej{name}.tif", values, imagej=True)
        write(folder / f"turned{name}.tif", grey, extratags=[(274, "H", 1, 6)])
        write(folder / f"big{name}.tif", grey, bigtiff=True, compression="zlib", byteorder=">")
        tifffile.imwrite(folder / f"inverted{name}.tif", grey, photometric="miniswhite")
        tifffile.imwrite(folder / f"colour{name}.tif", colour)
        tifffile.imwrite(folder / f"alpha{name}.tif", np.dstack(values[:4]))
        (folder / f"colour{name}.png").write_bytes(imagecodecs.png_encode(colour))
        for suffix in ("png", "pgm"):
            Image.fromarray(grey).save(folder / f"grey{name}.{suffix}")
    for packing in ("jpeg", "lzw", "zstd"):
        tifffile.imwrite(
            folder / f"{packing}.tif", np.dstack(deep[:3]).astype("u1"), compression=packing
        )
    for kind in ("int8", "int16", "uint32", "float32", "float64"):
        tifffile.imwrite(folder / f"{kind}.tif", (deep[0] - 2000).astype(kind))
    tifffile.imwrite(folder / "fractions.tif", (deep[0] / 4000).astype(np.float32))
    tifffile.imwrite(folder / "brighter.tif", deep[0] * 4 + 40000)
    large = Image.fromarray(rng.integers(0, 255, (451, 703, 4), np.uint8))
    (exif := Image.Exif())[274] = 7
    large.save(folder / "large.png", exif=exif)
    large.convert("RGB").save(folder / "large.jpg", exif=exif)
    shutil.copy(SCAN, folder)
    return sorted(folder.iterdir())


def refusals(paths, decoding):
    """The names that the script refuses. For all others it must give the pixels of predict."""
    read, refused = runpy.run_path(str(SCRIPT))["read"], set()
    for path in paths:
        try:
            pixels = np.asarray(read(str(path), {"reading": decoding.to_json(), "size": 32}))
        except (OSError, ValueError, SyntaxError):
            refused.add(path.name)
            continue
        try:
            expected = decode(as_source(path), decoding, 224)
        except UnreadableImage as error:
            pytest.fail(f"The script answers where predict says: {error}")
        np.testing.assert_array_equal(pixels, expected, err_msg=path.name)
    return refused


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("decoding", "read"),
    [
        ({"depth": "8-bit"}, {"grey8.tif", "colour8.tif", "large.jpg", "large.png"}),
        ({"value_range": (100, 4000), "depth": "deep"}, {"grey16.png", "int16.tif", "float32.tif"}),
        ({"value_range": (0, 65535), "depth": "mixed", "full_scale": 65535}, {"grey16.tif"}),
        ({"value_range": (0, 4000), "depth": "deep", "full_scale": 4095}, set()),
        ({"value_range": [(0, 4000), (0, 2000), (5, 900)], "depth": "deep"}, set()),
        ({"channels": "2", "depth": "8-bit"}, set()),
    ],
)
def test_the_script_reads_the_pixels_of_predict_or_refuses(decoding, read, tmp_path):
    assert not read & refusals(write_awkward_files(tmp_path), DecodeOptions(**decoding))


def test_the_script_reads_public_files_as_predict_does(shared_data):
    paths = sorted(shared_data.glob("formats/*/*.*"))
    assert len(refusals(paths, DecodeOptions(depth="8-bit"))) < len(paths) / 3


def test_export_counts_what_the_script_refuses(data, tmp_path):
    for path in data.rglob("*.png"):
        (folder := tmp_path / "stacks" / path.parent.name).mkdir(parents=True, exist_ok=True)
        pages = np.moveaxis(np.asarray(Image.open(path).convert("RGB")), 2, 0)
        tifffile.imwrite(folder / f"{path.stem}.tif", pages, photometric="minisblack")
    run = pixelproof.train(tmp_path / "stacks", tmp_path / "run", models="pixels")

    result = pixelproof.export(run, tmp_path / "out")

    count = run.record.split.test_images
    assert (result.agreeing, result.refused, result.model_agreeing) == (0, count, count)
    assert f"for 0 of {count} held-out images. It refuses {count}" in result.agreement


def test_the_check_notices_a_script_that_answers_otherwise(run, data, tmp_path):
    script = pixelproof.export(run, tmp_path / "out").folder / "predict.py"
    script.write_text(script.read_text().replace("label = max(", "label = min("))
    sources = [as_source(path.read_bytes()) for path in data.glob("left/*.png")]

    found = agreement.check_export(run, script, sources)

    assert (found.checked, found.model_agreeing, found.refused, found.agreeing) == (20, 20, 0, 0)


def test_with_a_class_to_catch_the_script_gives_the_decision_of_predict(data, tmp_path):
    run = pixelproof.train(data, tmp_path / "run", models="pixels", catch="right=0.9")
    pixelproof.export(run, tmp_path / "out")

    paths = sorted(data.rglob("*.png"))[::5]
    decisions = [row["decision"] for row in script_rows(tmp_path / "out", paths)]
    assert decisions == [each.decision for each in run.predict(paths)]
    assert set(decisions) == {"left", "right"}
    assert {row["flagged"] for row in script_rows(tmp_path / "out", paths)} == {"true", "false"}


@pytest.fixture(scope="module")
def photos(shared_data):
    return sorted(shared_data.glob("photos/food/valid/*/*.jpg"))


@pytest.fixture(scope="module")
def food_run(shared_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("food")
    return pixelproof.train(shared_data / "photos/food", folder, models="dinov2", size=154)


def test_the_script_gives_the_labels_of_predict_on_photos(food_run, photos, tmp_path):
    pixelproof.export(food_run, tmp_path / "out")
    pairs = zip(script_rows(tmp_path / "out", photos), food_run.predict(photos), strict=True)
    assert sum(row["label"] == each.label for row, each in pairs) == len(photos)


def test_precision_can_be_changed_both_ways(food_run, shared_data, tmp_path):
    small = pixelproof.train(shared_data / "photos/food", tmp_path / "run", models="mobilenet")
    for run, precision, growth in ((food_run, "fp32", (2.5, 4)), (small, "int8", (0.25, 0.45))):
        result = pixelproof.export(run, tmp_path / precision, precision=precision)

        sizes = [(each / "model.onnx").stat().st_size for each in (result.folder, run.folder)]
        assert growth[0] < sizes[0] / sizes[1] < growth[1]
        assert (result.precision, result.checked) == (precision, 67)
        assert result.agreeing >= 63


@contextmanager
def exported_page(run, browser, folder):
    require(WEB_RUNTIME.is_dir(), "run: npm install --prefix build/web onnxruntime-web")
    pixelproof.export(run, folder)
    (folder / "ort").symlink_to(WEB_RUNTIME)
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, browser.new_page() as page:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{server.server_port}/")
        page.wait_for_selector("#file:enabled", timeout=120_000)
        yield page
        server.shutdown()


def shown_answer(page, photo):
    page.set_input_files("#file", photo)
    page.wait_for_selector(f"#status:has-text('{photo.name}')")
    return page.inner_text("#answer")


def test_the_page_answers_in_the_browser_and_sends_nothing(food_run, photos, browser, tmp_path):
    requests = []
    with exported_page(food_run, browser, tmp_path / "out") as page:
        page.on("request", requests.append)
        labels = [shown_answer(page, photo) for photo in photos]
        page.click("#camera")
        page.wait_for_selector("#status:has-text('The webcam')")

    assert (
        sum(a == each.label for a, each in zip(labels, food_run.predict(photos), strict=True)) >= 64
    )
    assert not requests


def test_the_page_refuses_photos_for_a_model_of_picked_channels(data, browser, tmp_path):
    run = pixelproof.train(data, tmp_path / "run", models="pixels", channels="2")
    pixelproof.export(run, tmp_path / "out")

    with browser.new_page() as page:
        page.goto((tmp_path / "out/index.html").as_uri())
        page.wait_for_selector("#status:has-text('pixelproof predict')")
        assert page.is_disabled("#file")


SHOWN = {
    "regression": lambda each: "{} (90% interval {})".format(*each.cells().values()),
    "anomaly": lambda each: "{label} (score {score})".format(**each.cells()),
    "multilabel": lambda each: (
        ", ".join(sorted(each.labels, key=each.probabilities.get, reverse=True)) or "(none)"
    ),
}


@pytest.mark.parametrize("task", SHOWN)
def test_the_page_shows_the_answer_of_each_task(task, browser, tmp_path):
    data = WRITERS[task](tmp_path / "data", np.random.default_rng(0))
    run = pixelproof.train(data, tmp_path / "run", models="pixels")
    paths = [data / row.path for row in run.training_images[:6] + run.images[20:30:3]]

    with exported_page(run, browser, tmp_path / "out") as page:
        shown = {path: shown_answer(page, path) for path in {p.name: p for p in paths}.values()}

    for text, prediction in zip(shown.values(), run.predict(list(shown)), strict=True):
        # A browser's arithmetic may tip the last digit of a large number.
        ours, theirs = (re.split(r"(\d+\.\d+)", each) for each in (text, SHOWN[task](prediction)))
        assert ours[::2] == theirs[::2]
        assert [*map(float, ours[1::2])] == pytest.approx([*map(float, theirs[1::2])], rel=1e-4)


def test_the_page_shows_each_column_of_a_regression(browser, tmp_path):
    rng = np.random.default_rng(0)
    rows = [
        (gauge(rng, share), f"{share:.2f}", f"{90 - 80 * share:.1f}") for share in rng.random(30)
    ]
    data = write_table(tmp_path / "data", rows, ("path", "fill", "gap"))
    run = pixelproof.train(data, tmp_path / "run", models="pixels")

    with exported_page(run, browser, tmp_path / "out") as page:
        shown = shown_answer(page, data / "images/000.png")

    (expected,) = run.predict(data / "images/000.png")
    values = {name: float(value) for name, value in re.findall(r"(\w+): ([\d.]+) \(90%", shown)}
    assert values == pytest.approx(expected.value, rel=0.02)


@pytest.mark.parametrize("task", ["segmentation", "detection"])
def test_the_page_draws_masks_and_objects(task, trained, browser, tmp_path):
    data, run = trained(task)
    photo = data / run.training_images[0].path
    (expected,) = run.predict(photo)

    with exported_page(run, browser, tmp_path / "out") as page:
        shown = float(re.match(r"[\d.]+", shown_answer(page, photo))[0])

    if task == "detection":
        assert shown == expected.count > 0
    else:
        assert shown == pytest.approx(100 * (expected.mask > 0).mean(), abs=0.5)


@pytest.mark.parametrize("density", [0, 0.2, 0.45, 0.7, 1])
def test_the_script_counts_regions_as_scipy_does(density):
    script = runpy.run_path(Path(pixelproof.__file__).parent / "serving/exported/predict.py")
    inside = np.random.default_rng(0).random((40, 50)) < density

    assert script["count_regions"](inside) == ndimage.label(inside, np.ones((3, 3)))[1]
