"""Each task's page takes data in the layout that it shows to the answers that it shows."""

import csv
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
import task_sets
from drawings import marked, save, write_classes
from manual import ROOT, TASK_PAGES, blocks
from PIL import Image
from reader import Reader

import pixelproof
from pixelproof.data import read_csv
from pixelproof.tasks import TASKS

ANIMALS = {"red": "penguin", "blue": "jellyfish"}


@pytest.fixture
def page(request, tmp_path, monkeypatch, cli):
    """For the task that the test is named after."""
    monkeypatch.chdir(tmp_path)
    task = request.node.name.removeprefix("test_")
    with ExitStack() as services:
        yield Reader(ROOT / f"docs/tasks/{task}.md", cli, services)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def follow(page, new_image):
    """Train and predict as the page says. Gives the new image's row."""
    save(new_image, Path("new/001.png"))
    while page.left:
        page.step()
    (run,) = Path("runs").iterdir()
    assert pixelproof.load(run).evidence["task"] == page.page.stem
    (row,) = read_csv(Path("answers.csv"))
    return row


def shown_columns(page):
    return blocks(page.page, "csv")[-1].splitlines()[0].split(",")


def test_every_task_has_a_page_and_a_test():
    assert {each.stem for each in TASK_PAGES} == {*TASKS}
    assert {f"test_{task}" for task in TASKS} <= globals().keys()


def test_classification(page, rng):
    write_classes(Path("apples"), {"Granny-Smith": 20, "Pink-Lady": 20})

    row = follow(page, marked(rng, 1))

    assert (list(row), row["label"]) == (shown_columns(page), "Pink-Lady")
    assert Path("maps/001.png.heatmap.png").exists()


def test_multilabel(page, rng):
    marks = {"fish": "sea", "shark": "sun", "penguin": "pine tree"}
    lists = [[], ["fish"], ["shark"], ["penguin"], ["fish", "shark"]] * 8
    rows = [
        (task_sets.tagged(rng, map(marks.get, names)), ";".join(names) or "(none)")
        for names in lists
    ]
    task_sets.write_table(Path("tanks"), rows, page.shown_header())

    row = follow(page, task_sets.tagged(rng, ["sea", "sun"]))

    assert (list(row), row["labels"]) == (shown_columns(page), "fish;shark")
    assert Path("maps/001.png.shark.heatmap.png").exists()


def test_regression(page, rng):
    rows = [(task_sets.gauge(rng, count / 6), count) for count in np.arange(42) % 7]
    task_sets.write_table(Path("wells"), rows, page.shown_header())

    row = follow(page, task_sets.gauge(rng, 0.5))

    assert list(row) == shown_columns(page)
    assert float(row["value"]) == pytest.approx(3, abs=1)


def test_anomaly(page, rng):
    for number in range(64):
        kind, defect = ("good", None) if number < 60 else ("scratch", "stripes")
        save(task_sets.part(rng, defect)[0], Path(f"parts/{kind}/{number:03}.png"))

    row = follow(page, task_sets.part(rng, "stripes")[0])

    assert (list(row), row["label"]) == (shown_columns(page), "anomaly")
    assert Path("maps/001.png.heatmap.png").exists()


def test_segmentation(page, rng):
    task_sets.masks(Path("houses"), rng, count=10)
    pixels, _ = task_sets.blobs(rng)
    windows = (pixels == task_sets.COLOURS["blue"]).all(axis=-1).sum()

    row = follow(page, pixels)

    assert {"area_window", "count_window", "known"} <= row.keys()
    assert int(row["area_window"]) == pytest.approx(windows, rel=0.1)
    window = pixelproof.load("runs/houses").evidence["classes"].index("window")
    mask = np.asarray(Image.open("masks/001.png.mask.png"))
    assert (mask == window).sum() == int(row["area_window"])


def test_detection(page, rng):
    save(task_sets.part(rng)[0], Path("animals/images/empty.png"))
    rows = [page.shown_header(), ["images/empty.png", *[""] * 5]]
    for number in range(12):
        pixels, found = task_sets.blobs(rng)
        save(pixels, Path(f"animals/images/{number:03}.png"))
        rows += [[f"images/{number:03}.png", ANIMALS[name], *box] for name, *box in found]
    with Path("animals/labels.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows(rows)
    pixels, found = task_sets.blobs(rng)

    row = follow(page, pixels)

    assert list(row) == shown_columns(page)
    assert int(row["count"]) == pytest.approx(len(found), abs=1)
