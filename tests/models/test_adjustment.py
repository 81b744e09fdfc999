import numpy as np

import infoflow as fl
from infoflow._inputs import Rows, read_sample
from infoflow._models.adjustment import Adjustment


def adjusted_x(x, y, z):
    return Adjustment.of(
        read_sample(x, y, z, None, None, "raise", Rows()), np.random.default_rng(0)
    ).x[0]


def test_residuals_are_the_noise_even_where_its_spread_is_tiny():
    rng = np.random.default_rng(0)
    z, noise = rng.normal(size=(2000, 5)), rng.normal(size=(2, 2000))
    x, y = np.exp(z[:, 0]) * noise
    (left,), quiet = adjusted_x(x, y, z).residuals, z[:, 0] < -1.5
    assert np.corrcoef(left[quiet], noise[0, quiet])[0, 1] > 0.95
    assert 0.75 < left[quiet].std() / left[~quiet].std() < 1.33


def kinked(n_rows):
    rng = np.random.default_rng(0)
    z = rng.normal(size=(n_rows, 5))
    return (0.1 + np.abs(z @ [1, -0.7, 0.5, 1, 0])), rng.normal(size=(2, n_rows)), z


def test_a_kinked_spread_along_a_weighted_sum_is_mostly_taken_out():
    spread, noise, z = kinked(5000)
    found = adjusted_x(*(spread * noise), z)
    assert np.corrcoef(np.log(found.scale[0]), np.log(spread))[0, 1] > 0.93


def test_a_shared_size_beyond_that_of_the_conditions_is_a_link():
    spread, (u, v), z = kinked(1000)
    assert fl.independence_test(spread * u, spread * v * u, given=z, rng=0).pvalue < 1e-6
    assert fl.independence_test(spread * u, spread * v, given=z, rng=0).pvalue > 0.05
