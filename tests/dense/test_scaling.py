import numpy as np
import pytest

from pixelproof.data.labels.shapes.annotations import IGNORE, Legend, MaskRef, Objects
from pixelproof.dense.presets import EFFORTS
from pixelproof.dense.scaling import choose_scale

BOXES, MASKS = Legend(kind="boxes", classes=("a", "b")), Legend(kind="masks", classes=("a", "b"))


def squares(image_side, **sides):
    labels = [name for name, each in sides.items() for _ in each]
    boxes = [[0, 0, side, side] for each in sides.values() for side in each]
    size = image_side, image_side
    return Objects(labels=labels, boxes=boxes, ignored=np.zeros(len(labels)), size=size)


def scale_of(annotations, legend=BOXES, side=None):
    return choose_scale(annotations, legend, EFFORTS["balanced"], side)


def test_tiny_objects_keep_their_pixels_and_large_ones_shrink():
    assert scale_of([squares(4000, a=[12] * 5)]).factor == 1
    assert 250 < 4000 * scale_of([squares(4000, a=[2500])]).factor < 320


def test_a_rare_small_class_sets_the_resolution():
    assert scale_of([squares(4000, a=[400] * 100, b=[16])]).factor == 1


def test_size_fixes_the_typical_side():
    assert scale_of([squares(4000, a=[12])], side=500).factor == 500 / 4000


def test_photos_are_brought_to_one_size_and_scans_keep_one_magnification():
    sides = [500, 1000, 4000]
    photos = scale_of([squares(side, a=[side / 20]) for side in sides])
    scans = scale_of([squares(side, a=[50]) for side in sides])
    assert np.ptp([side * photos.factor_for((side, side)) for side in sides]) < 1e-6
    assert np.ptp([scans.factor_for((side, side)) for side in sides]) < 1e-6


@pytest.mark.parametrize(("around", "is_kept"), [(0, True), (IGNORE, False)])
def test_a_thin_line_needs_pixels_but_a_brush_stroke_does_not(around, is_kept):
    mask = np.full((2000, 2000), around, np.uint8)
    mask[100:104], mask[900:904] = 0, 1
    assert (scale_of([MaskRef.of(mask, MASKS.classes)], MASKS).factor == 1) == is_kept
