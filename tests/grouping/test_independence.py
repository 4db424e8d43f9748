import numpy as np
import pytest
from scipy.stats import chi2_contingency, contingency

from pixelproof.grouping.factors import independence_p_value


@pytest.mark.parametrize(("rows", "columns"), [(2, 2), (3, 5), (7, 2), (4, 1)])
def test_the_p_value_is_scipys(rows, columns):
    rng = np.random.default_rng(0)
    values = rng.integers(rows, size=90)
    strata = 3 * np.where(rng.random(90) < 0.3, values % columns, rng.integers(columns, size=90))

    table = contingency.crosstab(values, strata).count

    expected = chi2_contingency(table, correction=False).pvalue
    assert independence_p_value(values, strata) == pytest.approx(expected)
