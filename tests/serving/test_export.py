import csv
import io
import subprocess
import sys
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import onnx
import pytest
from needs import require
from task_sets import WRITERS

import pixelproof

WEB_RUNTIME = Path(__file__).parents[2] / "build/web/node_modules/onnxruntime-web/dist"


def script_rows(folder, paths):
    """With every package out of reach that the script does not name."""
    blocked = ["pixelproof", "torch", "scipy", "onnx", "cv2"]
    start = f"import runpy, sys; sys.modules.update(dict.fromkeys({blocked})); sys.argv[0:1] = []; "
    start += "runpy.run_path(sys.argv[0], run_name='__main__')"
    command = [sys.executable, "-c", start, folder / "predict.py", *paths]
    return list(csv.DictReader(io.StringIO(subprocess.check_output(command, text=True))))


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
    assert any_run.findings[0].statement in (tmp_path / "out/README.md").read_text()
    assert "--to" in cli("export", any_run.folder, "--to", tmp_path / "out").stderr


def test_with_a_class_to_catch_the_script_gives_the_decision_of_predict(data, tmp_path):
    run = pixelproof.train(data, tmp_path / "run", models="pixels", catch="right=0.9")
    pixelproof.export(run, tmp_path / "out")

    paths = sorted(data.rglob("*.png"))[::5]
    decisions = [row["decision"] for row in script_rows(tmp_path / "out", paths)]
    assert decisions == [each.decision for each in run.predict(paths)]
    assert set(decisions) == {"left", "right"}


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
    assert sum(row["label"] == each.label for row, each in pairs) >= 66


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

    assert list(shown.values()) == [*map(SHOWN[task], run.predict(list(shown)))]
