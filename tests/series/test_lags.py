"""Lags of links, lag scans and information storage, against laws with known answers."""

import json

import numpy as np
import pytest
from series_examples import ar1, chain
from statsmodels.api import OLS, add_constant
from statsmodels.stats.multitest import multipletests

import infoflow as fl

pytestmark = pytest.mark.filterwarnings("ignore::infoflow.EstimationWarning")

RUN = {"rng": 0, "n_jobs": 1}
HALF_LOG_TWO = np.log(2) / 2


def echo(n, lag, respond=lambda past: past, seed=0):
    source, target = np.random.default_rng(seed).normal(size=(2, n))
    target[lag:] += respond(source[:-lag])
    return source, target


@pytest.mark.parametrize("estimator", ["auto", "gaussian"])
def test_each_link_names_its_lag(estimator):
    data = chain(600)
    data["c"][3:] += data["a"][:-3]
    graph = fl.directed_information_graph(data, lags=4, alpha=0.001, estimator=estimator, **RUN)
    lags = {(row.source, row.target): row.lag for row in graph.to_frame().itertuples()}
    assert {edge: lags[edge] for edge in graph.edges} == {
        ("a", "b"): 1,
        ("b", "c"): 1,
        ("a", "c"): 3,
    }
    assert graph.to_networkx()["a"]["c"]["lag"] == graph.lags[0, 2] == 3


def test_a_link_within_one_step_has_lag_0_both_ways():
    a, b = np.random.default_rng(0).normal(size=(2, 400))
    graph = fl.directed_information_graph({"a": a, "b": a + b}, lags=2, instantaneous=True, **RUN)
    assert graph.lags.tolist() == [[-1, 0], [0, -1]]
    np.testing.assert_allclose(graph.values[graph.adjacency], [HALF_LOG_TWO] * 2, atol=0.08)


def test_listed_lags_are_the_columns_of_grangers_regression():
    source, target = echo(300, 7)
    found = fl.directed_information(
        source, target, lags=[6, 7], target_lags=[2], estimator=fl.Gaussian(copula=False)
    )
    own, others = target[5:-2], [source[1:-6], source[:-7]]
    errors = [OLS(target[7:], add_constant(np.c_[*x])).fit().ssr for x in ([own], [own, *others])]
    assert found.alternatives["plug_in"] == pytest.approx(np.log(errors[0] / errors[1]) / 2)


def test_the_default_reads_a_delay_of_30_in_full():
    found = fl.directed_information(*echo(1000, 30), lags="auto", **RUN)
    assert found.settings["lags"] == 30 and found.value == pytest.approx(HALF_LOG_TWO, abs=0.05)


def test_local_values_are_matched_to_the_rows_of_the_input():
    source, target = np.random.default_rng(0).integers(2, size=(2, 500))
    target[1:] = source[:-1]
    target[300] ^= 1  # the one step at which the source misleads
    times = np.random.default_rng(1).permutation(500)
    found = fl.directed_information(source[times], target[times], lags=1, time=times, **RUN)
    assert times[found.rows].tolist() == list(range(1, 500))
    assert times[found.rows[found.pointwise.argmin()]] == 300


@pytest.mark.parametrize("estimator", ["auto", "gaussian"])
def test_a_scan_peaks_at_the_delay_with_its_value(estimator):
    scan = fl.lag_scan(*echo(2000, 7), max_lag=10, estimator=estimator, **RUN)
    assert scan.lags.tolist() == list(range(1, 11)) and scan.best_lag == 7
    np.testing.assert_allclose(scan.values, HALF_LOG_TWO * (scan.lags == 7), atol=0.04)
    np.testing.assert_allclose(scan.adjusted_pvalues, multipletests(scan.pvalues, method="h")[1])


def test_a_scan_finds_the_delay_of_spikes():
    source, drive = echo(3000, 4, np.abs)
    scan = fl.lag_scan(source, drive > 2.5, max_lag=6, **RUN)
    assert scan.best_lag == 4 and scan.pvalue < 1e-9


def test_a_scan_of_slow_unrelated_series_holds_its_level():
    rng = np.random.default_rng(0)
    scans = [fl.lag_scan(*(ar1(300, 0.9, rng) for _ in "ab"), max_lag=8, **RUN) for _ in range(30)]
    assert sum(scan.pvalue <= 0.05 for scan in scans) <= 4  # more has a chance of 1.6%


def test_a_response_does_not_lead_a_stimulus_with_a_long_memory():
    rng = np.random.default_rng(0)
    spectrum = np.fft.rfft(rng.normal(size=4000)) * (np.arange(2001) < 800)
    sound = np.exp(np.fft.irfft(spectrum) + 0.02 * rng.normal(size=4000))
    spikes = np.roll(sound, 7) + 0.3 * rng.normal(size=4000) > 2
    assert fl.lag_scan(spikes, sound, max_lag=20, **RUN).pvalue > 0.001


def test_a_lag_gets_no_credit_for_a_curve_in_the_targets_own_past():
    source, target = echo(3000, 1)
    for now in range(1, len(target)):
        target[now] += 3 * np.cos(target[now - 1])
    scan = fl.lag_scan(source, target, max_lag=1, target_lags=1, **RUN)
    assert scan.values[0] == pytest.approx(HALF_LOG_TWO, abs=0.05)


def test_a_condition_takes_a_relayed_peak_out_of_a_scan():
    options = {"data": chain(800), "max_lag": 3} | RUN
    relayed = fl.lag_scan("a", "c", **options)
    assert relayed.best_lag == 2 and relayed.pvalue < 1e-9
    assert fl.lag_scan("a", "c", given="b", **options).pvalue > 0.01


def test_a_scan_saves_loads_and_converts(tmp_path):
    scan = fl.lag_scan(*echo(200, 2), max_lag=3, instantaneous=True, **RUN)
    scan.save(tmp_path / "scan.json")
    assert fl.load(tmp_path / "scan.json") == scan and scan.lags[0] == 0
    assert json.loads((tmp_path / "scan.json").read_text())["kind"] == "lag_scan"
    bits = scan.to("bits").to_frame()
    np.testing.assert_allclose(bits[["value", "pvalue"]].T, [scan.values / np.log(2), scan.pvalues])


@pytest.mark.parametrize("max_lag", [0, 2.5, "auto", 200])
def test_a_scan_refuses_a_bad_length(max_lag):
    with pytest.raises(fl.InputError, match=r"max_lag|too long"):
        fl.lag_scan(*echo(100, 1), max_lag=max_lag)


@pytest.mark.parametrize("lags", [1, "auto"])
def test_an_autoregression_stores_what_its_coefficient_says(lags):
    found = fl.information_storage(ar1(3000, 0.8, np.random.default_rng(0)), lags=lags, **RUN)
    assert found.value == pytest.approx(-np.log(1 - 0.8**2) / 2, abs=0.06)
    assert found.settings["lags"] == 1


def test_storage_at_a_listed_lag_leaves_the_others_out():
    series = ar1(5000, 0.8, np.random.default_rng(0))
    found = fl.information_storage(series, lags=[3], estimator="gaussian")
    assert found.value == pytest.approx(-np.log(1 - 0.8**6) / 2, abs=0.03)
