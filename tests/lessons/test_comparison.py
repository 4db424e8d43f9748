import numpy as np
import pytest
from scipy import stats

from pixelproof.lessons.comparison import error_gap


def test_with_one_seed_the_gap_is_a_paired_t_interval():
    first, second = np.random.default_rng(0).random((2, 1, 5000)) < [[[0.2]], [[0.1]]]
    low, high = stats.ttest_rel(first[0] * 1, second[0] * 1).confidence_interval()

    gap = error_gap(first, second, np.arange(5000))

    assert [gap.errors - gap.margin, gap.errors + gap.margin] == pytest.approx(
        [5000 * low, 5000 * high], rel=1e-3
    )


def test_unsteady_seeds_and_related_images_each_widen_the_gap():
    def wrong(*counts):
        return np.arange(1000) < np.array(counts)[:, np.newaxis]

    alone = np.arange(1000)
    assert error_gap(wrong(40, 40, 40), wrong(0, 0, 0), alone).is_clear
    assert not error_gap(wrong(0, 0, 120), wrong(0, 0, 0), alone).is_clear
    assert not error_gap(wrong(40, 40, 40), wrong(0, 0, 0), alone // 40).is_clear
