import numpy as np
import pandas as pd
import pytest

import infoflow as fl


@pytest.fixture(scope="module")
def chain():
    """A bends into b, b moves c, and d stands apart."""
    a, *noise = np.random.default_rng(0).normal(size=(4, 800))
    b = a**2 + 0.7 * noise[0]
    return pd.DataFrame({"a": a, "b": b, "c": b + noise[1], "d": np.where(noise[2] > 0, "x", "y")})


def test_coefficients_are_the_correlations_of_normal_columns():
    correlations = 0.8 ** np.abs(np.subtract.outer(range(5), range(5)))
    table = np.random.default_rng(0).multivariate_normal(np.zeros(5), correlations, 4000)
    found = fl.pairwise(table, rng=0)
    assert found.coefficients + np.eye(5) == pytest.approx(correlations, abs=0.035)
    assert found.to("bits").coefficients == pytest.approx(found.coefficients)
    assert len(found.to_frame()) == 10 and found.to_frame().value.is_monotonic_decreasing


def test_the_rest_removes_an_indirect_link(chain):
    assert sorted(fl.pairwise(chain, rng=0).edges) == [("a", "b"), ("a", "c"), ("b", "c")]
    graph = fl.pairwise(chain, given="rest", rng=0).to_networkx()
    assert sorted(graph.edges) == [("a", "b"), ("b", "c")] and len(graph) == 4


def test_a_named_condition_is_no_node(chain):
    found = fl.pairwise(chain, given="b", rng=0)
    assert (found.nodes, found.edges) == (("a", "c", "d"), [])


def test_the_order_of_columns_and_the_threads_change_nothing(chain):
    found = fl.pairwise(chain, rng=0, n_jobs=1)
    turned = fl.pairwise(chain.iloc[:, ::-1], rng=0, n_jobs=2)
    np.testing.assert_array_equal(found.values, turned.values[::-1, ::-1])
    np.testing.assert_array_equal(found.pvalues, found.pvalues.T)


def test_shares_say_which_column_determines_which():
    town = np.random.default_rng(0).integers(8, size=4000)
    found = fl.pairwise({"town": town.astype(str), "coast": town < 4}, rng=0)
    assert found.shares == pytest.approx(np.array([[0, 1], [1 / 3, 0]]), abs=0.01)


def test_columns_that_share_no_rows_say_nothing():
    a, b = np.random.default_rng(0).normal(size=(2, 100))
    a[:50], b[50:] = np.nan, np.nan
    found = fl.pairwise({"a": a, "b": b}, rng=0)
    assert (found.row_counts[0, 1], found.pvalues[0, 1], found.highs[0, 1]) == (0, 1, np.inf)


def test_one_column_is_too_few(chain):
    with pytest.raises(fl.InputError, match="too few columns"):
        fl.pairwise(chain, columns=["a"])
