"""The screening estimator, through `rank`, against known values."""

import math

import numpy as np
import pytest
from scipy import stats

import infoflow as fl

KINDS = {
    "normal": lambda n, rng: rng.normal(size=n),
    "Cauchy": lambda n, rng: rng.standard_cauchy(n),
    "counts": lambda n, rng: rng.poisson(0.7, n),
    "mostly zero": lambda n, rng: rng.exponential(size=n) * (rng.random(n) < 0.1),
    "labels": lambda n, rng: rng.zipf(1.5, n).clip(max=40).astype(str),
}


def screen(x, y, **options):
    return fl.rank({"x": x}, target=y, rng=0, n_jobs=1, **options)


@pytest.mark.parametrize(
    "family",
    ["normal", "heavy_tails", "warped", "modes", "wave", "spread", "censored", "counts", "labels"],
)
def test_values_are_near_the_truth(family):
    task = fl.datasets.synthetic(5000, family=family, dim=1, n_conditions=0, strength=0.7, rng=11)
    found = screen(task.x.ravel(), task.y.ravel())
    assert found.values[0] == pytest.approx(task.truth, abs=0.05)
    assert found.lows[0] < found.values[0] < found.highs[0] < found.lows[0] + 0.15
    assert found.pvalues[0] < 1e-6 and not found.warnings


def test_intervals_cover_weak_and_strong_links():
    rng = np.random.default_rng(0)
    y, rhos = rng.normal(size=1000), np.linspace(0, 0.95, 200)
    x = rhos * y[:, None] + np.sqrt(1 - rhos**2) * rng.normal(size=(1000, 200))
    found = fl.rank(x, target=stats.zscore(y), rng=0, n_jobs=1)
    truths = -np.log1p(-(rhos[list(map(int, found.features))] ** 2)) / 2
    assert np.mean((found.lows <= truths) & (truths <= found.highs)) > 0.9
    assert np.mean(np.abs(found.values - truths)) < 0.025


@pytest.mark.parametrize("target", KINDS)
def test_unrelated_columns_keep_the_level(target):
    rng, kinds = np.random.default_rng(1), list(KINDS.values())
    table = {place: kinds[place % len(kinds)](400, rng) for place in range(300)}
    found = fl.rank(table, target=KINDS[target](400, rng), rng=0, n_jobs=1)
    assert 0.005 < np.mean(found.pvalues <= 0.05) < 0.085
    assert found.adjusted_pvalues.min() > 0.002 and found.values.mean() < 0.015


@pytest.mark.parametrize("seed", range(6))
def test_the_order_of_rows_and_the_units_change_no_value(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=300).round(seed % 3)
    y, order = np.abs(x) + rng.exponential(0.3, 300).round(2), rng.permutation(300)
    found, moved = screen(x, y), screen(1024 * x[order], y[order] / 4)
    assert moved.values[0] == pytest.approx(found.values[0], abs=0.01)
    assert moved.pvalues[0] == pytest.approx(found.pvalues[0])


def test_labels_tell_no_more_than_their_entropy():
    x = np.random.default_rng(0).normal(size=2000)
    found = screen(x, np.where(x > 0, "up", "down"))
    assert math.log(2) - 0.01 < found.values[0] <= found.highs[0] <= math.log(2)
    assert found.shares[0] > 0.98


def test_a_copy_of_the_target_is_unbounded():
    x = np.random.default_rng(0).normal(size=200)
    with pytest.warns(fl.EstimationWarning, match="exact function"):
        found = screen(x, np.exp(x))
    assert (found.values[0], found.coefficients[0]) == (math.inf, 1)


def test_unrelated_series_are_not_discoveries():
    noise = np.random.default_rng(0).normal(size=(2100, 41))
    smooth = np.apply_along_axis(np.convolve, 0, noise, 0.9 ** np.arange(101), "valid")
    assert len(fl.rank(smooth, target=40, rng=0).selected) <= 1
    assert len(fl.rank(smooth, target=40, serial=False, rng=0).selected) > 10
