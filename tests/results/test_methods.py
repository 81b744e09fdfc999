"""The methods paragraph says what a call ran, and nothing that it did not."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

import infoflow as fl

pytestmark = pytest.mark.filterwarnings("ignore::infoflow.EstimationWarning")

N_ROWS = 200
_RNG = np.random.default_rng(0)
_AGE = _RNG.normal(size=N_ROWS)
DATA = {
    "age": _AGE,
    "dose": _AGE + _RNG.normal(size=N_ROWS),
    "pulse": _AGE + _RNG.normal(size=N_ROWS),
    "site": np.arange(N_ROWS) // 10,
    "coin": _RNG.choice(["heads", "tails"], N_ROWS),
    "die": _RNG.choice(list("abcdef"), N_ROWS),
    "card": _RNG.choice(list("wxyz"), N_ROWS),
}
DATA["effect"] = DATA["dose"] + _RNG.normal(size=N_ROWS)
DATA["face"] = np.where(_RNG.random(N_ROWS) < 0.5, DATA["die"], "a")
SIDES = {"x": "dose", "y": "pulse", "given": "age", "data": DATA, "rng": 7}


def check(result, said, unsaid):
    paragraph, _, works = result.methods().partition("\n\n")
    assert [words for words in said if words not in paragraph] == []
    assert [words for words in unsaid if words in paragraph] == []
    years = re.findall(r"(?<=[a-z.] )\(?((?:19|20)\d\d)[);]", paragraph)
    assert set(years) == set(re.findall(r" \((\d{4})\)\. ", works))


@pytest.mark.parametrize(
    ("options", "said", "unsaid"),
    [
        ({}, ["I(dose; pulse | age)", "200 rows", "implies", "seed 7"], ["Wilks"]),
        ({"y": "effect"}, ["stepwise regressions", "Wilks"], ["Bishop", "implies"]),
        ({"given": None}, ["the mutual information I(dose; pulse),"], ["conditions"]),
        ({"groups": "site"}, ["Each of 20 groups"], ["autocorrelation"]),
        ({"serial": True}, ["autocorrelation"], ["groups"]),
        ({"estimator": fl.KSG(k=7)}, ["k = 7", "Frenzel"], ["Chernozhukov"]),
        ({"estimator": fl.KSG(scale=False), "given": None}, ["Kraskov"], ["Frenzel", "ranks"]),
        ({"estimator": fl.Gaussian(copula=False)}, ["a Gaussian model"], ["copula"]),
        ({"x": "face", "y": "die", "given": None}, ["Grassberger"], ["regression"]),
        ({"y": "dose"}, ["No model was fitted", "1 warning"], ["folds"]),
        (
            {"estimator": fl.Classifier.as_published(k=3, n_trials=1, epochs=2)},
            ["k = 3", "2 epochs", "1 trial,", "τ = 0.0001", "No interval"],
            ["Gaussian"],
        ),
    ],
)
def test_an_estimate(options, said, unsaid):
    check(fl.mutual_information(**SIDES | options), said, unsaid)


@pytest.mark.parametrize(
    ("options", "said", "unsaid"),
    [
        ({}, ["of dose and pulse given age", "Shah and Peters", "gamma"], ["permutation"]),
        ({"n_resamples": 9}, ["Shah and Peters", "9 permutations of the residuals"], ["gamma"]),
        ({"serial": True}, ["Bartlett"], ["group"]),
        ({"threshold": 0.1}, ["exceeds 0.1 nats", "Wald", "Shah"], ["'auto'"]),
        ({"estimator": "gaussian"}, ["Wilks"], ["Shah"]),
        ({"estimator": "ksg", "n_resamples": 9}, ["Kraskov", "9 local permutations"], ["Shah"]),
        ({"x": "coin", "y": "die", "given": None}, ["G tests"], ["permutation"]),
        ({"x": "card", "y": "die", "given": None, "n_resamples": 9}, ["9 permutations"], ["Shah"]),
    ],
)
def test_a_test(options, said, unsaid):
    check(fl.independence_test(**SIDES | options), said, unsaid)


def test_a_series_names_its_lags_and_its_quantity():
    options = {"data": DATA, "estimator": "gaussian", "lags": 3}
    found = fl.directed_information("dose", "pulse", adjust_for=["trend", 12], **options)
    check(found, ["Schreiber", "lags 1 to 3", "cycle of 12 steps"], ["present"])
    found = fl.directed_information("dose", "pulse", instantaneous=True, **options)
    check(found, ["Massey", "present"], ["Schreiber", "adjusted"])


def test_omitted_rows_and_the_unit_are_told():
    data = DATA | {"dose": np.where(np.arange(N_ROWS) < 3, np.nan, DATA["dose"])}
    found = fl.mutual_information(**SIDES | {"data": data}, estimator="gaussian", nan_policy="omit")
    check(found.to("bits"), ["in bits, from 197 rows", "omitted 3 rows"], ["nats"])


def test_a_saved_result_keeps_the_release_that_computed_it(tmp_path):
    found = fl.smoothed_entropy(DATA["age"], sigma=0.5, rng=0)
    (tmp_path / "old.json").write_text(json.dumps(found.to_dict() | {"infoflow_version": "0.0.9"}))
    loaded = fl.load(tmp_path / "old.json")
    assert loaded == found
    assert loaded.methods() == found.methods().replace(fl.__version__, "0.0.9")
    check(loaded.to("bits"), ["infoflow 0.0.9", "σ = 0.5", "Goldfeld"], [])


def test_an_earlier_default_is_not_described_as_todays():
    found = fl.load(Path(__file__).with_name("format_1") / "estimate.json")
    check(found, ["An earlier release"], ["stepwise"])
