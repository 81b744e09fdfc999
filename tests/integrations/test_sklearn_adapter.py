from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_selection import SelectFwe
from sklearn.utils.estimator_checks import check_estimator

import infoflow as fl
from infoflow.integrations.sklearn import ForwardSelector, information_scores


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_selector_passes_scikit_learns_checks():
    assert check_estimator(ForwardSelector(1, random_state=0))


def test_the_selector_skips_a_redundant_feature_and_stops():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(500, 4)), columns=["noise", "line", "echo", "bowl"])
    table["echo"] = table["line"] + 0.5 * table["echo"]
    y = 2 * table["line"] + table["bowl"] ** 2 + 0.5 * rng.normal(size=500)
    selector = ForwardSelector(random_state=0).fit(table, y)
    assert selector.get_feature_names_out().tolist() == ["line", "bowl"]
    assert (selector.pvalues_ < 1e-6).all()


def test_the_selector_takes_class_names():
    X = np.random.default_rng(1).normal(size=(300, 3))
    y = np.array(["low", "middle", "high"])[np.digitize(X[:, 1], [-0.5, 0.5])]
    assert ForwardSelector(1, random_state=0).fit(X, y).selected_.tolist() == [1]


def test_scores_are_information_and_pvalues():
    X = np.random.default_rng(2).normal(size=(2000, 3))
    y = 0.6 * X[:, 0] + 0.8 * X[:, 2]
    score = partial(information_scores, estimator="gaussian", random_state=0)
    selector = SelectFwe(score, alpha=0.01).fit(X, y)
    assert selector.scores_ == pytest.approx(-np.log([0.8, 1, 0.6]), abs=0.04)
    assert selector.get_support().tolist() == [True, False, True]


@pytest.mark.parametrize(
    "options", [{"n_features_to_select": 4}, {"alpha": 2}, {"discrete_features": [3]}]
)
def test_bad_options_are_named(options):
    X = np.random.default_rng(0).normal(size=(50, 3))
    with pytest.raises(fl.InputError, match=next(iter(options))):
        ForwardSelector(**options).fit(X, X[:, 0])


@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.coo_array])
def test_a_sparse_matrix_scores_like_the_dense_one(form):
    rng = np.random.default_rng(0)
    X = (rng.random((300, 4)) < 0.2).astype(int)
    y = X[:, 2] ^ (rng.random(300) < 0.1)
    score = partial(information_scores, y=y, random_state=0)
    np.testing.assert_array_equal(score(form(X)), score(X))
    assert ForwardSelector(1, random_state=0).fit(form(X), y).selected_.tolist() == [2]


@pytest.fixture(scope="module")
def coded():
    """Column "town" holds 300 labels as numbers, whose order means nothing."""
    rng = np.random.default_rng(0)
    town, size = rng.integers(300, size=3000), rng.normal(size=3000)
    y = rng.normal(size=300)[town] + 0.7 * size + 0.3 * rng.normal(size=3000)
    return pd.DataFrame({"size": size, "noise": rng.normal(size=3000), "town": town}), y


@pytest.mark.parametrize(
    "form", [[2], [-1], np.array([2]), ["town"], "town", [False, False, True], np.arange(3) == 2]
)
def test_every_form_of_discrete_features_equals_text(coded, form):
    X, y = coded
    as_labels = information_scores(X.astype({"town": "category"}), y, random_state=0)
    found = information_scores(X, y, discrete_features=form, random_state=0)
    np.testing.assert_allclose(found, as_labels)
    assert found[0][2] > 0.4


def test_a_mask_of_the_wrong_length_is_refused(coded):
    with pytest.raises(fl.InputError, match="mask of 2"):
        information_scores(*coded, discrete_features=[True, False])


def test_the_first_pick_has_most_information_in_any_order_of_rows(coded):
    X, y = coded
    X = X.assign(town="town " + X.town.astype(str), size=X["size"].mask(X.noise > 1))
    for order in (np.arange(len(y)), np.argsort(y), np.argsort(X.town.to_numpy())):
        selector = ForwardSelector(1, random_state=0).set_output(transform="pandas")
        assert selector.fit_transform(X.iloc[order], y[order]).columns.tolist() == ["town"]
