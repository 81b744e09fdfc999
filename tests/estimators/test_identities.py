"""Identities of information, on random linear networks."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import infoflow as fl

N_ROWS = 1500
# Each estimator, and how far its randomness or bias may take it from an identity.
CASES = {
    "density": (fl.Density(networks=False), 0.02),
    "classifier": (fl.Classifier(n_trials=2, epochs=1), 0.06),
    "midiff": (fl.MIDiff(n_trials=2, epochs=1), 0.06),
    "ksg": (fl.KSG(), 0.06),
    "gaussian": (fl.Gaussian(), 1e-4),
    "discrete": (fl.Discrete(), 1e-9),
}
pytestmark = [
    pytest.mark.parametrize("name", CASES),
    pytest.mark.filterwarnings("ignore::infoflow.EstimationWarning"),
]
few = settings(derandomize=True, max_examples=3, deadline=None)
seeds = st.integers(0, 2**32)


def chain(name, seed):
    """a → b → c."""
    rng = np.random.default_rng(seed)
    a, first, second = rng.normal(size=(3, N_ROWS))
    b = rng.uniform(0.7, 1.5) * a + first
    columns = a, b, rng.uniform(0.3, 0.8) * b + second
    return [np.round(column / 2) if name == "discrete" else column for column in columns]


def information(name, x, y, z=None):
    return fl.mutual_information(x, y, given=z, estimator=CASES[name][0], rng=0, n_jobs=1).value


def near(name, value):
    return pytest.approx(value, abs=CASES[name][1])


@few
@given(seeds, st.floats(-30, 30))
def test_symmetry_row_order_and_units(name, seed, exponent):
    a, b, c = chain(name, seed)
    order, found = np.random.default_rng(seed).permutation(N_ROWS), information(name, a, b, c)
    assert information(name, b, a, c) == near(name, found)
    assert information(name, a[order], b[order], c[order]) == near(name, found)
    scale = 10**exponent
    assert information(name, scale * a, b, c / scale) == pytest.approx(found, abs=1e-3)


@few
@given(seeds)
def test_chain_rule_and_data_processing(name, seed):
    a, b, c = chain(name, seed)
    far = information(name, a, c)
    assert far + information(name, a, b, c) == near(name, information(name, a, np.c_[b, c]))
    assert far < information(name, a, b)
