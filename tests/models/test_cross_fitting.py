import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from infoflow._inputs import Design
from infoflow._models.conditional import ConditionalLearner, Responses
from infoflow._models.cross_fitting import Problem, choose, cross_fit
from infoflow._models.variables import Continuous, Features
from infoflow._runtime import Run


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.integers(20, 200), st.integers(2, 5), st.sampled_from(["rows", "together", "apart"]))
def test_folds_hold_out_every_row_once_and_respect_labels(n_rows, n_folds, kind):
    rng = np.random.default_rng(n_rows)
    labels = rng.permutation(n_rows) % 7
    folds = Design(n_rows).folds(n_folds, rng, **({} if kind == "rows" else {kind: labels}))
    assert sorted(np.concatenate([fold.held_out for fold in folds])) == list(range(n_rows))
    for fold in folds:
        assert sorted([*fold.training, *fold.held_out]) == list(range(n_rows))
        if kind == "together":
            assert not set(labels[fold.training]) & set(labels[fold.held_out])
        if kind == "apart":
            assert len(set(labels[fold.training])) == 7


def test_a_model_with_a_network_learns_nothing_from_the_rows_that_it_scores():
    rng = np.random.default_rng(0)
    z = rng.normal(size=(1, 1000))
    y = z * rng.choice([-2, 2], 1000) + 0.3 * rng.normal(size=1000)
    first = Design(1000).folds(5, rng)[:1]
    watched, spoilt = np.split(first[0].held_out, 2)

    def fit(values):
        problem = Problem(
            ConditionalLearner(5),
            Features(z, np.zeros(1, bool), Design(1000)),
            Responses((Continuous(values),)),
        )
        return cross_fit([problem], first, Run(0), "")[0]

    before = fit(y)
    y[:, spoilt] += 5
    assert before.models[0].has_network
    assert np.array_equal(fit(y).held_out[: len(watched)], before.held_out[: len(watched)])


def test_the_excess_risk_of_least_squares_is_half_a_nat_for_each_weight():
    rng, risks = np.random.default_rng(0), []
    for _ in range(12):
        features = Features(
            rng.normal(size=(20, 500)), np.ones(20, bool), Design(500), may_curve=False
        )
        problem = Problem(
            ConditionalLearner(0, curves=False),
            features,
            Responses((Continuous(rng.normal(size=(1, 500))),)),
        )
        risks.append(cross_fit([problem], Design(500).folds(5, rng), Run(0), "")[0].excess_risk)
    assert 400 * np.mean(risks) == pytest.approx(22 / 2, rel=0.15)


def test_a_later_candidate_must_win_by_a_standard_error():
    noise = np.tile([1.0, -1.0], 50)  # its mean has a standard error of 0.1
    assert choose([np.zeros(100), noise + 0.09]) == 0
    assert choose([np.zeros(100), noise + 0.11]) == 1
