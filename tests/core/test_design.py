"""`groups=`, `weights=` and `serial=` mean the same in every function, command and adapter."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn import config_context
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline

import infoflow as fl
from infoflow._cli import main
from infoflow.integrations.sklearn import ForwardSelector, information_scores

pytestmark = pytest.mark.filterwarnings("ignore::infoflow.EstimationWarning")
RUN = {"rng": 0, "n_jobs": 1}
# Each gives I(a; b), by way of another function.
INFORMATION = {
    "estimate": lambda t, **rows: fl.mutual_information(t.a, t.b, **rows, **RUN).value,
    "rank": lambda t, **rows: fl.rank(t[["a", "b"]], target="b", **rows, **RUN).values[0],
    "pairwise": lambda t, **rows: fl.pairwise(t[["a", "b"]], **rows, **RUN).values[0, 1],
    "total": lambda t, **rows: fl.total_correlation(t[["a", "b"]], **rows, **RUN).value,
    "decompose": lambda t, **rows: fl.decompose(t.a, t.c, t.b, **rows, **RUN).total.value,
    "entropy": lambda t, **rows: (
        fl.entropy(t.a, **rows, **RUN).value - fl.entropy(t.a, given=t.b, **rows, **RUN).value
    ),
    "scikit-learn": lambda t, weights=None: information_scores(
        t[["a"]], t.b, sample_weight=weights, random_state=0
    )[0][0],
}


def survey(transform):
    """Independent in the population. Rows with both high were sampled six times as often."""
    rng = np.random.default_rng(0)
    a, b, c = rng.normal(size=(3, 7000))
    chance = np.where((a > 0.3) & (b > 0.3), 1, 1 / 6)
    table = pd.DataFrame({"a": a, "b": b, "c": c}).apply(transform).assign(w=1 / chance)
    return table[rng.random(7000) < chance].reset_index(drop=True)


def donors(seed, n_columns=2):
    rng = np.random.default_rng(seed)
    donor = rng.permutation(np.arange(500) // 20)
    return rng.normal(size=(25, n_columns))[donor] + 0.5 * rng.normal(size=(500, n_columns)), donor


@pytest.mark.parametrize("name", INFORMATION)
def test_weights_give_the_populations_value(name):
    table = survey(lambda column: column > 0.3)
    assert INFORMATION[name](table) > 0.06
    assert INFORMATION[name](table, weights=table.w) == pytest.approx(0, abs=0.004)


def test_weights_serve_measurements_and_the_test():
    table = survey(np.exp)
    plain = {"x": "a", "y": "b", "given": "c", "data": table, **RUN}
    assert fl.independence_test(**plain).pvalue < 1e-9
    assert fl.independence_test(**plain, weights="w").pvalue > 0.02
    assert fl.mutual_information(**plain, weights="w").value < 0.01


def test_weights_recover_a_link_and_their_unit_does_not_matter():
    rng = np.random.default_rng(0)
    x, e = rng.normal(size=(2, 6000))
    chance = np.where(np.abs(e) < 0.7, 1, 0.25)
    x, y, weights = np.array([x, x + e, 1 / chance])[:, rng.random(6000) < chance]
    found, scaled = (fl.mutual_information(x, y, weights=w, **RUN) for w in (weights, 64 * weights))
    assert found.value == pytest.approx(math.log(2) / 2, abs=0.04)
    assert scaled.value == pytest.approx(found.value)
    assert fl.mutual_information(x, y, **RUN).value > 0.5


def test_divergence_takes_weights_for_each_sample():
    table, population = survey(lambda c: c > 0.3), np.random.default_rng(1).normal(size=3000) > 0.3
    assert fl.divergence(table.a, population, **RUN).value > 0.08
    assert fl.divergence(table.a, population, weights=(table.w, None), **RUN).value < 0.004


@pytest.mark.parametrize("name", ["estimate", "rank", "entropy", "scikit-learn"])
@pytest.mark.parametrize(
    ("bad", "message"), [(-1.0, "negative"), (np.nan, "missing"), (None, "zero")]
)
def test_bad_weights_are_named(name, bad, message):
    table = survey(np.round)
    weights = np.zeros(len(table)) if bad is None else np.r_[bad, table.w[1:]]
    with pytest.raises(fl.InputError, match=message):
        INFORMATION[name](table, weights=weights)


@pytest.mark.parametrize("estimator", ["ksg", "classifier"])
def test_an_estimator_that_cannot_honour_weights_says_so(estimator):
    with pytest.raises(fl.InputError, match=f"'{estimator}' cannot honour weights"):
        fl.mutual_information("a", "b", data=survey(np.exp), weights="w", estimator=estimator)


def test_groups_are_the_independent_units():
    values, donor = donors(0, 21)
    by_row, by_donor = (fl.rank(values, target=0, groups=groups, **RUN) for groups in (None, donor))
    assert len(by_row.selected) > 10 and not by_donor.selected
    assert np.sum(by_donor.lows > 0) <= 2
    scores = information_scores(values[:, 1:], values[:, 0], groups=donor, random_state=0)
    assert np.sort(scores[1]) == pytest.approx(np.sort(by_donor.pvalues))


def test_a_link_between_groups_is_found_and_its_interval_is_wider():
    values, donor = donors(1)
    x, y = values[:, 0], values.sum(axis=1)
    by_row, by_donor = (fl.mutual_information(x, y, groups=g, **RUN) for g in (None, donor))
    assert fl.independence_test(x, y, groups=donor, **RUN).pvalue < 0.02
    assert by_donor.interval[0] < math.log(2) / 2 < by_donor.interval[1]
    assert by_donor.stderr > 2 * by_row.stderr


def test_groups_and_weights_are_routed_through_a_grid_search():
    values, donor = donors(2, 3)
    with config_context(enable_metadata_routing=True):
        selector = ForwardSelector(1, random_state=0).set_fit_request(groups=True)
        pipeline = make_pipeline(selector, LogisticRegression())
        search = GridSearchCV(pipeline, {"logisticregression__C": [1]}, cv=GroupKFold(2))
        search.fit(values, values[:, 1] > 0, groups=donor)
    chosen = search.best_estimator_[0]
    assert chosen.selected_.tolist() == [1]
    assert chosen.pvalues_[0] > 1e9 * ForwardSelector(1).fit(values, values[:, 1] > 0).pvalues_[0]


def test_a_sorted_target_of_sixty_class_numbers_is_read_as_classes():
    rng, classes = np.random.default_rng(0), np.arange(1200) // 20
    features = np.c_[rng.normal(size=60)[classes], np.zeros(1200)] + 0.3 * rng.normal(
        size=(1200, 2)
    )
    whole, text = (
        information_scores(features, y, random_state=0) for y in (classes, classes.astype(str))
    )
    assert whole[0] == pytest.approx(text[0], abs=0.02)
    assert whole[0][0] > 0.9 and whole[1][0] < 1e-9 < whole[1][1]


@pytest.mark.parametrize(
    "command",
    [
        "mi --x a --y b",
        "test --x a --y b",
        "rank --target b",
        "matrix",
        "entropy --x a",
        "total-correlation",
        "decompose --first a --second c --target b",
    ],
)
def test_commands_take_the_design_of_the_rows(command, tmp_path):
    table = survey(lambda column: column > 0.3).assign(site=lambda t: t.index % 40)
    table.to_csv(tmp_path / "survey.csv", index=False)
    name, *flags = command.split()
    rows = ["--weights", "w", "--groups", "site", "--json"]
    result = CliRunner().invoke(main, [name, str(tmp_path / "survey.csv"), *flags, *rows])
    assert result.exit_code == 0, result.output
    settings = json.loads(result.stdout)["settings"]
    assert settings["n_groups"] == 40
    assert settings["effective_rows"] == pytest.approx(
        table.w.sum() ** 2 / (table.w**2).sum(), abs=1
    )
