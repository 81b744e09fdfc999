"""Lags and corrections, against slow or outside references."""

import numpy as np
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from statsmodels.stats.multitest import multipletests

from infoflow._series.corrections import adjust, fewest_resamples
from infoflow._series.history import History
from infoflow._series.recording import Reading
from infoflow._series.timeline import Timeline

quick = settings(max_examples=60, derandomize=True, deadline=None)


@quick
@given(st.lists(st.floats(0, 1) | st.just(0.01), min_size=1, max_size=30))
def test_benjamini_hochberg_matches_statsmodels(pvalues):
    expected = multipletests(pvalues, method="fdr_bh")[1]
    np.testing.assert_allclose(adjust(np.array(pvalues), "bh"), expected, atol=1e-15)


def test_holm_matches_statsmodels():
    pvalues = np.random.default_rng(0).random(40).round(2) ** 4
    np.testing.assert_allclose(adjust(pvalues, "holm"), multipletests(pvalues, method="holm")[1])


def test_the_fewest_resamples_that_let_one_link_of_ninety_through():
    assert fewest_resamples(90, 0.05, "bh") == 1799
    assert fewest_resamples(90, 0.05, "none") == 19


@quick
@given(st.sets(st.integers(0, 59), max_size=8), st.integers(1, 3), st.integers(0, 99))
def test_each_row_holds_exactly_its_own_past(removed, lags, seed):
    steps = np.random.default_rng(seed).permutation([it for it in range(60) if it not in removed])
    trials, times = np.divmod(steps, 30)
    expected = [
        step
        for step in sorted(steps)
        if step % 30 >= lags and not removed & set(range(step - lags, step))
    ]
    assume(len(expected) > 1)
    reading = Reading(None, trials, times, None, "raise")
    recording = reading.roles({"source": -steps, "target": steps, "given": None})
    history = History.of(recording, range(1, lags + 1), range(1, lags + 1), ["target"])
    sample = history.sample(history.window("source"), "target", [])
    present = sample.y[0].values
    assert sorted(present) == expected
    for lag in range(1, lags + 1):
        np.testing.assert_array_equal(sample.z[lag - 1].values, present - lag)
        np.testing.assert_array_equal(sample.x[lag - 1].values, lag - present)


def test_groups_recorded_side_by_side_are_gathered():
    timeline = Timeline.of(6, np.array([1, 0, 1, 0, 1, 0]), None)
    assert timeline.order.tolist() == [0, 2, 4, 1, 3, 5]
    assert timeline.age.tolist() == [0, 1, 2, 0, 1, 2]


def test_a_label_that_comes_back_later_starts_afresh():
    assert Timeline.of(18, np.repeat([0, 1, 0], 6), None).age.tolist() == [*range(6)] * 3
