import json

import numpy as np
import pytest
from matplotlib.figure import Figure

import infoflow as fl

Z, A, NOISE = np.random.default_rng(0).normal(size=(3, 1500))
X = Z + A


def effect_of(x, y, **options):
    found = fl.mutual_information(x, y, rng=0, estimator=fl.Density(networks=False), **options)
    return {name: own if name == "shares" else np.array(own) for name, own in found.effect.items()}


def draw(estimate):
    return fl.plot(estimate, kind="effect", ax=Figure().subplots())


def test_the_centre_is_the_effect_once_the_conditions_are_allowed_for():
    effect = effect_of(X, 100 + 10 * np.sin(X) - 30 * Z + 5 * NOISE, given=Z)
    expected = 100 + 10 * np.sin(effect["x"]) - 30 * Z.mean()
    assert effect["centre"] == pytest.approx(expected, abs=2.5)
    assert np.median(effect["high"] - effect["low"]) == pytest.approx(10, rel=0.15)


def test_the_spread_follows_x_and_not_the_conditions():
    own = effect_of(X, Z + NOISE * np.exp(X / 3), given=Z)
    assert (own["high"] - own["centre"])[2:-2] == pytest.approx(np.exp(own["x"][2:-2] / 3), rel=0.3)
    other = effect_of(X, X + NOISE * np.exp(Z / 2), given=Z)
    widths = other["high"] - other["low"]
    assert widths[-5:].mean() / widths[:5].mean() == pytest.approx(1, abs=0.25)


def test_a_skewed_target_is_in_its_own_units_whichever_side_the_model_puts_first():
    effect = effect_of(A, np.exp(A + NOISE / 2))
    assert effect["centre"][1:-1] == pytest.approx(np.exp(effect["x"][1:-1]), rel=0.2)
    back = effect_of(A + NOISE, A)
    assert back["centre"] == pytest.approx(back["x"] / 2, abs=0.25)


def test_categories_on_either_side():
    words = np.where(X > 0, "$high", "low")
    estimate = fl.mutual_information(words, 2 * (X > 0) - 4 * Z + NOISE, given=Z, rng=0)
    ax = draw(estimate)
    assert [label.get_text() for label in ax.get_xticklabels()] == ["$high", "low"]
    assert -np.diff(ax.lines[0].get_ydata()) == pytest.approx(2, abs=0.3)
    shares = effect_of(A.round().clip(-1, 1), A + NOISE > 0)["shares"]
    assert shares["True"][2] == pytest.approx(np.mean((A + NOISE)[A > 0.5] > 0))
    assert np.ptp(effect_of(X, Z + NOISE > 0, given=Z)["shares"]["True"]) < 0.25


def test_kept_gaps_leave_x_in_its_own_units():
    stars = np.where(NOISE > 1, np.nan, A.round().clip(-2, 2))
    assert effect_of(stars, X, nan_policy="keep")["x"].tolist() == [-2, -1, 0, 1, 2]


def test_a_loaded_result_draws_it_and_holds_no_row(tmp_path):
    y = np.abs(A) + NOISE
    estimate = fl.mutual_information(A, y, rng=0)
    estimate.to("bits").save(path := tmp_path / "estimate.json")
    assert draw(fl.load(path)).lines[0].get_ydata().tolist() == estimate.effect["centre"]
    stored = json.loads(path.read_text())["effect"]
    assert min(stored["counts"]) >= 5
    assert not np.isin(list(stored.values()), np.r_[A, y]).any()


def test_other_estimates_say_what_it_needs():
    named = fl.mutual_information(A, X, estimator="gaussian")
    for estimate in (named, fl.mutual_information(np.c_[A, NOISE], X, rng=0)):
        with pytest.raises(fl.InputError, match="one column and one other"):
            draw(estimate)
