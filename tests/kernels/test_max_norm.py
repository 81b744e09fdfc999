import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from infoflow._kernels.kdtree import LEAF, build_tree
from infoflow._kernels.max_norm import count_within, kth_distances, neighbour_counts
from infoflow._runtime import Run

quick = settings(max_examples=40, deadline=None, derandomize=True, database=None)


@st.composite
def clouds(draw):
    """Sizes on both sides of a leaf's, and values that may repeat."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n_rows = draw(st.sampled_from([6, LEAF - 1, LEAF, LEAF + 1, 3 * LEAF, 700]))
    points = rng.standard_t(2, size=(n_rows, draw(st.integers(1, 6))))
    return points.round(draw(st.sampled_from([-2, 0, 1, 15])))


@quick
@given(clouds())
def test_tree_stores_every_row_once_inside_its_boxes(points):
    tree = build_tree(points)
    stored = tree.leaves.transpose(0, 2, 1).reshape(-1, points.shape[1])[: len(points)]
    assert sorted(tree.order) == list(range(len(points)))
    np.testing.assert_array_equal(stored, points[tree.order])
    for node in np.flatnonzero(tree.last > tree.first):
        inside = stored[tree.first[node] * LEAF : tree.last[node] * LEAF]
        np.testing.assert_array_equal(tree.low[node], inside.min(axis=0))
        np.testing.assert_array_equal(tree.high[node], inside.max(axis=0))


@quick
@given(clouds(), st.integers(1, 5))
def test_searches_equal_brute_force(points, k):
    distances = cdist(points, points, "chebyshev")
    radii = kth_distances(points, k, Run(0))
    np.testing.assert_array_equal(radii, np.sort(distances)[:, k])
    for scale in (1, 5):
        expected = (distances < scale * radii[:, None]).sum(axis=1)
        np.testing.assert_array_equal(count_within(points, scale * radii, Run(0)), expected)


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_counts_in_subspaces_equal_brute_force(n_jobs):
    points = np.random.default_rng(0).normal(size=(1200, 4))
    subspaces = [np.array([0, 3]), np.array([], dtype=int), np.array([2])]
    radii, counts = neighbour_counts(points, subspaces, 3, Run(0, n_jobs))

    np.testing.assert_array_equal(radii, np.sort(cdist(points, points, "chebyshev"))[:, 3])
    for columns, found in zip(subspaces, counts, strict=True):
        part = points[:, columns]
        distances = np.abs(part[:, None] - part).max(axis=2, initial=0)
        np.testing.assert_array_equal(found, (distances < radii[:, None]).sum(axis=1))
