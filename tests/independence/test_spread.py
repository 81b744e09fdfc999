import numpy as np

from infoflow._independence.adjustment import adjust
from infoflow._inputs import read_sample


def test_residuals_are_the_noise_even_where_its_spread_is_tiny():
    rng = np.random.default_rng(0)
    z, noise = rng.normal(size=(2000, 5)), rng.normal(size=(2, 2000))
    x, y = np.exp(z[:, 0]) * noise
    (found,) = adjust(read_sample(x, y, z, None, None, "raise"), rng).x
    (left,), quiet = found.left, z[:, 0] < -1.5
    assert np.corrcoef(left[quiet], noise[0, quiet])[0, 1] > 0.95
    assert 0.75 < left[quiet].std() / left[~quiet].std() < 1.33
