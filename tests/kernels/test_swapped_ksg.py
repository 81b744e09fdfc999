import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from infoflow._kernels.matching import claim_neighbours
from infoflow._kernels.swapped_ksg import swapped_counts

QUICK = settings(max_examples=30, deadline=None, derandomize=True)


def slow_counts(x, y, z, k):
    def distances(*parts):
        points = np.hstack([np.zeros((len(x), 1)), *parts])
        return cdist(points, points, "chebyshev")

    radii = np.sort(distances(x, y, z), axis=1)[:, [k]]
    return [(distances(*parts) < radii).sum(axis=1) for parts in ((x, z), (y, z), (z,))]


@QUICK
@given(st.integers(0, 99), st.integers(1, 12), st.integers(1, 3), st.integers(0, 3), st.booleans())
def test_counts_match_brute_force(seed, k, x_width, z_width, tied):
    rng = np.random.default_rng(seed)
    n_rows = k + 1 + seed
    shapes = ((n_rows, x_width, 5), (n_rows, 2), (n_rows, z_width))
    versions, y, z = (rng.normal(size=shape).round(0 if tied else 15) for shape in shapes)
    found = swapped_counts(versions, y, z, np.arange(n_rows), k)
    for version in range(5):
        assert np.array_equal(found[..., version], slow_counts(versions[..., version], y, z, k))


@QUICK
@given(st.integers(0, 999), st.integers(1, 60))
def test_claims_are_a_permutation_among_neighbours(seed, n_rows):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(n_rows, 2))
    neighbours = np.ascontiguousarray(np.argsort(cdist(points, points), axis=1)[:, :5])
    donors = claim_neighbours(neighbours, rng.permutation(n_rows), rng.random(n_rows))
    assert sorted(donors) == list(range(n_rows))
    assert (neighbours == donors[:, None]).any(axis=1).all()
