import itertools
import math
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import entr

import infoflow as fl

pytestmark = pytest.mark.filterwarnings("ignore::infoflow.EstimationWarning")


def by_quadrature(centres, sigma):
    t = np.arange(min(centres) - 10 * sigma, max(centres) + 10 * sigma, sigma / 10)
    density = np.exp(-np.square((t[:, None] - centres) / sigma) / 2).mean(axis=1)
    return entr(density / (sigma * math.sqrt(2 * math.pi))).sum() * sigma / 10


def noise_entropy(d, sigma):
    return d / 2 * math.log(2 * math.pi * math.e * sigma**2)


@pytest.mark.parametrize(("d", "sigma"), [(1, 0.1), (3, 0.5), (8, 1.0), (10, 0.6), (12, 3.0)])
def test_cube_corners(d, sigma):
    corners = np.array(list(itertools.product([-1.0, 1.0], repeat=d)))
    truth = d * by_quadrature([-1, 1], sigma)
    found = fl.smoothed_entropy(corners, sigma=sigma, rng=0)
    assert found.stderr < 0.01
    assert found.value == pytest.approx(truth, abs=min(0.02, 4 * found.stderr + 1e-5))
    assert found.bounds[0] <= truth <= found.bounds[1]


@settings(max_examples=20, deadline=None, derandomize=True, database=None)
@given(st.lists(st.floats(-3, 3), min_size=1, max_size=30), st.floats(0.02, 5))
def test_one_dimension_matches_quadrature(centres, sigma):
    truth = by_quadrature(centres, sigma)
    found = fl.smoothed_entropy(centres, sigma=sigma, rng=0)
    assert found.value == pytest.approx(truth, abs=4 * found.stderr + 1e-4)
    assert found.bounds[0] - 1e-9 <= truth <= found.bounds[1] + 1e-9


def test_the_standard_error_matches_the_spread_over_seeds():
    x = np.random.default_rng(0).normal(size=200)
    runs = [fl.smoothed_entropy(x, sigma=0.05, n_draws=4, rng=seed) for seed in range(100)]
    errors = np.array([(it.value - by_quadrature(x, 0.05)) / it.stderr for it in runs])
    assert 0.8 < np.sqrt(np.mean(errors**2)) < 1.2
    assert runs[0].pointwise.mean() == pytest.approx(runs[0].value)


def test_small_sigma_in_thousands_of_dimensions():
    """Pairs of rows 2 sigma apart, with the pairs far from each other and from the origin."""
    rng, sigma, d = np.random.default_rng(0), 0.005, 3000
    far = 50 + rng.normal(size=(20, d))
    step = rng.choice([-1, 1], d) * 2 * sigma / math.sqrt(d)
    truth = math.log(20) + by_quadrature([0, 2 * sigma], sigma) + noise_entropy(d - 1, sigma)
    found = fl.smoothed_entropy(np.vstack([far, far + step]), sigma=sigma, n_draws=100, rng=0)
    assert found.value == pytest.approx(truth, abs=0.03)
    assert found.bounds[0] <= truth <= found.bounds[1]


def test_scaling_adds_the_log_of_the_volume():
    x = np.random.default_rng(0).normal(size=(300, 2))
    plain = fl.smoothed_entropy(x, sigma=0.3, rng=0).value
    scaled = fl.smoothed_entropy(1e-20 * (x + 1e6), sigma=0.3e-20, rng=0).value
    assert scaled - plain == pytest.approx(2 * math.log(1e-20), abs=1e-4)


def test_rows_that_are_all_apart_warn_of_the_ceiling():
    with pytest.warns(fl.EstimationWarning, match="ceiling"):
        found = fl.smoothed_entropy(np.eye(9), sigma=0.01, rng=0)
    assert found.value == pytest.approx(noise_entropy(9, 0.01) + math.log(9), abs=1e-4)


def test_threads_and_processes_give_the_same_numbers():
    x = np.random.default_rng(0).normal(size=(2500, 3))
    before = x.copy()
    serial = fl.smoothed_entropy(x, sigma=0.2, n_draws=2, n_jobs=1)
    assert fl.smoothed_entropy(x, sigma=0.2, n_draws=2, n_jobs=3, rng=serial.seed) == serial
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert (
            fl.smoothed_entropy(x, sigma=0.2, n_draws=2, executor=pool, rng=serial.seed) == serial
        )
    assert np.array_equal(x, before)


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        ([0.0, 1.0], {"sigma": 0}, "sigma must be a positive"),
        ([0.0, 1.0], {"sigma": math.nan}, "sigma must be a positive"),
        ([0.0, 1.0], {"sigma": 1, "n_draws": 0}, "n_draws"),
        ([0.0, math.inf], {"sigma": 1}, "infinite"),
        ([0.0, 1e200], {"sigma": 1e-200}, "spreads over"),
        ([], {"sigma": 1}, "empty"),
    ],
)
def test_bad_input(x, options, message):
    with pytest.raises(fl.InputError, match=message):
        fl.smoothed_entropy(x, **options)
