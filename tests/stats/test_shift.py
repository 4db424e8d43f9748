import numpy as np
import pytest
from scipy.stats import fisher_exact, mannwhitneyu

from pixelproof.stats.shift import Sample, excess_test, rank_test


def alone(values):
    return Sample(values, np.arange(len(values)))


def test_without_groups_the_tests_are_scipys():
    rng = np.random.default_rng(0)
    old, new = rng.normal(0, 1, 80).round(1), rng.normal(0.7, 1, 30).round(1)  # with ties

    ranked = mannwhitneyu(new, old, alternative="greater", use_continuity=False)
    counts = [[np.sum(each > 1), np.sum(each <= 1)] for each in (new, old)]

    assert rank_test(alone(old), alone(new)) == pytest.approx(ranked.pvalue)
    expected = fisher_exact(counts, alternative="greater").pvalue
    assert excess_test(alone(old), alone(new), 1) == pytest.approx(expected)


def test_repeating_the_images_of_a_group_adds_no_evidence():
    rng = np.random.default_rng(0)
    old, new = alone(rng.normal(0, 1, 60)), alone(rng.normal(1, 1, 12))
    times = rng.integers(1, 30, 12)
    repeated = Sample(new.values.repeat(times), new.groups.repeat(times))

    assert rank_test(old, repeated) == pytest.approx(rank_test(old, new))
    assert excess_test(old, repeated, 1) == pytest.approx(excess_test(old, new, 1))


def test_a_trifling_shift_is_passed_over_however_many_images_show_it():
    rng = np.random.default_rng(0)
    old, new = rng.normal(0, 1, 20_000), rng.normal(0.1, 1, 20_000)
    assert mannwhitneyu(new, old).pvalue < 1e-9
    assert rank_test(alone(old), alone(new)) == excess_test(alone(old), alone(new), 1) == 1
