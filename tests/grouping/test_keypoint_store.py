import numpy as np
import pytest

from pixelproof.grouping import keypoint_store
from pixelproof.grouping.overlap import Keypoints

PICTURES = [*np.random.default_rng(0).integers(0, 256, (3, 40, 60, 3), dtype=np.uint8), None]


@pytest.mark.parametrize(("room", "expected"), [(4, [0, 1, 2, 3]), (2, [0, 1, 2, 2, 3])])
def test_each_image_is_decoded_once_while_there_is_room(room, expected, monkeypatch):
    monkeypatch.setattr(keypoint_store, "_IN_MEMORY", 1)
    monkeypatch.setattr(keypoint_store, "_MOST", room)
    decoded = []
    store = keypoint_store.KeypointStore(lambda row: decoded.append(row) or PICTURES[row])

    store.prepare([0, 1, 1])
    *_, second, gone = [store(row) for row in (2, 0, 3, 1, 2, 1, 3)]

    assert sorted(decoded) == expected
    assert gone is None
    np.testing.assert_array_equal(second.descriptors, Keypoints.of(PICTURES[1]).descriptors)
