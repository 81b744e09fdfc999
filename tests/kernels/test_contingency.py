import numpy as np
import pytest
from scipy import stats

from infoflow._kernels.contingency import cross_tabulate, table_moments


def g_statistic(counts):
    return stats.chi2_contingency(counts, correction=False, lambda_="log-likelihood").statistic


def test_levels_are_counted_in_their_bins():
    x, y = np.random.default_rng(0).integers(6, size=(2, 300))
    x_bins, y_bins = np.array([[0, 0, 1, 1, 2, 2], [0, 1, 1, 1, 1, 1]], dtype=np.int32)
    expected = stats.contingency.crosstab(x_bins[x], y_bins[y]).count
    np.testing.assert_array_equal(cross_tabulate(x, x_bins, y, y_bins), expected)


@pytest.mark.parametrize("per_cell", [1, 4, 60])
def test_the_statistic_and_its_null_mean_agree_with_random_tables(per_cell):
    rows, columns = per_cell * np.tile([5, 15], 4), per_cell * np.tile([2, 14], 5)
    tables = stats.random_table(rows, columns).rvs(400, random_state=0).astype(np.int64)
    statistic, null_mean, *_ = table_moments(tables[0])
    assert statistic == pytest.approx(g_statistic(tables[0]))
    assert null_mean == pytest.approx(np.mean(list(map(g_statistic, tables))), rel=0.04)


def test_a_table_that_is_a_function_has_almost_no_bias():
    _, null_mean, bias, mean_square = table_moments(50 * np.eye(10, dtype=np.int64))
    assert abs(bias) < null_mean / 8
    assert mean_square == pytest.approx(np.log(10) ** 2)
