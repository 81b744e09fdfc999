import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import entropy

import infoflow as fl

tolerant = pytest.mark.filterwarnings("ignore::infoflow.EstimationWarning")


def discrete(x, y, z=None):
    return fl.mutual_information(x, y, given=z, estimator="discrete")


def channel(n_rows, n_symbols, kept, seed):
    """A symbol passes with probability `kept`, and is otherwise drawn afresh."""
    rng = np.random.default_rng(seed)
    x, other = rng.integers(n_symbols, size=(2, n_rows))
    law = (1 - kept) / n_symbols + kept * (np.arange(n_symbols) == 0)
    return x, np.where(rng.random(n_rows) < kept, x, other), math.log(n_symbols) - entropy(law)


@tolerant
@settings(max_examples=20, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 2**32), st.integers(2, 5))
def test_the_plug_in_is_a_sum_of_entropies(seed, n_symbols):
    def joint_entropy(*columns):
        return entropy(list(Counter(zip(*columns, strict=True)).values()))

    x, noise, z = np.random.default_rng(seed).integers(n_symbols, size=(3, 200))
    y = x * z + noise
    expected = joint_entropy(x, z) + joint_entropy(y, z) - joint_entropy(z) - joint_entropy(x, y, z)
    assert discrete(x, y, z).alternatives["plug_in"] == pytest.approx(expected, abs=1e-12)


def test_parity_shows_only_given_the_third_bit():
    x, z = np.random.default_rng(0).random((2, 5000)) < 0.5
    assert abs(discrete(x, x ^ z).value) < 0.001
    assert discrete(x, x ^ z, z).value == pytest.approx(math.log(2), abs=0.001)


def test_a_long_column_against_itself_gives_its_entropy():
    flags = np.arange(100_000) % 2 == 0
    assert discrete(flags, flags).value == pytest.approx(math.log(2), abs=1e-4)


@tolerant
@pytest.mark.parametrize("kept", [0, 0.4])
def test_the_correction_removes_the_bias_and_the_interval_covers(kept):
    draws = [channel(500, 8, kept, seed) for seed in range(100)]
    found, truth = [discrete(x, y) for x, y, _ in draws], draws[0][2]
    assert np.mean([it.alternatives["plug_in"] for it in found]) > truth + 0.04
    assert np.mean([it.value for it in found]) == pytest.approx(truth, abs=0.01)
    assert np.mean([it.interval[0] < truth < it.interval[1] for it in found if it.interval]) >= 0.9


def test_counts_only_the_states_that_occur_and_warns_when_they_are_sparse():
    symbols = np.random.default_rng(0).integers(40, size=(2000, 14))
    with pytest.warns(fl.EstimationWarning, match="rows per state"):
        found = discrete(symbols[:, :6], symbols[:, 6:13], symbols[:, 13])
    assert found.diagnostics["n_states"] == 2000
    assert found.interval is None


def test_refuses_a_measurement():
    with pytest.raises(fl.InputError, match="looks like an ID or a measurement"):
        discrete(*np.random.default_rng(0).normal(size=(2, 100)))
