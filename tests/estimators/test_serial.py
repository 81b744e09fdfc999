"""Estimators on rows that depend on their neighbours in time."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from series_examples import ar1

import infoflow as fl
from infoflow._inputs import Design
from infoflow._kernels.theiler import choose_window, distant_neighbour_counts
from infoflow._runtime import Run


def estimate(x, y, estimator, serial=True):
    return fl.mutual_information(x, y, estimator=estimator, serial=serial, rng=0, n_jobs=1)


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.integers(30, 120), st.integers(1, 4), st.integers(1, 8), st.integers(0, 99))
def test_the_theiler_window_matches_a_search_of_all_pairs(n, k, window, seed):
    points = np.random.default_rng(seed).normal(size=(n, 3)).cumsum(axis=0)
    subspaces = [np.array([0, 2]), np.array([1]), np.array([], dtype=int)]
    far = np.abs(np.subtract.outer(np.arange(n), np.arange(n))) > window
    gaps = np.where(far[..., None], np.abs(points[:, None] - points), np.inf)
    expected = np.sort(gaps.max(axis=2), axis=1)[:, k - 1]
    radii, counts = distant_neighbour_counts(points, subspaces, k, window, Run(0))
    np.testing.assert_array_equal(radii, expected)
    for found, columns in zip(counts, subspaces, strict=True):
        inside = far & (gaps[..., columns].max(axis=2, initial=0) < expected[:, None])
        np.testing.assert_array_equal(found, 1 + inside.sum(axis=1))


def test_the_window_is_the_memory_of_the_slowest_column():
    rng = np.random.default_rng(0)
    white, slow = rng.normal(size=20_000), ar1(20_000, np.exp(-1 / 10), rng)
    assert choose_window(white[:, None], 4) == 0
    assert choose_window(np.c_[white, slow], 4) == pytest.approx(10, abs=2)


def test_ksg_does_not_take_closeness_in_time_for_dependence():
    rng = np.random.default_rng(0)
    x, y = (np.c_[ar1(2000, 0.95, rng), ar1(2000, 0.95, rng)] for _ in range(2))
    assert estimate(x, y, fl.KSG(), serial=False).value > 0.4
    assert abs(estimate(x, y, fl.KSG()).value) < 0.1


@pytest.mark.parametrize("estimator", [fl.Gaussian(), fl.Discrete(), fl.KSG()])
def test_the_standard_error_matches_the_spread_between_runs(estimator):
    rng, found = np.random.default_rng(0), []
    for _ in range(30):
        x = ar1(3000, 0.9, rng)
        y = x + ar1(3000, 0.9, rng)
        pair = (x > 0, y > 0) if isinstance(estimator, fl.Discrete) else (x, y)
        found.append(estimate(*pair, estimator))
    ratio = np.mean([it.stderr for it in found]) / np.std([it.value for it in found], ddof=1)
    assert 0.7 < ratio < 1.4


@pytest.mark.parametrize("n_rows", [20, 3000])
def test_a_series_is_held_out_in_whole_stretches(n_rows):
    design = Design(n_rows, serial=True)
    first, second = (design.folds(2, np.random.default_rng(seed)) for seed in (0, 3))
    rows = np.concatenate([fold.held_out for fold in first])
    assert sorted(rows) == list(range(n_rows))
    assert np.sum(np.diff(rows) != 1) <= max(1, n_rows / 200)
    assert set(first[0].held_out) != set(second[0].held_out)


def test_the_classifier_does_not_learn_the_path_of_independent_series():
    rng = np.random.default_rng(0)
    x, y = (np.c_[ar1(1000, 0.99, rng), ar1(1000, 0.99, rng)] for _ in range(2))
    options = fl.Classifier(n_trials=2, epochs=30, bound="dv")
    assert estimate(x, y, options, serial=False).value > 0.3
    assert estimate(x, y, options).value < 0.05
