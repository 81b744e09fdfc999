import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import infoflow as fl


def test_each_direction_has_its_own_closed_form():
    narrow, wide = np.random.default_rng(0).normal(size=(2, 5000)) * [[1], [1.3]]
    for p, q, ratio in ((narrow, wide, 1 / 1.3), (wide, narrow[:3000], 1.3)):
        found, truth = fl.divergence(p, q, estimator="gaussian", rng=0), ratio**2 / 2 - 0.5
        assert found.interval[0] < truth - math.log(ratio) < found.interval[1] < 0.15


def test_laws_with_equal_means_and_variances_are_told_apart():
    rng = np.random.default_rng(0)
    p, q = rng.uniform(-(3**0.5), 3**0.5, 2000), rng.normal(size=2000)
    truth = stats.norm.entropy() - math.log(2 * 3**0.5)
    assert fl.divergence(p, q, rng=0).value == pytest.approx(truth, abs=0.05)
    assert fl.divergence(p, q, estimator="gaussian", rng=0).value < 0.01


def test_labels_are_matched_by_name_and_intervals_cover():
    rng, names = np.random.default_rng(0), np.array(["a", "b", "c", "d"])
    p, q = [0, 0.5, 0.3, 0.2], [0.4, 0.1, 0.2, 0.3]
    runs = [
        fl.divergence(rng.choice(names, 900, p=p), rng.choice(names, 600, p=q)) for _ in range(40)
    ]
    truth = stats.entropy(p, q)
    assert np.mean([run.value for run in runs]) == pytest.approx(truth, abs=0.03)
    assert sum(run.interval[0] <= truth <= run.interval[1] for run in runs) >= 35


def test_frames_are_paired_by_name_and_gaps_leave_one_sample():
    table = pd.DataFrame(np.random.default_rng(0).normal([0, 9], size=(800, 2)), columns=["a", "b"])
    table.loc[3, "a"] = math.nan
    found = fl.divergence(
        table[:500], table[500:][["b", "a"]], estimator="gaussian", nan_policy="omit", rng=0
    )
    assert found.interval[0] == 0 and found.value < 0.03
    assert found.settings["rows"] == {"p": 499, "q": 300}


@pytest.mark.parametrize("kind", [float, str])
def test_rows_that_q_cannot_give_leave_no_upper_end(kind):
    p, q = np.random.default_rng(0).uniform(size=(2, 400)) * [[4], [2]]
    p, q = (own if kind is float else own.astype(int).astype(str) for own in (p, q))
    with pytest.warns(fl.EstimationWarning, match="extrapolation"):
        assert fl.divergence(p, q, rng=0).interval[1] == math.inf


@pytest.mark.parametrize(
    ("q", "options", "cause"),
    [
        (np.ones((50, 2)), {}, "same columns"),
        (np.arange(5.0), {}, "q needs at least 10"),
        ([1.0, math.nan] * 20, {}, "'q'"),
        (np.arange(50.0), {"estimator": "ksg"}, "'ksg'"),
    ],
)
def test_bad_input_is_named(q, options, cause):
    with pytest.raises(fl.InputError, match=cause):
        fl.divergence(np.random.default_rng(0).normal(size=50), q, **options)
