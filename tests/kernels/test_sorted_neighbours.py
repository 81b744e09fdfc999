import numpy as np
import pytest

from infoflow._kernels.sorted_neighbours import planar_counts, rows_passed


@pytest.mark.parametrize("seed", range(12))
def test_counts_equal_those_of_all_distances(seed):
    rng = np.random.default_rng(seed)
    n_rows, k = rng.integers(10, 400), int(rng.integers(1, 7))
    y = np.sort(rng.standard_t(2, n_rows))
    x = rng.uniform(-3, 3) * y + rng.normal(size=n_rows) * 10.0 ** rng.integers(-3, 2)
    distances = np.abs([np.subtract.outer(x, x), np.subtract.outer(y, y)])
    radii = np.sort(distances.max(axis=0), axis=1)[:, [k]]
    found = planar_counts(np.sort(x), y, x.argsort().argsort(), k)
    np.testing.assert_array_equal(found, (distances < radii).sum(axis=2))


@pytest.mark.parametrize("seed", range(12))
def test_rows_passed_equal_a_walk_from_each_row(seed):
    rng = np.random.default_rng(seed)
    ranks, k = np.sort(rng.choice(60, rng.integers(5, 60), replace=False)), int(rng.integers(1, 5))
    expected = []
    for own in ranks:
        walk = sorted(set(range(60)) - {own}, key=lambda row, own=own: (abs(row - own), row))
        expected.append(np.flatnonzero(np.isin(walk, ranks))[k - 1] + 1)
    np.testing.assert_array_equal(rows_passed(ranks, 60, k), expected)
