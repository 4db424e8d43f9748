import json
from dataclasses import replace

import numpy as np
import pytest
from dense_answers import CLASSES, DETECTION, simulated
from drawings import save
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from task_sets import blobs

import pixelproof
from pixelproof.data import Notation
from pixelproof.data.labels.shapes.annotations import Legend, Objects
from pixelproof.options import Options
from pixelproof.tasks import learning_for
from pixelproof.tasks.detection.task import Detection
from pixelproof.tasks.table import ScoredTable, column


def as_coco(images):
    notes = [
        {
            "image_id": image,
            "category_id": CLASSES.index(label),
            "bbox": [left, top, right - left, bottom - top],
            "area": (right - left) * (bottom - top),
            "iscrowd": int(each.ignored[at]),
            "score": 1 if each.scores is None else float(each.scores[at]),
        }
        for image, each in enumerate(images)
        for at, (label, (left, top, right, bottom)) in enumerate(
            zip(each.labels, each.boxes.tolist(), strict=True)
        )
    ]
    coco = COCO()
    coco.dataset = {
        "images": [{"id": number} for number in range(len(images))],
        "categories": [{"id": number} for number in range(len(CLASSES))],
        "annotations": [each | {"id": number} for number, each in enumerate(notes, start=1)],
    }
    coco.createIndex()
    return coco


@pytest.mark.parametrize("seed", range(3))
def test_the_metrics_are_those_of_pycocotools(seed):
    table = simulated(np.random.default_rng(seed), DETECTION, 15, crowds=0.1 * seed)
    oracle = COCOeval(as_coco(table.truth), as_coco(table.answers["objects"]), "bbox")
    oracle.evaluate()
    oracle.accumulate()
    oracle.summarize()

    metrics = DETECTION.score(table).metrics

    assert metrics["map50_95"].value == pytest.approx(oracle.stats[0])
    assert metrics["map50"].value == pytest.approx(oracle.stats[1])


def marked(*rows, scores=None, are_points=False):
    labels, boxes = [row[0] for row in rows], [row[1:] for row in rows]
    ignored = np.zeros(len(rows), bool)
    return Objects(
        labels=labels,
        boxes=boxes,
        ignored=ignored,
        size=(900, 900),
        scores=scores,
        are_points=are_points,
    )


def table_of(task, truth, answer):
    answers = {"objects": column([answer])}
    return task.measured(
        ScoredTable(truth=column([truth]), answers=answers, groups=np.zeros(1, int))
    )


def test_each_error_is_of_one_kind_and_an_unlabelled_object_is_suspect():
    squares = [("crop", x, 0, x + 40, 40) for x in range(0, 400, 100)]
    answers = [
        squares[0],
        ("weed", *squares[1][1:]),
        ("crop", 220, 0, 260, 40),
        ("crop", 0, 500, 20, 520),
    ]
    table = table_of(DETECTION, marked(*squares), marked(*answers, scores=[0.7, 0.6, 0.5, 0.9]))

    sizes = DETECTION.breakdown(table).errors_by_size

    assert sizes["medium"] == {
        "right": 1,
        "missed": 1,
        "false": 0,
        "wrong class": 1,
        "poorly placed": 1,
    }
    assert sizes["small"]["false"] == 1
    assert [each.is_suspect for each in DETECTION.disagreements(table)] == [True]


def test_a_thousand_points_are_all_counted_and_matched_within_half_their_spacing():
    grid = [("cell", x, y, x, y) for x in range(10, 810, 20) for y in range(10, 510, 20)]
    truth, notation = (
        marked(*grid, are_points=True),
        Notation("objects", legend=Legend(kind="points", classes=("cell",))),
    )
    task = Detection.from_labels([truth], Options(), notation)

    def f1(shift):
        answer = replace(truth, boxes=truth.boxes + shift)
        return task.metric.of(task.score(table_of(task, truth, answer))).value

    assert (task.metric.key, task.radius) == ("f1", 10)
    assert (f1(7), f1(10)) == (1, 0)


def test_thresholds_make_the_counts_unbiased():
    rng = np.random.default_rng(0)
    held, new = (simulated(rng, DETECTION, 200) for _ in range(2))
    decoder = learning_for(DETECTION).calibrate(
        held.answers["objects"], held.truth, held.groups, Options()
    )

    answers = decoder.task.measured(new).answers

    np.testing.assert_allclose(answers["given"].sum(axis=0), answers["true"].sum(axis=0), rtol=0.15)


def test_predict_gives_boxes_that_the_readers_take_back(trained, cli, tmp_path):
    run, rng = trained("detection")[1], np.random.default_rng(5)
    truth = {}
    for number in range(4):
        pixels, truth[number] = blobs(rng)
        save(pixels, tmp_path / f"images/{number}.png")
    command = "predict", run.folder, tmp_path / "images"

    printed = json.loads(cli(*command, "--format", "json", "--yolo", tmp_path / "labels").stdout)
    coco = json.loads(cli(*command, "--format", "coco").stdout)
    strict = json.loads(cli(*command, "--format", "json", "--threshold", "1").stdout)

    for row, true in zip(printed, truth.values(), strict=True):
        assert row["count"] == len(row["objects"]) == row["count_red"] + row["count_blue"] > 0
        best = row["objects"][0]
        assert min(np.abs(np.subtract(best["box"], box)).max() for _, *box in true) < 8
    assert len(coco["annotations"]) == sum(row["count"] for row in printed)
    assert [row["count"] for row in strict] == [0] * 4
    assert pixelproof.evaluate(run, tmp_path)["recall"] == 1
