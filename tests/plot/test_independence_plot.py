import numpy as np
import pytest
from matplotlib.figure import Figure

import infoflow as fl

X, NOISE = np.random.default_rng(0).normal(size=(2, 200))


def test_a_resampled_test_shows_the_statistic_among_its_draws():
    result = fl.independence_test(X, X + NOISE, n_resamples=30, rng=0).to("bits")
    ax = fl.plot(result, ax=Figure().subplots())
    assert sum(bar.get_height() for bar in ax.patches) == 30
    assert ax.lines[0].get_xdata()[0] == result.statistic
    assert "bits" in ax.get_xlabel()


def test_an_analytic_test_shows_each_component():
    result = fl.independence_test(X, X**2 + NOISE, rng=0)
    ax = fl.plot(result, ax=Figure().subplots())
    shown = [10 ** -bar.get_width() for bar in ax.patches]
    assert shown == pytest.approx([result.pvalue, *result.components.values()], rel=1e-9, abs=0)
    with pytest.raises(fl.InputError, match="n_resamples"):
        fl.plot(result, kind="null", ax=ax)
