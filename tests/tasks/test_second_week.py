"""`drift` and `compare --on`, for every task."""

from pathlib import Path

import numpy as np
import pytest
from task_sets import WRITERS

import pixelproof
from pixelproof.tasks import TASKS

STORED = Path(__file__).parents[1] / "stored"

pytestmark = pytest.mark.parametrize("task", TASKS)


def test_drift_tells_dimmed_images_from_unchanged_ones(task, trained, tmp_path):
    run = trained(task)[1]
    WRITERS[task](tmp_path, np.random.default_rng(1))
    pattern = "*/good/*.png" if task == "anomaly" else "*/*.png"
    files = [each for each in sorted(tmp_path.glob(pattern)) if each.parent.name != "masks"]
    images = [pixelproof.read_image(each) for each in files]

    same = pixelproof.drift(run, images)
    dark = pixelproof.drift(run, [each // 2 for each in images])

    assert (same["drifted"], "brightness" in dark["changed"]) == (False, True)
    assert "answers" in {each["aspect"] for each in same["measures"]}


def test_compare_on_new_images_gives_the_scores_of_evaluate(task, trained, tmp_path):
    run, new = trained(task)[1], WRITERS[task](tmp_path, np.random.default_rng(1))
    stored = STORED / f"format-2-{task}"
    runs = [run, stored if stored.exists() else run]

    found = pixelproof.compare(*runs, on=new)

    key = run.record.metric.key
    first, second = (pixelproof.evaluate(each, new)[key] for each in runs)
    assert [each["score"][key] for each in found["runs"]] == pytest.approx([first, second])
    assert abs(found["pairs"][0]["lead"]["difference"]) == pytest.approx(abs(first - second))
