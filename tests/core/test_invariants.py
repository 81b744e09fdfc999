"""What must hold for the default estimate on any table."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import infoflow as fl

pytestmark = pytest.mark.filterwarnings("ignore::infoflow.EstimationWarning")
DISCRETE = {
    "flag": lambda v: v > 0.5,
    "count": lambda v: np.floor(v).clip(-2, 2),
    "label": lambda v: np.floor(3 * v).clip(-6, 6).astype(str),
}
KINDS = DISCRETE | {"normal": np.asarray, "skewed": np.exp, "atom": lambda v: np.maximum(v, 0)}
kinds = st.sampled_from(sorted(KINDS))
noises = st.sampled_from([0.0, 0.01, 1.0, 100.0])


def draw(n_rows, x_kind, y_kind, z_kind, noise):
    u, v, z = np.random.default_rng(n_rows).normal(size=(3, n_rows))
    u = (u + z * bool(z_kind)) / 1.2
    v = (u + noise * v) / math.hypot(1, noise)
    return KINDS[x_kind](u), KINDS[y_kind](v), z_kind and KINDS[z_kind](z)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(30, 160), kinds, st.sampled_from(sorted(DISCRETE)), st.none() | kinds, noises)
def test_a_discrete_side_limits_the_value_and_the_interval(n_rows, x_kind, y_kind, z_kind, noise):
    x, y, z = draw(n_rows, x_kind, y_kind, z_kind, noise)
    found = fl.mutual_information(x, y, given=z, rng=0, n_jobs=1)
    counts = np.unique(y, return_counts=True)[1]
    low, high = found.interval
    assert 0 <= low <= found.value <= high <= math.log(len(counts)) + 1e-9
    if found.n_samples == n_rows:
        assert found.value <= stats.entropy(counts) + 1e-9
    assert not any("unbounded" in message for message in found.warnings)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(30, 160), kinds, kinds, st.none() | kinds, noises)
def test_the_order_of_rows_changes_nothing_beyond_the_interval(
    n_rows, x_kind, y_kind, z_kind, noise
):
    x, y, z = draw(n_rows, x_kind, y_kind, z_kind, noise + 0.3)
    order = np.argsort(x if n_rows % 2 else y, kind="stable")
    first, second = (
        fl.mutual_information(x[rows], y[rows], given=z_kind and z[rows], rng=0, n_jobs=1)
        for rows in (slice(None), order)
    )
    assert np.isfinite([*first.interval, *second.interval]).all()
    assert first.interval[0] <= second.interval[1] and second.interval[0] <= first.interval[1]
