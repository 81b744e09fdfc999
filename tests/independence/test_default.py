"""The level and the power of the default test."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.signal import lfilter

import infoflow as fl

pytestmark = pytest.mark.filterwarnings("ignore::infoflow.EstimationWarning")


def pvalues(draw, n_runs, **options):
    tests = (draw(np.random.default_rng(seed)) for seed in range(n_runs))
    return np.array(
        [fl.independence_test(x, y, given=z, rng=0, **options).pvalue for x, y, z in tests]
    )


def series(rng, n_rows=500):
    return lfilter([1], [1, -0.95], rng.normal(size=n_rows + 200))[200:]


def curved(rng):
    z = rng.normal(size=(400, 3))
    return *(np.sin(2 * z[:, 0]) + z[:, 1] * z[:, 2] + 0.5 * rng.normal(size=(2, 400))), z


def shared_spread(rng):
    z = rng.normal(size=400)
    return *(np.exp(z) * rng.normal(size=(2, 400))), z


def curved_among_many(rng):
    z = rng.normal(size=(500, 50))
    return *(np.sin(2 * z[:, 0]) + z[:, 1] * z[:, 2] + 0.5 * rng.normal(size=(2, 500))), z


def rare_events(rng):
    z = rng.normal(size=400)
    return *(rng.random((2, 400)) < 0.02 + 0.05 * (z > 0)), z


@pytest.mark.parametrize("draw", [curved, curved_among_many, shared_spread, rare_events])
def test_a_common_cause_is_not_a_link(draw):
    """A true level of 25% passes once in 23, and one of 5% fails once in 70."""
    assert np.sum(pvalues(draw, 40) <= 0.05) <= 5


def test_a_weak_link_behind_linear_conditions_comes_without_a_warning():
    def result(seed):
        x, noise, z = np.random.default_rng(seed).normal(size=(3, 400, 5))
        return fl.independence_test(x + 2 * z, 0.15 * x + noise + 2 * z, given=z, rng=0)

    found = [test for test in map(result, range(20)) if test.pvalue <= 0.05]
    assert len(found) >= 15 and sum(bool(test.warnings) for test in found) <= 2


def test_pvalues_are_near_uniform_without_conditions():
    found = pvalues(lambda rng: (*rng.normal(size=(2, 200)), None), 200)
    assert 2 <= np.sum(found <= 0.05) <= 18
    assert 0.35 < np.median(found) < 0.65


@pytest.mark.parametrize(
    ("options", "change"),
    [
        ({}, np.asarray),
        ({"estimator": "gaussian"}, np.asarray),
        ({"estimator": "ksg", "n_resamples": 19}, np.asarray),
        ({"n_resamples": 19}, np.signbit),
    ],
)
def test_independent_series_are_not_linked(options, change):
    found = pvalues(lambda rng: (change(series(rng)), change(series(rng)), None), 30, **options)
    assert np.sum(found <= 0.05) <= 5


def test_linked_series_are_found():
    rng = np.random.default_rng(0)
    x = series(rng, 2000)
    result = fl.independence_test(x, x + series(rng, 2000), rng=0)
    assert result.settings["serial"] and result.pvalue < 1e-4


@pytest.mark.parametrize("column", range(3))
def test_sorting_the_rows_changes_little(column):
    x, y, z = np.random.default_rng(0).normal(size=(3, 500))
    table = np.array([x + z, y + 0.4 * x + z, z])
    before = fl.independence_test(*table[:2], given=table[2], rng=0)
    table = table[:, np.argsort(table[column])]
    after = fl.independence_test(*table[:2], given=table[2], rng=0)
    assert after.statistic == pytest.approx(before.statistic, rel=0.2)


@pytest.mark.parametrize(
    ("link", "sign"),
    [
        (lambda u, z: 0.4 * u, "linear"),
        (lambda u, z: np.abs(u), "size of x"),
        (lambda u, z: 0.6 * u * np.sign(z), "varying with a condition"),
        (lambda u, z: np.sin(5 * u), "fine"),
    ],
)
def test_each_kind_of_dependence_is_found_and_named(link, sign):
    u, v, z = np.random.default_rng(0).normal(size=(3, 800))
    result = fl.independence_test(u + z, v + link(u, z) + z**2, given=z, rng=0)
    assert result.pvalue < 1e-6
    assert min(result.components, key=result.components.get) == sign


def test_the_linear_component_agrees_with_pearson():
    x, noise = np.random.default_rng(0).normal(size=(2, 3000))
    y = noise + 0.05 * x
    found = fl.independence_test(x, y, rng=0).components["linear"]
    assert stats.norm.isf(found / 2) == pytest.approx(
        stats.norm.isf(stats.pearsonr(x, y).pvalue / 2), rel=0.05
    )


def test_exact_functions_of_the_conditions_are_independent():
    z = np.random.default_rng(0).normal(size=(300, 2))
    assert fl.independence_test(z[:, 0] ** 2, z.prod(axis=1), given=z, rng=0).pvalue == 1


def test_parity_of_three_bits_is_found():
    a, b, c = np.random.default_rng(0).random((3, 300)) < 0.5
    assert fl.independence_test(a, a ^ b ^ c, given=np.c_[b, c], rng=0).pvalue < 1e-10


def test_sparse_states_give_no_link():
    symbols = np.random.default_rng(0).integers(4, size=(2000, 7))
    result = fl.independence_test(symbols[:, :3], symbols[:, 3], given=symbols[:, 4:], rng=0)
    assert result.pvalue > 0.05


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.integers(10, 70),
    st.lists(
        st.sampled_from(["normal", "wild", "rounded", "atom", "flag"]), min_size=2, max_size=9
    ),
    st.sampled_from(["auto", "ksg"]),
)
def test_any_small_table_gets_a_pvalue(n_rows, kinds, estimator):
    values = np.random.default_rng(n_rows).normal(size=(len(kinds), n_rows))
    change = {
        "normal": lambda v: 1e-20 * v,
        "wild": lambda v: np.exp(20 * v),
        "rounded": np.round,
        "atom": lambda v: np.maximum(v, 1),
        "flag": lambda v: v > 1,
    }
    x, y, *z = (change[kind](v) for kind, v in zip(kinds, values, strict=True))
    conditions = np.column_stack(z) if z else None
    result = fl.independence_test(x, y, given=conditions, estimator=estimator, rng=0)
    assert 1e-6 < result.pvalue <= 1
