import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import infoflow as fl

make = fl.datasets.autoregressive_network


def test_rates_match_regressions_on_a_long_run():
    network = make(60_000, n_series=3, n_links=4, rng=0)
    past, present = np.hstack([network.data[1:-1], network.data[:-2]]), network.data[2:]
    weights, full, *_ = np.linalg.lstsq(past, present)
    np.testing.assert_allclose(weights.reshape(2, 3, 3), network.coefficients, atol=0.015)
    for source in range(3):
        reduced = np.linalg.lstsq(past[:, np.arange(6) % 3 != source], present)[1]
        others = np.arange(3) != source
        found = np.log(reduced / full)[others] / 2
        np.testing.assert_allclose(network.rates[source, others], found, atol=0.007)  # 3 SE


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.integers(2, 8), st.integers(1, 4), st.floats(0, 1), st.booleans(), st.integers(0, 99))
def test_any_network_is_stable_and_has_the_links_asked_for(count, lags, share, nonlinear, seed):
    n_links = round(share * count * (count - 1))
    network = make(50, n_series=count, lags=lags, n_links=n_links, nonlinear=nonlinear, rng=seed)
    assert network.data.shape == (50, count) and np.abs(network.data).max() < 50
    assert network.adjacency.sum() == n_links
    if not nonlinear:
        np.testing.assert_array_equal(network.rates > 0, network.adjacency)


def test_too_many_links_are_refused():
    with pytest.raises(fl.InputError, match="room for 6"):
        make(10, n_series=3, n_links=7)
