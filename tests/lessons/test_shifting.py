import numpy as np

from pixelproof.lessons.shifting import shift_response
from pixelproof.nets.build import Network


def test_a_shift_changes_no_answer_until_something_downsamples():
    images = np.zeros((200, 1, 28, 28), dtype=np.uint8)
    images[..., 8:20, 8:20] = np.random.default_rng(0).integers(0, 256, (200, 1, 12, 12))

    def response(spec):
        return shift_response(Network(spec, (1, 28, 28), seed=1), images)

    assert response("conv(8,3) relu globalavg").changed_answers == 0
    strided, blurred = (response(f"conv(8,{x}) globalavg") for x in ("3,stride=2", "3) blurpool(2"))
    assert blurred.map_change < strided.map_change
