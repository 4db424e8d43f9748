"""What `model.onnx` holds, and how it is used alone."""

import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from drawings import marked, write_classes
from PIL import Image

import pixelproof
from pixelproof.data import as_source


@pytest.mark.parametrize("options", [{"models": "pixels"}, {"net": "avgpool(2) flatten dense(2)"}])
def test_no_training_image_can_be_had_by_reshaping(options, tmp_path):
    data = write_classes(tmp_path / "data", {"a": 20, "b": 20})
    run = pixelproof.train(data, tmp_path / "run", **{"models": "dummy", "epochs": 2} | options)
    small = np.array([Image.open(path).reduce(2) for path in data.rglob("*.png")], dtype=float)
    # What sets each image apart from the others of its class, channels last and first.
    own = np.concatenate([part - part.mean(axis=0) for part in np.split(small, 2)])
    pictures = np.vstack([own.reshape(40, -1), own.transpose(0, 3, 1, 2).reshape(40, -1)])

    graph = onnx.load(run.folder / "model.onnx").graph
    arrays = [*map(onnx.numpy_helper.to_array, graph.initializer), run.array("features.npy")]
    for array in (each for each in arrays if each.size % 768 == 0):
        for rows in (array.reshape(-1, 768), array.reshape(768, -1).T):
            assert np.abs(np.corrcoef(rows, pictures)[: len(rows), len(rows) :]).max() < 0.5


@pytest.mark.parametrize(
    "name",
    [
        "webp/transparent.webp",
        "gif/transparent.gif",
        "icc/rgb-to-gbr-test.jpg",
        "exif-orientation/Landscape_6.jpg",
        "jpeg/pil_sample_cmyk.jpg",
    ],
)
def test_the_manuals_script_sees_the_pixels_that_predict_sees(name, run, shared_data):
    page = (Path(__file__).parents[2] / "docs/run-folder.md").read_text()
    script = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    image, names = shared_data / "formats" / name, {}

    exec(script.replace("runs/photos", str(run.folder)).replace("photo.jpg", str(image)), names)

    assert np.abs(names["pixels"].astype(int) - pixelproof.read_image(image)).max() <= 1
    expected = list(run.predict(image)[0].probabilities.values())
    np.testing.assert_allclose(names["probabilities"][0], expected, atol=0.01)


def test_an_explanation_finds_the_nearest_training_images(run):
    explanation = run.model.explain(as_source(marked(np.random.default_rng(9), 2)))
    assert [row.label for row in run.nearest(explanation.direction, 3)] == ["c"] * 3
