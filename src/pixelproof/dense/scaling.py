"""Choosing the resolution from the sizes of the annotated structures."""

import math
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from pixelproof.data.labels.shapes.annotations import IGNORE, Legend, MaskRef, Objects
from pixelproof.dense.geometry import PATCH, Scale
from pixelproof.dense.presets import Effort
from pixelproof.stats.estimates import balanced_weights
from pixelproof.workers import in_parallel

Shapes = Objects | MaskRef

# The size, once resized, of a set's small boxes, close points and thin regions, in pixels.
WANTED_SIZE = {"boxes": 26.0, "points": 20.0, "masks": 20.0}
_NEEDED = 0.7  # of that size
_LARGE_BOX = 10.0 * PATCH  # a typical box is kept below this, so that a training crop holds it
_SMALL = 0.1  # the quantile that counts as small, with every class weighted equally
_WIDEST_SPACING = 64.0  # pixels. Points that lie further apart say nothing of their objects' size
_MOST_MASKS = 48  # that are measured
_STEPS_AN_OCTAVE = 4


def choose_scale(
    annotations: Sequence[Shapes], legend: Legend, effort: Effort, side: int | None = None
) -> Scale:
    """The lowest resolution that shows the small structures. `side` fixes a typical image's."""
    sides = np.sqrt([math.prod(each.size) for each in annotations])
    typical = float(np.median(sides))
    rows, labels, sizes = _structures(annotations, legend)
    scale = Scale(factor=1.0, least_side=float(sides.min()), most_side=float(sides.max()))
    if _grows_with_image(sizes, labels, sides[rows]):
        sizes = sizes * typical / sides[rows]
        scale = replace(scale, least_side=typical, most_side=typical, is_relative=True)
    if side:
        return replace(scale, factor=side / typical)

    usual = PATCH * math.sqrt(effort.usual_patches) / typical
    factor = usual / math.sqrt(2)
    if len(sizes):
        small, middling = np.quantile(
            sizes, [_SMALL, 0.5], weights=balanced_weights(labels), method="inverted_cdf"
        )
        if legend.kind == "boxes":
            factor = np.clip(_LARGE_BOX / middling, usual / 2, factor)
        wanted = effort.detail * WANTED_SIZE[legend.kind] / small
        # Beyond the usual cost, the structures get only what they need, and are never enlarged.
        factor = max(factor, min(wanted, usual), min(_NEEDED * wanted, 1.0))
    # In steps, so that one more label seldom changes it. A slight enlargement would only blur.
    steps = round(math.log2(min(factor, effort.most_enlarged)) * _STEPS_AN_OCTAVE)
    return replace(scale, factor=1.0 if steps == 1 else 2 ** (steps / _STEPS_AN_OCTAVE))


def _structures(
    annotations: Sequence[Shapes], legend: Legend
) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.float64]]:
    """The image, the class and the size in pixels of each object, or of each class in a mask."""
    rows = range(len(annotations))
    if legend.kind == "masks":
        rows = rows[:: math.ceil(len(rows) / _MOST_MASKS)]

    def measure(row: int) -> list[tuple[int, int, float]]:
        shapes = annotations[row]
        if isinstance(shapes, MaskRef):
            found = _thicknesses(shapes.load(legend.classes))
        else:
            found = _object_sizes(shapes, legend.classes)
        return [(row, label, size) for label, size in found if size > 0]

    table = np.reshape([each for found in in_parallel(measure, rows) for each in found], (-1, 3))
    return table[:, 0].astype(np.intp), table[:, 1].astype(np.intp), table[:, 2]


def _object_sizes(objects: Objects, classes: Sequence[str]) -> list[tuple[int, float]]:
    boxes = objects.boxes
    if objects.are_points:
        spacing, _ = KDTree(boxes[:, :2]).query(boxes[:, :2], k=[2])
        sizes = np.minimum(spacing[:, 0], _WIDEST_SPACING)
    else:
        sizes = np.sqrt(np.prod(boxes[:, 2:] - boxes[:, :2], axis=1))
    rows = zip(objects.labels, sizes.tolist(), objects.ignored, strict=True)
    return [(classes.index(name), size) for name, size, is_crowd in rows if not is_crowd]


def _thicknesses(mask: NDArray[np.uint8]) -> list[tuple[int, float]]:
    """Four times a class's area over its outline: the side of a square, or twice a line's width.

    The edge of an ignored area is no outline: a brush stroke says nothing of what it lies on.
    """
    outline = np.zeros(IGNORE + 1)
    for first, second in ((mask[1:], mask[:-1]), (mask[:, 1:], mask[:, :-1])):
        differs = (first != second) & (np.maximum(first, second) != IGNORE)
        outline += np.bincount(np.r_[first[differs], second[differs]], minlength=IGNORE + 1)
    areas = cv2.calcHist([mask], [0], None, [IGNORE + 1], [0, IGNORE + 1]).ravel()
    return [(c, 4 * areas[c] / outline[c]) for c in np.flatnonzero(outline).tolist()]


def _grows_with_image(
    sizes: NDArray[np.float64], labels: NDArray[np.intp], sides: NDArray[np.float64]
) -> bool:
    """Whether larger images show things larger, as photos do, or more things, as scans do."""
    if not len(sizes) or sides.max() < 1.5 * sides.min():
        return False

    def spread(values: NDArray[np.float64]) -> float:
        means = np.bincount(labels, np.log(values))[labels] / np.bincount(labels)[labels]
        return float(np.var(np.log(values) - means))

    return spread(sizes / sides) < spread(sizes)
