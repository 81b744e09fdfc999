import math
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import digamma

import infoflow as fl

pytestmark = pytest.mark.filterwarnings("error::infoflow.EstimationWarning")
TRUTH = -math.log(0.8)


def ksg(x, y, z=None, **options):
    return fl.mutual_information(x, y, given=z, estimator=fl.KSG(**options), rng=0, n_jobs=1)


def pair(n_rows, seed=0):
    x, noise = np.random.default_rng(seed).normal(size=(2, n_rows))
    return x, 0.6 * x + 0.8 * noise


def slow_ksg(x, y, z, k):
    """Frenzel and Pompe's formula, from whole distance matrices."""
    dx, dy, dz = (np.abs(it[:, None] - it).max(axis=2, initial=0) for it in (x, y, z))
    radii = np.sort(np.max([dx, dy, dz], axis=0))[:, [k]]
    n_xz, n_yz, n_z = ((np.maximum(it, dz) < radii).sum(axis=1) for it in (dx, dy, dz))
    return digamma(k) - digamma(n_xz) - digamma(n_yz) + digamma(n_z)


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 2**32), st.integers(1, 3), st.integers(0, 3), st.integers(1, 6))
def test_equals_the_formula_row_by_row(seed, x_width, z_width, k):
    rng = np.random.default_rng(seed)
    x, z = rng.normal(size=(150, x_width)), 3 * rng.normal(size=(150, z_width))
    y = x[:, :1] + rng.normal(size=(150, 2))
    with warnings.catch_warnings(action="ignore", category=fl.EstimationWarning):
        found = ksg(x, y, z if z_width else None, k=k, scale=False)
    np.testing.assert_allclose(found.pointwise, slow_ksg(x, y, z, k), atol=1e-12)


def test_equals_other_packages_and_warns_where_they_do_not():
    """The value is that of infomeasure 0.6.3 and of SciPy trees; the truth is 4.555."""
    chain = fl.datasets.gaussian_chain(20_000, dim=3, rng=0)
    with pytest.warns(fl.EstimationWarning, match="too low"):
        found = ksg(chain.x, chain.y, chain.z, scale=False)
    assert found.value == pytest.approx(2.237404815078, abs=1e-9)
    assert found.interval is None


@pytest.mark.parametrize("change", [lambda x: 1e-20 * x, lambda x: np.exp(6 * x)])
def test_a_monotone_change_does_not_matter(change):
    x, y = pair(1000)
    assert ksg(change(x), y).value == ksg(x, y).value


@pytest.mark.parametrize("unit", [2.0**-600, 2.0**600])
def test_unscaled_values_may_share_any_unit(unit):
    x, y = pair(300)
    assert ksg(unit * x, unit * y, scale=False).value == ksg(x, y, scale=False).value


def test_rounded_values_get_the_information_of_their_table():
    x, y = (it.round() for it in pair(4000))
    table = np.histogram2d(x, y, np.arange(-6.5, 7))[0] / len(x)
    seen = table > 0
    plug_in = table[seen] @ np.log(table[seen] / np.outer(table.sum(1), table.sum(0))[seen])
    assert ksg(x, y).value == pytest.approx(plug_in, abs=0.01)


def test_atoms_beside_a_continuum_show_nothing_in_any_row_order():
    x, y = np.maximum(np.random.default_rng(0).normal(size=(2, 4000)), 0)
    order = np.lexsort((x, y))
    assert abs(ksg(x, y).value) < 0.02
    assert ksg(x[order], y[order]).value == pytest.approx(ksg(x, y).value, abs=1e-12)


def test_a_category_against_a_measurement():
    """Adjacent classes overlap by half, which hides one bit on two thirds of the rows."""
    rng = np.random.default_rng(0)
    classes = rng.integers(3, size=4000)
    found = ksg(np.array(["b", "c", "a"])[classes], classes + 2 * rng.random(4000))
    assert found.value == pytest.approx(math.log(3) - 2 / 3 * math.log(2), abs=0.02)


def test_a_category_as_the_condition():
    x, y = pair(4000)
    classes = np.random.default_rng(1).permutation(4000) % 5
    found = ksg(x + classes, y + 2 * classes, classes.astype(str))
    assert found.value == pytest.approx(TRUTH, abs=0.04)


def test_two_flags_given_a_measurement_raise_no_alarm():
    z, *noise = np.random.default_rng(0).normal(size=(3, 2000))
    assert abs(ksg(z + noise[0] > 0, z + noise[1] > 0, z).value) < 0.03


def test_warns_near_its_ceiling():
    x, y = pair(1000)
    with pytest.warns(fl.EstimationWarning, match="ceiling"):
        ksg(x, x + 1e-3 * y)


def test_warns_when_a_copula_finds_more():
    chain = fl.datasets.gaussian_chain(2000, dim=2, sigma_y=2, rng=0)
    with pytest.warns(fl.EstimationWarning, match="copula"):
        assert ksg(chain.x, chain.y, chain.z).value < chain.truth - 0.2


def test_warns_when_states_hold_too_few_rows():
    with pytest.warns(fl.EstimationWarning, match="rows per state"):
        ksg(*pair(300), (np.arange(300) // 3).astype(str))


def test_the_standard_error_is_that_of_repeated_samples():
    found = [ksg(*pair(300, seed)) for seed in range(100)]
    assert 0.8 < np.mean([it.stderr for it in found]) / np.std([it.value for it in found]) < 1.3
    assert np.mean([it.interval[0] < TRUTH < it.interval[1] for it in found if it.interval]) > 0.9


def test_needs_more_rows_than_neighbours():
    with pytest.raises(fl.InputError, match=r"at least 11 here, and there are 10"):
        ksg(*pair(10), k=10)
