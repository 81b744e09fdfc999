import numpy as np
import pytest
from scipy.stats import norm

from infoflow._estimators.classifier.contrast import Contrast
from infoflow._estimators.classifier.pairs import Pairs
from infoflow._estimators.classifier.start import Start
from infoflow._runtime import Run

ROWS = np.arange(20_000)


def fit(x, y, z):
    contrast = Contrast(x, y, z, z)
    return Start.fit(contrast, Pairs.within(contrast, 4, ROWS, Run(0))), contrast


def test_is_the_log_ratio_of_gaussian_data():
    u, noise, z = np.random.default_rng(0).normal(size=(3, len(ROWS), 1))
    v = 0.8 * u + 0.6 * noise
    start, contrast = fit(2 * u + z + 5, v - 3 * z, z)
    expected = (norm.logpdf(v, 0.8 * u, 0.6) - norm.logpdf(v))[:, 0]
    assert np.abs(start(contrast.inputs(ROWS, ROWS)) - expected).mean() < 0.02


def test_keeps_only_directions_that_beat_chance():
    x, y = np.random.default_rng(0).normal(size=(2, len(ROWS), 6))
    y[:, 0] += x[:, 3]
    start, _ = fit(x, y, x[:, :0])
    assert start.correlations == pytest.approx([0.5**0.5], abs=0.01)


def test_is_toned_down_where_a_gaussian_would_be_certain():
    flags = (ROWS[:, None] % 4 < 2) * 1.0
    start, contrast = fit(flags, flags, flags[:, :0])
    assert start(contrast.inputs(ROWS, ROWS)).mean() == pytest.approx(np.log(2), abs=0.02)
