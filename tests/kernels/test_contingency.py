import numpy as np
import pytest
from scipy import stats

from infoflow._kernels.contingency import g_statistic


def reference(counts):
    return stats.chi2_contingency(counts, correction=False, lambda_="log-likelihood").statistic


def of_tables(*tables):
    """One table for each stratum."""
    cells = [np.repeat(np.argwhere(table >= 0), table.ravel(), axis=0) for table in tables]
    x, y = np.concatenate(cells).T.astype(np.int16, order="C")
    return g_statistic(x, y, *tables[0].shape, np.arange(len(x)), np.cumsum(list(map(len, cells))))


@pytest.mark.parametrize("per_cell", [1, 4, 60])
def test_the_statistic_and_its_null_mean_agree_with_random_tables(per_cell):
    rows, columns = per_cell * np.tile([5, 15], 4), per_cell * np.tile([2, 14], 5)
    tables = stats.random_table(rows, columns).rvs(400, random_state=0).astype(np.int64)
    statistic, null_mean, dof = of_tables(tables[0])
    assert (statistic, dof) == (pytest.approx(reference(tables[0])), 63)
    assert null_mean == pytest.approx(np.mean(list(map(reference, tables))), rel=0.03)


def test_strata_add_up_and_a_tiny_one_has_its_exact_mean():
    # Of the six ways to pair two and two, two are a diagonal with G = 8 ln 2, and four have G = 0.
    diagonal, lopsided = np.array([[2, 0], [0, 2]]), np.array([[3, 4], [0, 0]])
    found = of_tables(diagonal, lopsided, diagonal)
    assert found == pytest.approx((16 * np.log(2), 16 * np.log(2) / 3, 2))
