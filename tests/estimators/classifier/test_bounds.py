import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from infoflow._estimators.classifier.bounds import Odds, evaluate_bounds

log_ratios = arrays(float, st.integers(1, 20), elements=st.floats(-12, 12))


@settings(max_examples=50, deadline=None, derandomize=True, database=None)
@given(log_ratios, log_ratios)
def test_follows_equations_17_and_18(joint, product):
    found, mass = evaluate_bounds(joint, product), np.exp(product).mean()
    assert found["ldr"] == pytest.approx(joint.mean())
    assert found["dv"] == pytest.approx(joint.mean() - math.log(mass), abs=1e-9)
    assert found["nwj"] == pytest.approx(1 + joint.mean() - mass, abs=1e-9)
    assert found["nwj"] <= found["dv"] + 1e-9


@pytest.mark.parametrize("product_ratio", [0.25, 1, 3])
def test_clipping_follows_equation_16(product_ratio):
    tau, outputs = 0.01, np.array([1e-6, 0.3, 0.9, 1 - 1e-6])
    joint_share, clipped = 1 / (1 + product_ratio), outputs.clip(tau, 1 - tau)
    expected = np.log((1 - joint_share) / joint_share * clipped / (1 - clipped))

    odds = Odds(tau, product_ratio)
    np.testing.assert_allclose(odds.clip(np.log(outputs / (1 - outputs)) - odds.prior), expected)
