"""Masks and objects of images that are larger than any in training."""

import subprocess
import sys

import numpy as np
import pytest
from task_sets import blobs

from pixelproof.data import resize


def test_a_mosaic_is_more_of_the_scene_and_an_enlargement_is_the_same_scene(trained):
    _, run = trained("detection")
    rng = np.random.default_rng(1)
    scenes = [blobs(rng) for _ in range(9)]
    pictures = [np.asarray(pixels, np.uint8) for pixels, _ in scenes]
    mosaic = np.vstack([np.hstack(pictures[start : start + 3]) for start in (0, 3, 6)])
    enlarged = resize(pictures[0], mosaic.shape[:2])

    first, in_mosaic, in_enlarged = run.predict([pictures[0], mosaic, enlarged])
    assert in_mosaic.count == pytest.approx(sum(len(found) for _, found in scenes), rel=0.2)
    assert in_enlarged.count == first.count > 0
    boxes = (np.sort(each.annotation.boxes, axis=0) for each in (first, in_enlarged))
    np.testing.assert_allclose(3 * next(boxes), next(boxes), atol=4)


def test_predict_imports_no_torch(trained):
    data, run = trained("detection")
    code = (
        "import sys, pixelproof; (answer,) = pixelproof.load(sys.argv[1]).predict([sys.argv[2]]); "
        "sys.exit(not answer.count or 'torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, run.folder, data / "images/000.png"], check=True)
