import math

import numpy as np
import pytest
from scipy import stats

import infoflow as fl


def parts_of(found):
    return [part.value for part in (found.redundant, *found.unique, found.synergy)]


@pytest.mark.parametrize(
    ("gate", "bits"),
    [
        (np.bitwise_xor, [0, 0, 0, 1]),
        (np.bitwise_and, [0.311, 0, 0, 0.5]),
        (np.add, [0.5, 0, 0, 1]),
        (lambda a, b: b, [0, 0, 1, 0]),
    ],
)
def test_gates(gate, bits):
    a, b = np.random.default_rng(0).integers(2, size=(2, 20_000))
    assert parts_of(fl.decompose(a, b, gate(a, b)).to("bits")) == pytest.approx(bits, abs=0.02)


def test_the_synergy_of_a_product_equals_quadrature():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 2000))
    # Given a alone, the target is normal with the variance a² + 1/4.
    truth = stats.norm.expect(lambda a: math.log1p(4 * a**2) / 2)
    found = fl.decompose(a, b, a * b + 0.5 * noise, estimator=fl.Density(networks=False), rng=0)
    assert found.synergy.value == pytest.approx(truth, abs=0.1)
    assert found.synergy.interval[0] > 0.4


@pytest.mark.parametrize("seed", range(8))
def test_parts_are_never_negative_and_add_up_in_either_order(seed):
    rng = np.random.default_rng(seed)
    a, b, target, z = rng.normal(size=(4, 4)) @ rng.normal(size=(4, 200))
    found = fl.decompose(a, b, target, given=z, estimator="gaussian", rng=0)
    turned = fl.decompose(b, a, target, given=z, estimator="gaussian", rng=0)
    assert min(parts_of(found)) >= 0 and sum(parts_of(found)) == pytest.approx(found.total.value)
    assert parts_of(turned) == pytest.approx(np.array(parts_of(found))[[0, 2, 1, 3]])


def test_normal_sources_against_their_closed_form():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 5000))
    found = fl.decompose(a, b, 2 * a + b + noise, estimator="gaussian").to_frame()
    truths = np.log([6 / 5, 5 / 2, 1, 2, 6]) / 2
    assert found.value.tolist() == pytest.approx(truths, abs=0.03)
    assert ((found.low <= truths) & (truths <= found.high)).all()
