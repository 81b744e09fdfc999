import math

import numpy as np
import pytest

import infoflow as fl


def test_the_published_form_is_a_difference_of_two_known_terms():
    chain = fl.datasets.gaussian_chain(4000, sigma_x=2, sigma_y=1, sigma_z=2, rng=0)
    options = fl.MIDiff.as_published(n_trials=1, epochs=100)
    found = fl.mutual_information(chain.x, chain.y, given=chain.z, estimator=options, rng=0)

    (whole,), (part,) = found.diagnostics["trials"], found.diagnostics["subtracted_trials"]
    assert whole["dv"] == pytest.approx(math.log(1 + 4 / 1) / 2, abs=0.08)
    assert part["dv"] == pytest.approx(math.log(1 + 4 / 5) / 2, abs=0.05)
    assert found.value == pytest.approx(whole["dv"] - part["dv"])


def test_the_default_is_not_stopped_by_the_ceiling_of_its_first_term():
    """On raw values I(X;Y,Z) would be 11.5 nats, which is the ceiling."""
    chain = fl.datasets.gaussian_chain(4000, dim=5, rng=0)
    options = fl.MIDiff(n_trials=2, epochs=4)
    found = fl.mutual_information(chain.x, chain.y, given=chain.z, estimator=options, rng=0)
    assert found.value == pytest.approx(chain.truth, abs=0.2)


def test_with_no_conditions_nothing_is_subtracted():
    x, noise = np.random.default_rng(0).normal(size=(2, 3000))
    found = fl.mutual_information(x, x + noise, estimator=fl.MIDiff(n_trials=2, epochs=4), rng=0)
    assert found.value == pytest.approx(math.log(2) / 2, abs=0.03)
    assert "subtracted_trials" not in found.diagnostics
