import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import chisquare

import infoflow as fl


@pytest.mark.parametrize("n_columns", [1, 4, 50])
@pytest.mark.parametrize(("k", "m"), [(1, 1), (2, 150), (7, 293)])
def test_follows_definition_1(n_columns, k, m):
    z = np.random.default_rng(0).normal(size=(300, n_columns)) * np.arange(1, n_columns + 1)
    i, j = fl.isolated_knn(z, k=k, m=m, rng=1)

    isolated = i[::k]
    assert len(set(isolated)) == m
    np.testing.assert_array_equal(i, np.repeat(isolated, k))
    rest = np.setdiff1d(np.arange(300), isolated)
    np.testing.assert_array_equal(j, rest[np.argsort(cdist(z[isolated], z[rest]))[:, :k]].ravel())


def test_every_row_is_as_likely_to_be_isolated():
    drawn = [fl.isolated_knn(np.arange(20.0), k=1, m=5, rng=seed)[0] for seed in range(200)]
    assert chisquare(np.bincount(np.concatenate(drawn))).pvalue > 0.001


def test_the_default_batch_is_as_large_as_the_data():
    assert len(fl.isolated_knn(np.arange(1000.0), k=4, rng=0)[0]) == 1000


@pytest.mark.parametrize("labels", [np.arange(3), np.array(["a", "b", "c"])])
def test_a_discrete_z_gives_draws_of_x_given_z(labels):
    states = np.repeat(np.arange(3), 2000)
    x = np.arange(6000) % 2000  # sorted within each state, which a fixed tie-break would keep
    i, j = fl.isolated_knn(labels[states], k=2, rng=0)

    np.testing.assert_array_equal(states[i], states[j])
    assert abs(np.corrcoef(x[i], x[j])[0, 1]) < 0.05
    assert len(set(j)) > 0.8 * 3000  # 1 − e⁻² of the rest are drawn, on average


def test_the_seed_alone_sets_the_result():
    z = np.random.default_rng(0).integers(9, size=(10_000, 2))
    first = fl.isolated_knn(z, k=3, rng=5, n_jobs=1)
    np.testing.assert_array_equal(first, fl.isolated_knn(z, k=3, rng=5, n_jobs=3))
    assert not np.array_equal(first, fl.isolated_knn(z, k=3, rng=6))


@pytest.mark.parametrize(
    ("z", "options", "message"),
    [
        ([1.0, 2, 3], {"k": 3}, "too few rows.*has 3"),
        ([1.0, 2, 3], {"k": 2, "m": 2}, "takes 4"),
        ([1.0, 2, 3], {"k": 0}, "k must"),
        ([1.0, 2, 3], {"k": 1, "m": 1.5}, "m must"),
        ([1.0, np.nan, 3], {"k": 1}, "NaN"),
        ([1.0, np.inf, 3], {"k": 1}, "inf"),
        ([], {"k": 1}, "empty"),
    ],
)
def test_bad_input_is_named(z, options, message):
    with pytest.raises(fl.InputError, match=message):
        fl.isolated_knn(z, **options)
