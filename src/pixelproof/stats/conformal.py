"""A bound that new values stay below, from held-out ones."""

import numpy as np

from pixelproof.stats.estimates import Floats
from pixelproof.stats.ids import GroupIds


def upper_bound(values: Floats, groups: GroupIds, share: float) -> float:
    """The value that `share` of new images are expected to stay below: a conformal quantile.

    Its allowance for a small sample counts groups. Where they are too few for any quantile, the
    bound lies beyond the largest value, as far as it would for normal ones.

    >>> upper_bound(np.arange(1.0, 20), np.arange(19), 0.9)
    18.0
    """
    from scipy.special import stdtrit

    values, count = values.astype(float), _independent_count(values, groups)
    if (level := share * (count + 1) / count - 1e-9) <= 1:
        return float(np.quantile(values, level, method="inverted_cdf"))
    spread = values.std(ddof=1) if len(values) > 1 else abs(values[0])
    reach = stdtrit(max(count - 1, 1), share) * np.sqrt(1 + 1 / count)
    return float(max(values.max(), values.mean() + reach * spread))


def _independent_count(values: Floats, groups: GroupIds) -> float:
    """From one for each group, if its values rank alike, up to one for each image."""
    _, numbers, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    mean_size, ranks = (sizes**2).sum() / len(values), np.sort(values).searchsorted(values)
    if len(sizes) < 2 or not (centred := ranks - ranks.mean()).any():
        return float(len(values) / mean_size)
    # The design effect. A large group hides a part of its deviation in the mean, which is put back.
    sums = np.bincount(numbers, centred) / (1 - sizes / len(values))
    return float(len(values) / np.clip(sums @ sums / (centred @ centred), 1, mean_size))
