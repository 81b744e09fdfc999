"""Table I against a literal transcription in 60-digit arithmetic."""

import math
from dataclasses import replace

import mpmath as mp
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import infoflow as fl
from infoflow import theory

EXAMPLE = theory.ClassifierBounds(
    dim=3,
    tau=1e-3,
    n_parameters=4865,
    parameter_norm=10,
    lipschitz=1,
    density_range=(0.5, 2),
    volume=1,
)
SETUPS = st.builds(
    theory.ClassifierBounds,
    dim=st.integers(1, 12),
    tau=st.floats(1e-6, 0.19),
    p1=st.floats(0.2, 0.9),
    epsilon0=st.floats(0.05, 0.45),
    n_parameters=st.integers(1, 100_000),
    parameter_norm=st.floats(1, 100),
    lipschitz=st.floats(1, 100),
    density_range=st.tuples(st.floats(1e-6, 0.9), st.floats(1, 50)),
    volume=st.floats(1, 1e4),
)
quick = settings(max_examples=40, deadline=None, derandomize=True, database=None)


@pytest.fixture(autouse=True)
def sixty_digits():
    with mp.workdps(60):
        yield


def printed_delta1(n, k, m, dim, e, c, big):
    r = mp.sin(mp.pi / 12)
    cones = {1: 2, 2: 6}.get(dim, ((1 + r) ** dim - (1 - r) ** dim) / r**dim)
    return (
        2 * mp.exp(-2 * e**2 * k**2 / (n * c**2))
        + 2 * mp.exp(-2 * e**2 * k**2 / ((n - m) * c**2))
        + mp.exp(-(n - m) * e**2 / (8 * big**2 * cones**2))
    )


def printed_delta(index, setup, n, e):
    k, m = theory.neighbour_schedule(n, epsilon0=setup.epsilon0)
    t, p, h, b, e = mp.mpf(setup.tau), mp.mpf(setup.p1), setup.n_parameters, n, mp.mpf(e)
    logit, spread = mp.log((1 - t) / t), 2 * t + 6 * p - 8 * p * t
    ratios = (1 - p) / p * (1 - 2 * t) / (t * (1 - t)), (1 - p) / p * (1 - t) / t
    if index == 2:
        return printed_delta1(n, k, m, setup.dim, e, logit, -mp.log(t))
    if index == 3:
        joint = 2 * mp.exp(-2 * b * e**2 / ((3 - 2 * p) * logit) ** 2)
        return printed_delta(2, setup, n, e / (3 - 2 * p)) + joint
    if index == 4:
        balls = (4 * mp.sqrt(h) * setup.lipschitz * setup.parameter_norm / (t * e)) ** h
        return balls * printed_delta(3, setup, n, e)
    if index == 5:
        joint = 2 * mp.exp(-b * (1 - p) ** 2 * e**2 * t**2 / (2 * (spread * logit) ** 2))
        return printed_delta1(n, k, m, setup.dim, (1 - p) * e * t / spread, *ratios) + joint
    if index == 6:
        joint = 2 * mp.exp(-b * e**2 / (128 * logit**2))
        return printed_delta1(n, k, m, setup.dim, e / 8, *ratios) + joint
    return 2 * mp.exp(-b * e**2 / (8 * logit**2))


def printed_eta_and_epsilon(setup, error):
    t, (alpha, beta) = mp.mpf(setup.tau), setup.density_range
    eta = t**3 * (1 - t) * error / (2 * (2 * t**2 - 2 * t + 1) * beta)
    return eta, (eta / (1 - t)) ** 2 * alpha / (2 * setup.volume)


def same_logarithm(bound, reference):
    return bound.log_value == pytest.approx(float(mp.log(reference)), rel=1e-9, abs=1e-9)


@pytest.mark.parametrize("dim", [1, 2, 5])
@pytest.mark.parametrize("k", [2, 3 * 10**6, 10**9])
def test_delta1_as_printed(dim, k):
    n, m = 10**10, 2 * 10**9
    found = theory.resampling_failure(n, error=0.3, g_range=(-3, 1), dim=dim, k=k, m=m)
    assert same_logarithm(found, printed_delta1(n, k, m, dim, mp.mpf("0.1"), 4, 3))


@pytest.mark.parametrize("index", range(2, 8))
@quick
@given(SETUPS, st.integers(1, 40), st.floats(1e-3, 1))
def test_the_other_deltas_as_printed(index, setup, digits, epsilon):
    found = setup.delta(index, 10**digits, epsilon=epsilon)
    assert same_logarithm(found, printed_delta(index, setup, 10**digits, epsilon))
    assert found.vacuous == (found.value >= 1)


@pytest.mark.parametrize("index", [3, 5, 6])
def test_the_joint_batch_terms_as_printed(index):
    """With k = n / 2 and outputs held near a half, these terms are not swamped by δ₁."""
    setup = replace(EXAMPLE, dim=1, tau=0.45, p1=0.9, epsilon0=0.49)
    for n in (10**2, 10**4, 10**6):
        found = setup.delta(index, n, epsilon=0.05)
        assert same_logarithm(found, printed_delta(index, setup, n, 0.05))


@quick
@given(SETUPS, st.floats(1e-3, 1))
def test_eta_and_epsilon_as_printed(setup, error):
    eta, epsilon = printed_eta_and_epsilon(setup, error)
    assert setup.eta(error) == pytest.approx(float(eta), rel=1e-11, abs=0)
    assert setup.epsilon(error) == pytest.approx(float(epsilon), rel=1e-11, abs=0)


@pytest.mark.parametrize(("estimate", "index"), [("dv", 5), ("nwj", 6), ("ldr", 7)])
@pytest.mark.parametrize("setup", [EXAMPLE, replace(EXAMPLE, tau=0.3, n_parameters=1, volume=1e-9)])
def test_theorem_2_adds_training_and_evaluation(setup, estimate, index):
    _, epsilon = printed_eta_and_epsilon(setup, 0.1)
    for n in (80_000, 10**12, 10**120):
        printed = printed_delta(4, setup, n, epsilon / 8) + printed_delta(index, setup, n, 0.1)
        assert same_logarithm(setup.failure(n, error=0.1, estimate=estimate), printed)


def test_theorem_2_is_vacuous_at_the_papers_size_and_says_so():
    found = EXAMPLE.failure(80_000, error=0.1)
    assert found.vacuous and math.isfinite(found.log_value) and float(found) == math.inf
    assert repr(found) == f"Bound(exp({found.log_value:.4g}), vacuous)"


@quick
@given(SETUPS, st.floats(1e-6, 0.5))
def test_theorem_2_inverts_beyond_the_range_of_floats(setup, chance):
    size = theory.samples_needed(lambda n: setup.failure(n, error=0.1), at_most=chance)
    assert setup.failure(size, error=0.1).value <= chance
    assert setup.failure(size - size // 10**8, error=0.1).value > chance


@quick
@given(st.floats(1e-4, 0.4), st.floats(0.01, 1), st.floats(1e-9, 0.5))
def test_delta7_inverts_to_its_closed_form(tau, epsilon, chance):
    setup = theory.ClassifierBounds(dim=1, tau=tau)
    exact = 8 * (mp.log((1 - mp.mpf(tau)) / tau) / epsilon) ** 2 * mp.log(2 / mp.mpf(chance))
    size = theory.samples_needed(lambda n: setup.delta(7, n, epsilon=epsilon), at_most=chance)
    assert size == max(2, mp.ceil(exact))


@quick
@given(st.integers(2, 10**6) | st.integers(10**300, 10**400), st.floats(0.01, 0.49))
def test_the_schedule_meets_assumption_1(n, epsilon0):
    k, m = theory.neighbour_schedule(n, epsilon0=epsilon0)
    assert 1 <= k == m <= n - k
    wanted = min(mp.mpf(n) ** (0.5 + epsilon0), n // 2)
    assert abs(k - wanted) <= 0.5 + 1e-12 * wanted


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: replace(EXAMPLE, tau=0.3, p1=0.25), "tau .* below 0.25"),
        (lambda: replace(EXAMPLE, density_range=(0, 1)), "lower end of density_range"),
        (lambda: replace(EXAMPLE, density_range=(2, 1)), "density_range"),
        (lambda: replace(EXAMPLE, density_range="12"), "density_range"),
        (lambda: replace(EXAMPLE, lipschitz=None).delta(4, 100, epsilon=1), "with lipschitz"),
        (lambda: replace(EXAMPLE, volume=None).failure(100, error=1), "with volume"),
        (lambda: EXAMPLE.delta(1, 100, epsilon=1), "resampling_failure"),
        (lambda: EXAMPLE.delta(2, 100.5, epsilon=1), "n must be a whole number"),
        (lambda: EXAMPLE.failure(100, error=math.nan), "error"),
        (lambda: EXAMPLE.failure(100, error=1, estimate="mine"), "estimate"),
        (lambda: theory.neighbour_schedule(100, epsilon0=0.5), "epsilon0"),
        (lambda: theory.resampling_failure(9, error=1, g_range=(0, 1), dim=1, k=5), "m ≤ n − k"),
        (lambda: theory.resampling_failure(9, error=1, g_range=1, dim=1), "g_range"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises(fl.InputError, match=cause):
        call()
