import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from series_examples import chain

import infoflow as fl
from infoflow._cli import main

FRAME = pd.DataFrame(
    {"when": pd.date_range("2024-01-01", periods=240, freq="h"), "trial": np.arange(240) // 80}
    | chain(240)
)
PAIR = ["directed", "--source", "a", "--target", "b"]
SAME = {"lags": 2, "estimator": "gaussian", "rng": 0}


@pytest.fixture
def run(tmp_path):
    def invoke(command, *flags, frame=FRAME):
        frame.to_csv(tmp_path / "data.csv", index=False)
        usual = [str(tmp_path / "data.csv"), "--lags=2", "--estimator=gaussian", "--seed=0"]
        return CliRunner().invoke(main, [command, *usual, *map(str, flags)])

    return invoke


def test_directed_prints_the_librarys_result(run):
    expected = fl.directed_information(
        "a", "b", given="c", groups="trial", instantaneous=True, data=FRAME, **SAME
    )
    flags = [*PAIR, "--given", "c", "--groups", "trial", "--instantaneous"]
    assert json.loads(run(*flags, "--json").stdout) == expected.to_dict()
    assert run(*flags).stdout.startswith(f"I(a -> b || c) = {expected.value:.4f} nats")


def test_time_sorts_the_file_and_stops_lags_at_a_night(run):
    days = FRAME[FRAME.when.dt.hour < 12]
    expected = fl.directed_information("a", "b", groups=days.when.dt.day, data=days, **SAME)
    printed = run(*PAIR, "--time", "when", "--json", frame=days[::-1])
    found = json.loads(printed.stdout)
    assert (found["value"], found["n_samples"]) == (expected.value, 100)
    assert "Lags stop at 9 gaps" in printed.stderr


@pytest.mark.parametrize("command", [PAIR, ["graph"], ["graph", "--columns", "a,b"]])
def test_a_missing_row_is_named_though_no_time_was_given(run, command):
    printed = run(*command, frame=FRAME.drop(index=5, columns="trial"))
    assert printed.exit_code == 0
    assert "column 'when' shows 1 gap" in printed.stderr and "2024-01-01 04:00" in printed.stderr


def test_an_unnamed_index_of_dates_is_watched_and_can_be_the_time(run):
    frame = FRAME.drop(index=5, columns="trial").rename(columns={"when": ""})
    assert "column 'index' shows 1 gap" in run("graph", frame=frame).stderr
    found = json.loads(run("graph", "--time", "index", "--json", frame=frame).stdout)
    assert (found["nodes"], found["n_samples"]) == (["a", "b", "c"], 235)


def test_a_gap_code_is_named_once_and_kept_in_the_result(run):
    frame = FRAME.assign(a=FRAME.a.mask(FRAME.c > 1, -999))
    printed = run(*PAIR, "--json", "--nan-policy", "omit", frame=frame)
    assert printed.stderr.count("-999 in 'a'") == 1 and "-999 in 'a'" in printed.stdout


def test_graph_prints_and_exports_the_librarys_result(run, tmp_path):
    expected = fl.directed_information_graph(FRAME, time="when", groups="trial", alpha=0.01, **SAME)
    flags = ["graph", "--groups", "trial", "--alpha", 0.01, "--checkpoint", tmp_path / "run"]
    assert json.loads(run(*flags, "--json").stdout) == expected.to_dict()
    files = ["--csv", tmp_path / "links.csv", "--graphml", tmp_path / "graph.graphml"]
    printed = run(*flags, *files, "--unit", "bits").stdout
    bits = expected.to("bits")
    assert f"a -> b   {bits.values[0, 1]:.4f} bits" in printed
    np.testing.assert_allclose(pd.read_csv(tmp_path / "links.csv").value, bits.to_frame().value)
    assert set(nx.read_graphml(tmp_path / "graph.graphml").edges) == set(expected.edges)
    assert "other settings: lags was 2" in run(*flags, "--lags", 1).stderr


def test_too_few_resamples_are_named_once_and_before_any_work(run, monkeypatch):
    assert run("graph", "--groups", "trial", "--n-resamples", 5).stderr.count("too coarse") == 1
    monkeypatch.setattr("infoflow._independence.links.decide_sample", None)
    assert "too coarse" in run("graph", "--groups", "trial", "--n-resamples", 5).stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([*PAIR, "--lags", 500], "too long for a series of 240 rows"),
        ([*PAIR, "--lags", "two"], "whole number or 'auto'"),
        ([*PAIR, "--time", "trial"], "repeated"),
        (["graph", "--columns", "a"], "at least two series"),
        (["graph", "--checkpoint", "no/such/folder"], "does not exist"),
    ],
)
def test_bad_input_exits_with_2(run, flags, message):
    printed = run(*flags)
    assert printed.exit_code == 2 and message in printed.stderr and not printed.stdout


def test_adjust_for_takes_words_and_periods(run):
    expected = fl.directed_information("a", "b", adjust_for=["trend", 24], data=FRAME, **SAME)
    assert json.loads(run(*PAIR, "--adjust-for", "24,trend", "--json").stdout) == expected.to_dict()
    rising = FRAME.assign(a=FRAME.a + np.arange(240) / 20)
    assert "Taken out: a trend" in run(*PAIR, frame=rising).stderr
    assert "Taken out" not in run(*PAIR, "--adjust-for", "none", frame=rising).stderr
    refused = run("graph", "--adjust-for", "season")
    assert refused.exit_code == 2 and "trend, groups or a period" in refused.stderr


def test_graph_takes_lists_of_lags_and_what_the_user_knows(run):
    known = {"targets": ["b", "c"], "forbidden": [("a", "c")], "threshold": 0.05, "target_lags": 1}
    expected = fl.directed_information_graph(
        FRAME[["a", "b", "c"]], **SAME | known | {"lags": [1, 3]}
    )
    flags = (
        "--columns a,b,c --lags 1,3 --target-lags 1 --targets b,c --forbidden a,c --threshold .05"
    )
    assert json.loads(run("graph", *flags.split(), "--json").stdout) == expected.to_dict()
    assert "2 of 3" in (printed := run("graph", *flags.split()).stdout) and "lag 1" in printed


def test_storage_prints_the_librarys_result(run):
    expected = fl.information_storage("b", data=FRAME, **SAME)
    assert json.loads(run("storage", "--x", "b", "--json").stdout) == expected.to_dict()
    assert run("storage", "--x", "b").stdout.startswith("Storage of b = ")


def test_lag_scan_prints_and_exports_the_librarys_result(tmp_path):
    FRAME.to_csv(path := tmp_path / "data.csv", index=False)
    expected = fl.lag_scan("a", "c", data=FRAME, max_lag=4, rng=0)
    line = ["lag-scan", str(path), "--source=a", "--target=c", "--max-lag=4", "--seed=0"]
    assert json.loads(CliRunner().invoke(main, [*line, "--json"]).stdout) == expected.to_dict()
    printed = CliRunner().invoke(main, [*line, f"--csv={tmp_path / 'lags.csv'}"]).stdout
    assert printed.startswith("I(a -> c) peaks at lag 2")
    np.testing.assert_allclose(pd.read_csv(tmp_path / "lags.csv").value, expected.values)
