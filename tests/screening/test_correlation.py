from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.stats import spearmanr

import infoflow as fl

Z, A, B, NOISE = np.random.default_rng(0).normal(size=(4, 600))
Y = A**2 - B + 0.5 * NOISE
TABLE = {"bowl": A, "down": np.exp(B), "stars": B.round(), "flag": B > 0, "y": Y}
TABLE["word"] = np.where(B > 0, "high", "low")


def by_feature(ranking):
    return ranking.to_frame().set_index("feature").correlation


@pytest.mark.filterwarnings("ignore:.*The Gaussian model|.*the Gaussian test")
@pytest.mark.parametrize("estimator", ["auto", "gaussian"])
def test_without_conditions_it_is_spearmans(estimator):
    found = by_feature(fl.rank(TABLE, target="y", estimator=estimator, rng=0))
    for name in ("bowl", "down", "stars", "flag"):
        assert found[name] == pytest.approx(spearmanr(TABLE[name], Y).statistic)
    assert abs(found["bowl"]) < 0.1 and np.isnan(found["word"])


def test_conditions_can_turn_the_sign_round_or_remove_it():
    x = 3 * np.tanh(Z) + A
    data = {"x": x, "idle": 3 * Z + 0.5 * B, "flag": x > 0, "z": Z, "y": 6 * Z - A + NOISE}
    found = by_feature(fl.rank(data, target="y", given="z", rng=0))
    assert spearmanr(x, data["y"]).statistic > 0.5
    assert found["x"] == pytest.approx(spearmanr(A, NOISE - A).statistic, abs=0.03)
    assert abs(found["idle"]) < 0.1 and found["flag"] < -0.2


def test_a_kept_gap_has_no_place_in_the_order():
    known = NOISE < 0.5
    data = {name: np.where(known, TABLE[name], np.nan) for name in ("down", "flag")}
    found = by_feature(fl.rank(data | {"y": Y}, target="y", rng=0))
    for name in data:
        assert found[name] == pytest.approx(spearmanr(data[name][known], Y[known]).statistic)


def test_weights_count_as_copies_of_rows():
    weights = 1 + 3 * (A * B > 0)
    found = fl.pairwise({"a": A, "b": B}, weights=weights, rng=0).correlations
    copied = spearmanr(np.repeat(A, weights), np.repeat(B, weights)).statistic
    assert found[0, 1] == found[1, 0] == pytest.approx(copied, abs=0.03)


def test_graphs_have_it_and_draw_a_negative_link_dashed():
    data = {"a": A, "b": NOISE - np.roll(A, 2) + np.roll(B, 1), "c": B}
    for find in (fl.directed_information_graph, fl.discover):
        graph = find(data, lags=2, rng=0)
        links = graph.to_frame().set_index(["source", "target"]).correlation
        assert [links["a", "b"], links["c", "b"]] == pytest.approx([-0.69, 0.69], abs=0.07)
        lines = fl.plot(graph, ax=Figure().subplots()).patches
        assert sorted(line.get_linestyle() for line in lines) == ["-", "--"]


def test_plots_of_tables_show_it():
    data, text = {"down": B, "y": Y}, f"−{-spearmanr(B, Y).statistic:.2f}"
    for result in (fl.rank(data, target="y", rng=0), fl.pairwise(data, rng=0)):
        assert any(text in own.get_text() for own in fl.plot(result, ax=Figure().subplots()).texts)


@pytest.mark.parametrize("name", ["ranking", "matrix", "graph"])
def test_results_that_were_saved_without_it_have_it_empty(name):
    result = fl.load(Path(__file__).parents[1] / "results" / "format_2" / f"{name}.json")
    assert result.to_frame().correlation.isna().all()
