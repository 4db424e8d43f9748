"""Simulated masks and boxes with a model's answers, in groups that err alike."""

import numpy as np

from pixelproof.data.labels.shapes.annotations import Legend, MaskRef, Objects
from pixelproof.tasks.detection.task import Detection
from pixelproof.tasks.segmentation.task import Segmentation
from pixelproof.tasks.table import ScoredTable, column

CLASSES = ("ground", "crop", "weed")
SEGMENTATION = Segmentation(Legend(kind="masks", classes=CLASSES, has_background=True), CLASSES)
DETECTION = Detection(Legend(kind="boxes", classes=CLASSES), CLASSES, thresholds=(0.4,) * 3)


def masks(rng, hardness):
    """Boxes of crop, and of weed in some images, which the answer shifts and sometimes lacks."""
    truth, answer = np.zeros((2, 48, 48), np.uint8)
    for number in [1] * rng.integers(1, 4) + [2] * rng.poisson(0.8):
        top, left, height, width = *rng.integers(6, 30, 2), *rng.integers(4, 14, 2)
        truth[top : top + height, left : left + width] = number
        down, right = (hardness * rng.normal(size=2)).round().clip(-6, 6).astype(int)
        if rng.random() > 0.05 * hardness:
            answer[top + down : top + down + height, left + right : left + right + width] = number
    return MaskRef.of(truth, CLASSES), MaskRef.of(answer, CLASSES)


def objects(rng, hardness, crowds=0.0):
    count, extra = rng.poisson(5), rng.poisson(2 * hardness)
    corners = rng.uniform(0, 200, (count + extra, 2))
    boxes = np.hstack([corners, corners + rng.uniform(15, 110, corners.shape)])
    labels = rng.choice(CLASSES, count + extra, p=(0.6, 0.3, 0.1))
    truth = Objects(
        labels=labels[:count],
        boxes=boxes[:count],
        ignored=rng.random(count) < crowds,
        size=(320, 320),
    )
    rows = np.flatnonzero(rng.random(count + extra) > 0.1).repeat(rng.integers(1, 3))
    moved = boxes[rows] + rng.uniform(-3, 3, (len(rows), 4)) * min(hardness, 2.4)
    answer = Objects(
        labels=np.where(rng.random(len(rows)) < 0.1, CLASSES[0], labels[rows]).tolist(),
        boxes=moved,
        ignored=np.zeros(len(rows), bool),
        size=truth.size,
        scores=rng.beta(np.where(rows < count, 4, 2), 1 + hardness),
    )
    return truth, answer


def simulated(rng, task, groups, **more):
    """The scored table of so many groups, of about two images each."""
    name, draw = ("mask", masks) if task.kind == "masks" else ("objects", objects)
    ids, hardness = np.arange(groups).repeat(rng.geometric(0.5, groups)), rng.gamma(4, 0.3, groups)
    truth, answers = zip(*(draw(rng, hardness[group], **more) for group in ids), strict=True)
    table = ScoredTable(truth=column(truth), answers={name: column(answers)}, groups=ids)
    return task.measured(table)
