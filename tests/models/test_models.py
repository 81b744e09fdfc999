from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from statsmodels.discrete.discrete_model import Probit

from infoflow._inputs import Column, Sample
from infoflow._models.censored import fit_censored
from infoflow._models.conditional import Conditional
from infoflow._models.encoding import Block, encode, normalised
from infoflow._models.folds import Folds
from infoflow._models.indices import with_indices
from infoflow._models.likelihood import normal_log_likelihood
from infoflow._models.residuals import residualise
from infoflow._models.targets import OPEN, Targets
from infoflow._runtime import Run


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.integers(10, 5000), st.integers(2, 10), st.booleans())
def test_every_row_is_held_out_once_and_never_from_its_own_model(n_rows, n_folds, serial):
    sample = Sample((), (), (), n_rows, serial=serial)
    folds = Folds.of(sample, n_folds, np.random.default_rng(0))
    assert sorted(folds.rows()) == list(range(n_rows))
    assert not set(folds.held_out[0]) & set(folds.training(0))
    if serial:
        assert np.count_nonzero(np.diff(np.sort(folds.held_out[0])) > 1) <= 3


def test_a_binary_target_gets_the_probit_fit():
    rng = np.random.default_rng(0)
    design = np.r_[np.ones((1, 3000)), rng.normal(size=(2, 3000))]
    yes = [0.3, 1, -0.5] @ design + rng.normal(size=3000) > 0
    ends = np.where(yes, 0, -OPEN), np.where(yes, OPEN, 0)
    weights, scale = fit_censored(design, *ends, np.zeros(3), 1.0)
    np.testing.assert_allclose(weights / scale, Probit(yes, design.T).fit(disp=0).params, atol=0.01)


@pytest.mark.parametrize("nominal", [True, False])
def test_the_levels_of_a_column_share_all_the_probability(nominal):
    rng = np.random.default_rng(0)
    targets = encode(Column("c", np.arange(70.0) % 7, nominal), rng).raw.targets.take(np.arange(7))
    moved = targets.standardised(rng.normal(size=(len(targets), 1)), np.array(0.7))
    assert np.exp(normal_log_likelihood(moved).sum(axis=0)).sum() == pytest.approx(1, abs=1e-3)


def test_a_warp_to_normal_keeps_the_density_of_the_values():
    values = np.random.default_rng(0).lognormal(size=20_000)
    targets = Targets.exact(values)
    warped = normalised(Block.single(values, targets)).targets
    density = stats.norm.logpdf(warped.value[0]) + warped.log_jacobian
    assert density.mean() == pytest.approx(stats.lognorm(1).logpdf(values).mean(), abs=0.005)


def test_a_corrected_model_is_a_density():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1, 1500))
    y = x[0] * rng.choice([-1, 1], 1500) + 0.3 * rng.normal(size=1500)
    block, folds = Block.single(y, Targets.exact(y)), Folds.shuffled(1500, 3, rng)
    model = Conditional.fit((x,), block, False, folds, Run(0)).corrected(3, 1, Run(0))
    grid = np.linspace(-12, 12, 4001)
    density = np.exp(model.score(0, grid, np.full((1, len(grid)), 1.5), Targets.exact(grid)))
    assert np.trapezoid(density, grid) == pytest.approx(1, abs=1e-3)
    assert np.interp(0, grid, density) < 0.1 * np.interp(1.5, grid, density)
    assert replace(model, correction=None).scores(folds).mean() < model.scores(folds).mean() - 0.2


def test_residuals_recover_the_noise_behind_curves_and_products():
    rng = np.random.default_rng(0)
    z, noise = rng.normal(size=(8, 3000)), rng.normal(size=3000)
    column = Column("x", np.tanh(3 * z[0]) + z[3] * z[5] + 0.5 * noise)
    side = residualise((column,), z, Folds.shuffled(3000, 5, rng), 0, Run(0))
    assert np.corrcoef(side.residual.features[0], noise)[0, 1] > 0.98


def test_a_bend_along_a_weighted_sum_is_found_and_a_line_is_left_alone():
    rng = np.random.default_rng(0)
    z, noise = rng.normal(size=(12, 3000)), rng.normal(size=3000)
    index = np.array([2, -1, 1, 1]) @ z[:4] / np.sqrt(7)
    found = with_indices(z, [Column("x", np.cos(2 * index) + z[5] + 0.5 * noise)], rng)
    assert len(found) == 13
    assert abs(np.corrcoef(found[12], index)[0, 1]) > 0.999
    assert with_indices(z, [Column("x", index + noise)], rng) is z
