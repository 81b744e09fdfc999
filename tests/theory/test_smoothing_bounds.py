"""The bounds on smoothed entropy against check values, quadrature and simulation."""

import math

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import entr, logsumexp
from scipy.stats import norm

import infoflow as fl
from infoflow import theory

BOUNDS = [
    theory.entropy_risk,
    theory.information_risk,
    theory.monte_carlo_mse,
    theory.worst_case_bias,
]
quick = settings(max_examples=40, deadline=None, derandomize=True, database=None)


def mixture_entropy(centres, sigma, weights=None):
    grid, step = np.linspace(-1 - 9 * sigma, 1 + 9 * sigma, 2001, retstep=True)
    density = np.average(norm.pdf(grid[:, None], centres, sigma), axis=1, weights=weights)
    return entr(density).sum() * step


@pytest.mark.parametrize(("dim", "risk"), [(1, 7.41e-4), (3, 0.00369), (5, 0.0179), (10, 0.869)])
def test_entropy_risk_check_values(dim, risk):
    found = theory.entropy_risk(1e9, dim=dim, sigma=1)
    assert float(found) == pytest.approx(risk, rel=0.01)
    assert not found.vacuous


def test_the_risk_is_vacuous_on_the_twelve_bit_network():
    found = theory.entropy_risk(4096, dim=3, sigma=0.005)
    assert found.value == pytest.approx(7.7e7, rel=0.01)
    assert found.vacuous and theory.information_risk(4096, dim=3, sigma=0.005).vacuous


@quick
@given(st.integers(1, 60), st.integers(1, 2000), st.floats(1e-3, 30))
def test_both_risks_as_printed(digits, d, sigma):
    with mp.workdps(50):
        n, s = mp.mpf(10**digits), mp.mpf(sigma)
        r, c = 2 + 2 * s * mp.sqrt(2 * mp.log(n)), d * mp.log(2 * mp.pi * s**2) / 2 + d / s**2
        near = mp.log(n * r**d / (mp.pi * s**2) ** (d / 2)) * r ** (d / 2)
        near /= 2 * (4 * mp.pi * s**2) ** (d / 4) * mp.sqrt(n)
        tails = c**2 + 2 * c * d * (1 + s**2) / s**2 + 8 * d * (d + 2 * s**4 + d * s**4) / s**4
        entropy = near + 2 * tails / n
        information = 2 * entropy + d * mp.log(1 + 1 / s**2) / (4 * mp.sqrt(n))
        for bound, printed in zip(BOUNDS, (entropy, information), strict=False):
            found = bound(10**digits, dim=d, sigma=sigma)
            assert found.log_value == pytest.approx(float(mp.log(printed)), abs=1e-9)
            assert found.vacuous == (printed >= d * mp.log(1 + 1 / s**2) / 2)


def test_the_risk_covers_the_simulated_error():
    n, atoms, chances = 10_000, [-1, 0.2, 1], [0.1, 0.2, 0.7]
    counts = np.random.default_rng(0).multinomial(n, chances, size=50)
    errors = [mixture_entropy(atoms, 1, it) - mixture_entropy(atoms, 1, chances) for it in counts]
    bound = theory.entropy_risk(n, dim=1, sigma=1)
    assert not bound.vacuous
    assert bound.value / 100 < np.abs(errors).mean() < bound.value


def test_the_monte_carlo_bound_covers_the_simulated_error():
    centres, sigma = np.linspace(-1, 1, 20), 1.0
    noise = sigma * np.random.default_rng(0).normal(size=(400, 5, 20))
    densities = logsumexp(norm.logpdf((centres + noise)[..., None], centres, sigma), -1, b=1 / 20)
    error = np.mean((-densities.mean(axis=(1, 2)) - mixture_entropy(centres, sigma)) ** 2)
    bound = theory.monte_carlo_mse(20, dim=1, sigma=sigma, n_draws=5)
    assert bound.value == pytest.approx(0.1) and not bound.vacuous
    assert bound.value / 30 < error < bound.value
    assert theory.monte_carlo_mse(100, dim=3, sigma=0.5).value == pytest.approx(1.02)
    assert theory.monte_carlo_mse(20, dim=1, sigma=1).vacuous


@pytest.mark.parametrize(("dim", "side"), [(2, 3), (11, 3), (12, 2), (500, 2)])
def test_the_bias_check_values_and_the_grid_that_attains_it(dim, side):
    found = theory.worst_case_bias(4, dim=dim, sigma=0.1).value
    assert found == pytest.approx(math.log(side ** (0.99 * dim) / 4) - 0.0560015, abs=1e-6)
    grid = np.linspace(-1, 1, 2 * side + 1)[1::2]
    information = dim * (mixture_entropy(grid, 0.1) - norm.entropy(scale=0.1))
    certain_bias = information - math.log(4)  # a plug-in from n rows never reads above ln n
    assert 0.85 * certain_bias < found < certain_bias


@pytest.mark.parametrize(("n", "sigma"), [(1e6, 0.1), (2, 5.0)])
def test_a_bias_that_is_not_positive_is_zero_and_vacuous(n, sigma):
    assert repr(theory.worst_case_bias(n, dim=3, sigma=sigma)) == "Bound(0, vacuous)"


@pytest.mark.parametrize("bound", BOUNDS)
@quick
@given(st.integers(1, 40), st.floats(0.005, 3), st.floats(1e-3, 1))
def test_samples_needed_is_where_the_bound_crosses(bound, dim, sigma, wanted):
    def at(n):
        return bound(n, dim=dim, sigma=sigma)

    size = theory.samples_needed(at, at_most=wanted)
    assert max(at(size * more).log_value for more in (1, 2, 1000)) <= math.log(wanted)
    assert size == 2 or at(size - max(1, size // 10**11)).log_value > math.log(wanted)


@pytest.mark.parametrize("bound", BOUNDS)
@pytest.mark.parametrize("sigma", [1e-50, 1e50])
def test_extremes_neither_overflow_nor_give_nan(bound, sigma):
    for n in (2, 10**1000):
        assert bound(n, dim=10**6, sigma=sigma).log_value < math.inf


@pytest.mark.parametrize("bound", BOUNDS)
@pytest.mark.parametrize(
    "wrong", [{"n": 0}, {"n": math.inf}, {"n": "9"}, {"dim": 1.5}, {"sigma": 0}, {"sigma": 1e-200}]
)
def test_bad_arguments_are_named(bound, wrong):
    with pytest.raises(fl.InputError, match=f"^{next(iter(wrong))} must"):
        bound(**{"n": 100, "dim": 2, "sigma": 0.1} | wrong)


@pytest.mark.parametrize(
    ("bound", "at_most", "cause"),
    [
        (lambda n: theory.entropy_risk(n, dim=1, sigma=1), -3, "at_most"),
        (lambda n: theory.entropy_risk(100, dim=1, sigma=1), 1e-3, "still above 0.001"),
        (lambda n: 1 / n, 0.1, "returns a Bound"),
        (theory.entropy_risk(100, dim=1, sigma=1), 0.1, "must be a function"),
    ],
)
def test_samples_needed_says_why_it_cannot_answer(bound, at_most, cause):
    with pytest.raises(fl.InputError, match=cause):
        theory.samples_needed(bound, at_most=at_most)
