import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import infoflow as fl

tolerant = pytest.mark.filterwarnings("ignore::infoflow.EstimationWarning")


def gaussian(x, y, z=None, copula=True):
    return fl.mutual_information(x, y, given=z, estimator=fl.Gaussian(copula=copula))


def correlated(n_rows, rho, width=1, seed=0):
    x, noise = np.random.default_rng(seed).normal(size=(2, n_rows, width))
    return x, rho * x + np.sqrt(1 - rho**2) * noise, -width / 2 * np.log1p(-(rho**2))


def mixed_columns(seed):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(80, 7)) @ (rng.normal(size=(7, 7)) + 3 * np.eye(7))


@tolerant
@settings(max_examples=20, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 2**32))
def test_the_plug_in_is_a_sum_of_log_determinants(seed):
    x, y, z = np.split(mixed_columns(seed), [2, 5], axis=1)
    xz, yz, zz, xyz = (
        np.linalg.slogdet(np.cov(np.hstack(parts).T))[1]
        for parts in ((x, z), (y, z), (z,), (x, y, z))
    )
    found = gaussian(x, y, z, copula=False)
    assert found.alternatives["plug_in"] == pytest.approx((xz + yz - zz - xyz) / 2, abs=1e-8)


@tolerant
@pytest.mark.parametrize("copula", [True, False])
def test_obeys_the_chain_rule_and_symmetry(copula):
    x, first, second, z = np.split(mixed_columns(0), [2, 3, 5], axis=1)
    whole = gaussian(x, np.c_[first, second], z, copula).value
    parts = gaussian(first, x, z, copula).value + gaussian(x, second, np.c_[first, z], copula).value
    assert whole == pytest.approx(parts, abs=1e-9)


@tolerant
def test_is_unbiased_on_thirty_rows():
    draws = [correlated(30, 0.5, width=3, seed=seed) for seed in range(200)]
    found = [gaussian(x, y, copula=False) for x, y, _ in draws]
    truth = draws[0][2]
    assert np.mean([it.value for it in found]) == pytest.approx(truth, abs=0.03)
    assert np.mean([it.alternatives["plug_in"] for it in found]) > truth + 0.12


def test_the_copula_ignores_monotone_changes():
    x, y, truth = correlated(1000, 0.6, width=20)
    found = gaussian(np.exp(6 * x), y**3)
    assert found.value == gaussian(x, y).value
    assert found.value == pytest.approx(truth, abs=0.25)


@pytest.mark.parametrize("rho", [0, 0.6, 0.99])
def test_the_interval_covers(rho):
    covered = []
    for seed in range(60):
        x, y, truth = correlated(300, rho, seed=seed)
        low, high = gaussian(x, y).interval
        covered.append(low <= truth <= high)
    assert np.mean(covered) >= 0.9


@pytest.mark.parametrize(
    ("change", "copula", "message"),
    [
        (lambda x, noise: x**2 + noise, True, "not linear"),
        (lambda x, noise: x + noise > 0, True, "discrete"),
        (lambda x, noise: x + 1e-3 * noise, True, "ranks"),
        (lambda x, noise: np.exp(x + noise), False, "far from normal"),
    ],
)
def test_warns_where_the_model_fails(change, copula, message):
    x, noise, _ = correlated(1000, 0)
    with pytest.warns(fl.EstimationWarning, match=message):
        assert gaussian(x, change(x, noise), copula=copula).interval is None
