import math
import warnings

import numpy as np
import pytest
import torch

import infoflow as fl
from infoflow.datasets import gaussian_chain

pytestmark = pytest.mark.filterwarnings("error::infoflow.EstimationWarning")


def classify(x, y, z=None, rng=0, **options):
    estimator = fl.Classifier(**{"n_trials": 2, "epochs": 4} | options)
    return fl.mutual_information(x, y, given=z, estimator=estimator, rng=rng, n_jobs=1)


def pair(n_rows, rho=0.6):
    x, noise = np.random.default_rng(0).normal(size=(2, n_rows))
    return x, rho * x + math.sqrt(1 - rho**2) * noise


def test_all_three_bounds_find_the_chain():
    chain = gaussian_chain(8000, dim=2, rng=0)
    found = classify(chain.x, chain.y, chain.z, bound="dv")
    expected = dict.fromkeys(("dv", "nwj", "ldr"), chain.truth)
    assert found.alternatives == pytest.approx(expected, abs=0.15)
    assert found.value == found.alternatives["dv"]
    assert found.pointwise is None


def test_distant_neighbours_bring_no_bias():
    """In five dimensions a neighbour's raw x is several noise widths from this row's."""
    chain = gaussian_chain(3000, dim=5, quantity="x;z|y", rng=0)
    found = classify(chain.x, chain.y, chain.z, epochs=30)
    assert max(map(abs, found.alternatives.values())) < 0.01


@pytest.mark.parametrize("product_ratio", [1, 3])
def test_a_network_finds_what_no_correlation_shows(product_ratio):
    x, y = pair(5000, rho=0.8)
    z = np.random.default_rng(1).normal(size=5000)
    found = classify(x, np.sign(z) * y, z, epochs=40, product_ratio=product_ratio)

    assert found.value == pytest.approx(-math.log(0.6), abs=0.08)
    assert found.is_lower_estimate and "a lower estimate" in repr(found)
    assert 0.35 < found.interval[0] < -math.log(0.6) and found.interval[1] == math.inf
    epochs, curves = found.trace["epoch"], found.trace["ldr"]
    assert curves.shape == (2, len(epochs))
    assert epochs[0] == 0 and (np.diff(epochs) > 0).all()
    assert curves[:, 0].mean() < 0.05 and curves[:, -1].mean() > 0.35


def test_stops_early_when_there_is_nothing_to_learn():
    found = classify(*pair(4000), epochs=10_000)
    assert [trial["model"] for trial in found.diagnostics["trials"]] == ["gaussian"] * 2
    assert found.trace["epoch"][-1] < 200
    assert not found.is_lower_estimate
    assert found.interval[0] < -math.log(0.8) < found.interval[1] < found.interval[0] + 0.06


@pytest.mark.parametrize(
    "change", [lambda x: 1e-20 * x, lambda x: x + 1e12, lambda x: np.exp(6 * x)]
)
def test_the_scale_of_a_column_does_not_matter(change):
    x, y = pair(1000)
    assert classify(change(x), y).value == pytest.approx(classify(x, y).value, abs=0.01)


def test_a_category_against_itself_gives_its_entropy():
    labels = np.array(list("abcd"))[np.arange(2000) % 4]
    assert classify(labels, labels).value == pytest.approx(math.log(4), abs=0.04)


def test_a_category_as_the_condition():
    x, y = pair(3000)
    classes = np.arange(3000) % 4
    found = classify(x + classes**2, y - 2 * classes, classes.astype(str))
    assert found.value == pytest.approx(-math.log(0.8), abs=0.03)


def test_warns_at_the_ceiling_that_tau_sets():
    with pytest.warns(fl.EstimationWarning, match="ceiling of 2.94 nats that tau=0.05"):
        found = classify(*pair(1000, rho=0.9999), tau=0.05)
    assert 2.8 < found.value <= math.log(19)
    assert found.interval is None


def test_warns_when_columns_outrun_the_rows():
    x, y = (it.reshape(1000, 20) for it in pair(20_000))
    with pytest.warns(fl.EstimationWarning, match="may be (far off|too low)"):
        classify(x, y)


def test_an_odd_number_of_trials_is_averaged():
    found = classify(*pair(500), n_trials=3)
    assert found.value == pytest.approx(np.mean([it["ldr"] for it in found.diagnostics["trials"]]))
    assert len(found.trace["ldr"]) == 3


def test_the_recorded_seed_replays_the_call_even_without_gradients():
    first = classify(*pair(500), rng=None)
    with torch.no_grad():
        assert classify(*pair(500), rng=first.seed) == first


@pytest.mark.parametrize("schedule", ["tuned", "published"])
def test_runs_on_the_fewest_rows_that_it_asks_for(schedule):
    x, y, z = np.random.default_rng(0).normal(size=(3, 105))
    with warnings.catch_warnings(action="ignore", category=fl.EstimationWarning):
        assert math.isfinite(classify(x, y, z, k=20, schedule=schedule).value)
    with pytest.raises(fl.InputError, match="at least 105 here, and there are 104"):
        classify(x[1:], y[1:], z[1:], k=20, schedule=schedule)


@pytest.mark.parametrize(
    "options",
    [
        {"k": 0},
        {"tau": 0.5},
        {"tau": 0.2, "product_ratio": 9},
        {"n_trials": 1.5},
        {"bound": "mine"},
        {"hidden": 64},
        {"hidden": (64, 0)},
        {"epochs": 0},
        {"learning_rate": math.nan},
        {"batch_size": -1},
        {"product_ratio": 0},
        {"schedule": "fast"},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises(fl.InputError, match=f"{next(iter(options))} must"):
        fl.Classifier(**options)
