import pickle
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from pixelproof.data.labels.shapes.annotations import MaskRef, Objects

PETS = Objects(
    labels=("dog", "cat", "dog"),
    boxes=[[0, 0, 4, 2], [10, 2, 20, 8], [30, 10, 40, 20]],
    ignored=[False, False, True],
    size=(40, 20),
    scores=[0.75, 0.5, 0.25],
)


def test_objects_are_equal_by_content_and_cannot_change():
    copy = pickle.loads(pickle.dumps(PETS))

    assert len({PETS, PETS.take([2, 1, 0]), copy}) == 1
    assert replace(PETS, boxes=PETS.boxes + 1) != PETS
    assert str(PETS) == "1 cat; 1 dog"
    with pytest.raises(ValueError, match="read-only"):
        copy.boxes[0] = 0


def test_objects_are_picked_and_scaled():
    cat = PETS.take(PETS.scores == 0.5).resized((20, 40))

    assert (cat.labels, cat.size) == (("cat",), (20, 40))
    assert (cat.boxes.tolist(), cat.scores.tolist()) == ([[5, 4, 10, 16]], [0.5])
    assert PETS.take([]).boxes.shape == (0, 4)


def test_a_mask_is_loaded_in_any_order_of_classes():
    mask = MaskRef.of(np.array([[0, 1, 2, 255]]), ["background", "crop", "weed"])

    assert mask.load(["weed", "background"]).tolist() == [[1, 255, 0, 255]]
    assert mask == MaskRef.of(np.array([[2, 1, 0, 255]]), ["weed", "crop", "background"])
    assert mask != MaskRef.of(np.array([[1, 0, 2, 255]]), ["background", "crop", "weed"])
    assert str(mask) == "25.0% crop; 25.0% weed"


def test_a_large_mask_is_held_packed_and_measured_in_little_memory():
    positions = np.zeros((4000, 5000), np.uint8)
    positions[100:300] = 1

    tracemalloc.start()
    mask = MaskRef.of(positions, ["background", "crop"])
    held, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert mask.areas == {"background": 19_000_000, "crop": 1_000_000}
    assert held < positions.size / 20
    assert peak < 2.2 * positions.size
