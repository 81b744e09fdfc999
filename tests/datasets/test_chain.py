import numpy as np
import pytest

import infoflow as fl
from infoflow.datasets import gaussian_chain


def information_from_covariance(task):
    def log_det(*parts):
        return np.linalg.slogdet(np.atleast_2d(np.cov(np.hstack(parts).T)))[1]

    x, y, z = task.x, task.y, task.z
    return (log_det(x, z) + log_det(y, z) - log_det(z) - log_det(x, y, z)) / 2


@pytest.mark.parametrize(("dim", "truth"), [(1, 1.519), (3, 4.555), (5, 7.592)])
def test_has_the_values_of_the_paper(dim, truth):
    assert gaussian_chain(10, dim=dim, rng=0).truth == pytest.approx(truth, abs=6e-4)


@pytest.mark.parametrize("quantity", ["x;y|z", "x;z|y", "x;y1|z", "x;y2|y1,z"])
@pytest.mark.parametrize("rho", [0, -0.5])
def test_the_truth_is_that_of_the_rows(quantity, rho):
    task = gaussian_chain(60_000, dim=3, sigma_y=3, rho=rho, quantity=quantity, rng=1)
    assert information_from_covariance(task) == pytest.approx(task.truth, abs=0.02)


def test_only_adjacent_columns_are_correlated():
    x = gaussian_chain(60_000, dim=3, rho=0.4, rng=0).x
    expected = 100 * np.array([[1, 0.4, 0], [0.4, 1, 0.4], [0, 0.4, 1]])
    np.testing.assert_allclose(np.cov(x.T), expected, atol=2)


def test_tanh_changes_x_alone():
    plain, bent = gaussian_chain(50, rng=0), gaussian_chain(50, tanh=0.05, rng=0)
    np.testing.assert_allclose(np.arctanh(bent.x), 0.05 * plain.x)
    np.testing.assert_array_equal(bent.y, plain.y)
    assert bent.truth == plain.truth


@pytest.mark.parametrize(
    "options",
    [
        {"dim": 0},
        {"sigma_y": 0},
        {"rho": 0.6, "dim": 5},
        {"rho": float("nan")},
        {"quantity": "x;y"},
        {"split": 2, "dim": 2, "quantity": "x;y1|z"},
        {"tanh": -1},
        {"rng": -1},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises(fl.InputError, match=f"^{next(iter(options))} must"):
        gaussian_chain(10, **options)
