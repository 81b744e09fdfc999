import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import infoflow as fl
from infoflow._core import Model


@pytest.fixture(scope="module")
def houses():
    rng, n_rows = np.random.default_rng(0), 600
    area, noise, luck = rng.normal(size=(3, n_rows))
    district, days = rng.integers(4, size=n_rows), rng.integers(2000, size=n_rows)
    return pd.DataFrame(
        {
            "id": np.arange(n_rows),
            "address": [f"{row} Elm Street" for row in range(n_rows)],
            "country": "NZ",
            "noise": noise,
            "area": area,
            "rooms": np.where(np.arange(n_rows) % 5, area + 0.7 * rng.normal(size=n_rows), np.nan),
            "district": np.array(["north", "east", "south", "west"])[district],
            "sold": np.datetime64("2020-01-01") + days,
            "price": 2 * area + np.array([0, 2, -1, 1])[district] + days / 800 + 0.5 * luck,
        }
    )


def test_a_table_is_taken_as_it_comes(houses):
    found = fl.rank(houses, target="price", rng=0)
    assert found.selected == ("area", "rooms", "district", "sold")
    assert found.skipped == {
        "id": "looks like an ID",
        "address": "looks like an ID",
        "country": "constant",
    }
    assert found.row_counts.tolist() == [600] * 5 and found.settings["gaps_kept"] == ["rooms"]
    assert found.adjusted_pvalues == pytest.approx(stats.false_discovery_control(found.pvalues))
    assert found.to_frame().columns[:7].tolist() == [
        *("feature", "value", "low", "high", "pvalue", "adjusted_pvalue", "n_samples")
    ]
    assert not found.warnings


def test_a_column_is_measured_alike_in_any_company_and_any_frame(houses):
    whole = fl.rank(houses, target="price", rng=0).to_frame().set_index("feature")
    few = pl.from_pandas(houses[["price", "district", "rooms"]])
    with ThreadPoolExecutor(2) as pool:
        found = fl.rank(few, target="price", rng=0, executor=pool)
    np.testing.assert_array_equal(found.values, whole.value[["rooms", "district"]])


def test_a_condition_explains_its_echo_away(houses):
    found = fl.rank(houses, target="price", given="area", columns=["rooms", "district"], rng=0)
    assert found.features == ("district", "rooms") and found.selected == ("district",)
    assert found.lows[0] > 0.3 and found.highs[1] < 0.05


def test_a_conditional_value_is_the_partial_correlations():
    x, z, noise = np.random.default_rng(0).normal(size=(3, 2000))
    found = fl.rank({"x": x + z}, target=x + noise + z**2, given=z, rng=0)
    assert found.values[0] == pytest.approx(math.log(2) / 2, abs=0.05)


def test_forward_selection_passes_over_echoes_and_stops(houses):
    found = fl.rank(houses, target="price", method="forward", rng=0)
    assert found.features == found.selected == ("area", "district", "sold")
    # By the chain rule, the steps add up to the information of all three.
    assert found.values.sum() == pytest.approx(math.log(houses.price.std() / 0.5), abs=0.2)
    first = fl.rank(houses, target="price", method="forward", max_features=1, rng=0)
    assert first.features == ("area",)


def test_forward_selection_may_choose_nothing(houses):
    found = fl.rank(houses, target="noise", method="forward", rng=0)
    assert found.features == () and found.to_frame().empty


def test_a_named_estimator_gives_its_own_value(houses):
    found = fl.rank(houses, target="price", columns="area", estimator="gaussian", rng=0)
    alone = fl.mutual_information("area", "price", data=houses, estimator="gaussian")
    assert (found.estimator, found.values[0]) == ("gaussian", pytest.approx(alone.value))


def test_a_run_that_was_stopped_carries_on(houses, tmp_path, monkeypatch):
    options = {"target": "price", "n_jobs": 1, "checkpoint": tmp_path / "work"}
    ask, seen = Model.ask, []

    def stopping_once(model, sample, *others):
        seen.append(sample.x[0].name)
        if len(seen) == 3:
            raise KeyboardInterrupt
        return ask(model, sample, *others)

    monkeypatch.setattr(Model, "ask", stopping_once)
    with pytest.raises(KeyboardInterrupt):
        fl.rank(houses, **options)
    resumed = fl.rank(houses, **options)
    assert seen == ["noise", "area", "rooms", "rooms", "district", "sold"]
    assert resumed == fl.rank(houses, target="price", rng=resumed.seed)
    with pytest.raises(fl.InputError, match="other data"):
        fl.rank(houses[1:], **options)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"target": "prize"}, "'price'"),
        ({"target": "country"}, "constant"),
        ({"target": "address"}, "address"),
        ({"target": np.ones(5)}, "rows"),
        ({"given": "price"}, "both the target and a condition"),
        ({"nan_policy": "raise"}, "'rooms'"),
        ({"columns": ["country"]}, "too few columns"),
        ({"method": "backward"}, "method"),
        ({"max_features": 2}, "forward"),
        ({"alpha": 5}, "alpha"),
    ],
)
def test_bad_input_is_named(houses, options, cause):
    with pytest.raises(fl.InputError, match=cause):
        fl.rank(houses, **{"target": "price"} | options)


def test_torch_is_never_loaded():
    code = """
import sys, numpy as np, infoflow as fl
table = np.random.default_rng(0).normal(size=(200, 3)).cumsum(axis=1)
fl.rank(table, target=2), fl.pairwise(table), fl.pairwise(table, given="rest")
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)
