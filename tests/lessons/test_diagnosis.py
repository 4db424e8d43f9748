import threading
from functools import cache

import numpy as np
import pytest

from pixelproof.lessons.diagnosis import diagnose
from pixelproof.lessons.slow_training import Lesson, Snapshot, learn


@cache
def trained(network, scale, rate):
    lesson, snapshots = Lesson(network=network, input_scale=scale, rate=rate), []
    learn(lesson, snapshots.append, threading.Event())
    return lesson, snapshots


@pytest.mark.parametrize(
    ("network", "scale", "rate", "advice", "better"),
    [
        ("mlp", "-1 to 1", 0.1, "Lower the rate", ("-1 to 1", 0.03)),
        ("mlp", "-1 to 1", 0.003, "raise the rate", ("-1 to 1", 0.03)),
        ("linear", "0 to 255", 0.3, "scale them down", ("0 to 1", 0.3)),
    ],
)
def test_following_the_advice_lowers_the_loss(network, scale, rate, advice, better):
    lesson, snapshots = trained(network, scale, rate)
    assert advice in diagnose(lesson, snapshots)
    assert advice in diagnose(lesson, snapshots[:25])  # as if it were stopped half way
    assert trained(network, *better)[1][-1].loss < snapshots[-1].loss / 2


def test_a_run_that_cannot_recover_or_has_not_moved_is_told_so():
    def snapshots(losses, dead_shares, epochs):
        steps = zip(np.linspace(0, epochs, len(losses)), losses, dead_shares, strict=True)
        return [
            Snapshot(epoch=epoch, loss=loss, accuracy=0.1, dead_share=dead, weights=np.zeros(1))
            for epoch, loss, dead in steps
        ]

    dead, ailing = (snapshots([2.3, 2.4, 2.3], [0, 0.5, share], 0.3) for share in (1, 0.8))
    assert diagnose(Lesson(), dead).endswith("Lower the rate.")
    assert diagnose(Lesson(), ailing).endswith("It may yet recover.")
    assert diagnose(Lesson(), ailing, "interrupted").endswith("Lower the rate.")
    flat = snapshots(np.linspace(2.31, 2.29, 30), [0] * 30, 6)
    assert "hardly moved" in diagnose(Lesson(), flat, "finished")


def test_no_moment_of_a_run_blames_what_is_not_there():
    def everything_said(*settings):
        lesson, snapshots = trained(*settings)
        return "".join(diagnose(lesson, snapshots[: n + 1]) for n in range(len(snapshots)))

    assert "ReLU" not in everything_said("linear", "0 to 255", 0.3)
    assert "raise" not in everything_said("mlp", "-1 to 1", 0.1)
    assert everything_said("mlp", "-1 to 1", 0.03) == ""
