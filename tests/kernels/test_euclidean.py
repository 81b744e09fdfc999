import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.stats import chisquare

from infoflow._kernels.euclidean import nearest_rows
from infoflow._runtime import Run


def assert_nearest(points, queries, found):
    distances = cdist(queries, points, "sqeuclidean")
    expected = np.sort(distances)[:, : found.shape[1]]
    np.testing.assert_allclose(np.take_along_axis(distances, found, 1), expected, rtol=1e-12)
    assert all(len(set(rows)) == len(rows) for rows in found)


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    seed=st.integers(0, 2**32),
    n_rows=st.sampled_from([9, 64, 65, 500, 2100]),
    n_columns=st.sampled_from([1, 2, 5, 12, 13, 50]),
    k=st.integers(1, 9),
    decimals=st.sampled_from([-2, 0, 15]),
)
def test_equals_brute_force(seed, n_rows, n_columns, k, decimals):
    cloud = np.random.default_rng(seed).normal(size=(n_rows + 40, n_columns)).round(decimals)
    points, queries = cloud[40:], cloud[:40]
    assert_nearest(points, queries, nearest_rows(points, queries, k, Run(seed)))


@pytest.mark.parametrize("n_columns", [3, 30])
def test_is_exact_in_tight_clusters_far_apart(n_columns):
    rng = np.random.default_rng(0)
    cloud = 1e6 * rng.integers(2, size=(600, 1)) + 1e-3 * rng.normal(size=(600, n_columns))
    assert_nearest(cloud[100:], cloud[:100], nearest_rows(cloud[100:], cloud[:100], 4, Run(0)))


@pytest.mark.parametrize("unit", [1e-200, 1e200])
@pytest.mark.parametrize("n_columns", [2, 20])
def test_the_unit_does_not_matter(unit, n_columns):
    points, queries = np.random.default_rng(0).normal(size=(2, 200, n_columns))
    assert_nearest(points, queries, nearest_rows(unit * points, unit * queries, 3, Run(0)))


@pytest.mark.parametrize("n_columns", [1, 20])
def test_rows_at_one_distance_are_equally_likely(n_columns):
    """Two rows lie on one side of the query and seven on the other."""
    points = np.repeat([[-1.0], [1.0], [3.0]], [2, 7, 5], axis=0) * np.ones(n_columns)
    found = nearest_rows(points, np.zeros((6000, n_columns)), 3, Run(0))
    counts = np.bincount(found.ravel())
    assert len(counts) == 9
    assert chisquare(counts).pvalue > 0.001
