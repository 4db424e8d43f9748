import numpy as np
import pytest

from pixelproof.stats.conformal import upper_bound


@pytest.mark.parametrize(("groups", "size"), [(6, 1), (40, 1), (12, 8), (200, 3)])
def test_new_values_stay_below_the_bound_as_often_as_promised(groups, size):
    from scipy.stats import norm

    rng, ids = np.random.default_rng(0), np.arange(groups).repeat(size)
    samples = 0.95 * rng.normal(size=(500, groups))[:, ids] + 0.31 * rng.normal(
        size=(500, len(ids))
    )

    covered = norm.cdf([upper_bound(values, ids, 0.9) for values in samples]).mean()

    assert 0.89 <= covered <= 0.95
