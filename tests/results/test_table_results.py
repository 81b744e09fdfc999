"""Rankings, matrices and decompositions as files, pictures and pages."""

import csv
import math

import matplotlib.pyplot as plt
import numpy as np
import pytest
from report_examples import Page

import infoflow as fl

HOSTILE = "=<b>$x_$"


@pytest.fixture(scope="module")
def results():
    u, v, *noise = np.random.default_rng(0).normal(size=(5, 300))
    table = {HOSTILE: u, "v": v, "u2": u + noise[0], "v2": v + noise[1], "one": np.ones(300)}
    options = {"data": table, "estimator": "gaussian", "rng": 0}
    return {
        "ranking": fl.rank(table, target={"high": u + noise[2] > 0}, rng=0),
        "matrix": fl.pairwise(table, rng=0),
        "parts": fl.decompose(HOSTILE, "v", "u2", **options),
        "entropy": fl.entropy("u2", given="v", **options),
        "total": fl.total_correlation(["v", "u2", "v2"], **options),
        "divergence": fl.divergence("v", "v2", **options),
    }


def test_each_is_saved_whole_and_converts_there_and_back(results, tmp_path):
    for result in results.values():
        result.to("bits").save(tmp_path / "result.json")
        loaded = fl.load(tmp_path / "result.json")
        assert loaded.to_dict() == result.to("bits").to_dict() and "bits" in repr(loaded)


def test_bits_change_amounts_and_not_shares(results):
    ranking, parts = results["ranking"], results["parts"]
    assert ranking.to("bits").highs == pytest.approx(ranking.highs / math.log(2))
    assert ranking.to("bits").shares == pytest.approx(ranking.shares)
    first = parts.to("bits").unique[0]
    assert (first.value, first.unit) == (pytest.approx(parts.unique[0].value / math.log(2)), "bits")


def test_methods_tell_what_was_run(results):
    x, z, noise = np.random.default_rng(0).normal(size=(3, 200))
    table, gaps = {"x": x, "z": z, "y": x + z + noise}, np.where(noise > 2, np.nan, x)
    named = fl.rank(
        table | {"x": gaps}, target="y", estimator="gaussian", correction="holm", nan_policy="omit"
    )
    cases = [
        (results["ranking"], ["about high", "Shah, R.", "Hochberg, Y.", "skipped 1"], "Holm"),
        (results["matrix"], ["each two of 4 columns", "Shah, R."], "stepwise"),
        (results["parts"], ["about u2", "Barrett, A.", "Ince, R."], "Hochberg"),
        (fl.pairwise(table, given="rest", rng=0), ["given all the others", "Shah, R."], "Ross"),
        (fl.rank(table, target="y", method="forward", rng=0), ["2 of 2", "Shah, R."], "Hochberg"),
        (named, ["Ince, R.", "Holm, S.", f"at least {np.sum(noise <= 2)}"], "Ross"),
    ]
    for result, said, unsaid in cases:
        text = result.methods()
        assert [words for words in said if words not in text] == [] and unsaid not in text


def test_a_name_is_no_formula_in_a_spreadsheet(results, tmp_path):
    results["ranking"].to_csv(tmp_path / "ranking.csv")
    with (tmp_path / "ranking.csv").open(encoding="utf-8-sig") as file:
        first = next(csv.DictReader(file))
    assert first["feature"] == f"'{HOSTILE}"
    assert float(first["value"]) == results["ranking"].values[0]


def test_bars_are_the_values_and_the_heat_map_is_clustered(results):
    bars, heat_map = fl.plot(results["ranking"]), fl.plot(results["matrix"])
    assert [bar.get_width() for bar in bars.patches] == results["ranking"].values.tolist()
    names = [label.get_text() for label in heat_map.get_yticklabels()]
    assert {"v", "v2"} in (set(names[:2]), set(names[2:]))
    plt.close("all")


def test_a_report_has_a_section_for_each(results, tmp_path):
    fl.report(list(results.values()), tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    assert not page.all("b") and ["one", "constant"] in page.rows
    assert f"the first is {HOSTILE}, with {results['ranking'].values[0]:.4f} nats" in page.text
    assert "Of 6 pairs among 4 columns, 2 can be shown to be dependent" in page.text
    for name in ("entropy", "total", "divergence"):
        assert f"{results[name].value:.4f} nats" in page.text
