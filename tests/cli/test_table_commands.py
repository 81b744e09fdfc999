"""`rank`, `matrix`, `entropy` without noise, `divergence`, `total-correlation` and `decompose`."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import infoflow as fl
from infoflow._cli import main

A, B, NOISE = np.random.default_rng(0).normal(size=(3, 300)).round(4)
TABLE = pd.DataFrame({"a": A, "b": B, "side": np.where(B > 0, "left", "right"), "y": A + NOISE})
GAUSSIAN = {"data": TABLE, "estimator": "gaussian", "rng": 0}


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def invoke(line, table=TABLE):
        table.to_csv("table.csv", index=False)
        name, *flags = shlex.split(line)
        return CliRunner().invoke(main, [name, "table.csv", "--seed", "0", *flags])

    return invoke


@pytest.mark.parametrize(
    ("line", "call"),
    [
        ("rank --target y", lambda: fl.rank(TABLE, target="y", rng=0)),
        ("matrix", lambda: fl.pairwise(TABLE, rng=0)),
        (
            "matrix --columns a,b,y --given rest --estimator gaussian",
            lambda: fl.pairwise(columns=["a", "b", "y"], given="rest", **GAUSSIAN),
        ),
        ("entropy --x side", lambda: fl.entropy("side", data=TABLE, rng=0)),
        (
            "entropy --x y --given a --estimator gaussian",
            lambda: fl.entropy("y", given="a", **GAUSSIAN),
        ),
        (
            "total-correlation --x a,b,y --estimator gaussian",
            lambda: fl.total_correlation(["a", "b", "y"], **GAUSSIAN),
        ),
        (
            "divergence --p a --q y --estimator gaussian",
            lambda: fl.divergence("a", "y", **GAUSSIAN),
        ),
        (
            "decompose --first a --second b --target y --estimator gaussian",
            lambda: fl.decompose("a", "b", "y", **GAUSSIAN),
        ),
    ],
)
def test_each_gives_the_librarys_result(run, line, call):
    expected = call()
    assert json.loads(run(f"{line} --json").stdout) == expected.to_dict()
    value = expected.to_frame().value[0] if hasattr(expected, "to_frame") else expected.value
    assert f"{value:.4f}" in run(line).stdout


def test_rank_skips_what_it_cannot_measure_and_writes_every_line(run):
    table = TABLE.assign(row=range(300), mixed=[*A[1:], "oops"], a=TABLE.a.mask(B > 1))
    lines = run("rank --target y --top 1 --csv all.csv", table).stdout.splitlines()
    assert lines[2].startswith("* a ") and lines[2].endswith(f" {len(B)}")
    assert "and 2 more" in lines[3]
    assert sorted(line.split(":")[0] for line in lines[4:6]) == ["Skipped mixed", "Skipped row"]
    assert len(pd.read_csv("all.csv")) == 3


def test_a_reference_file_is_matched_by_name_and_label(run):
    reference = TABLE.sort_values("side").iloc[100:, ::-1].sample(frac=1, random_state=0)
    reference.to_csv("reference.csv", index=False)
    found = json.loads(run("divergence --p side --reference reference.csv --json").stdout)
    assert found["value"] == fl.divergence(TABLE.side, reference.side).value > 0.05


@pytest.mark.parametrize("name", ["mi", "test"])
def test_a_pattern_leaves_the_target_out(run, name):
    result = run(f"{name} --x '*' --y y --estimator gaussian --json", TABLE[["a", "b", "y"]])
    assert json.loads(result.stdout)["variables"]["x"] == ["a", "b"]
    assert "left 'y' out of --x" in result.stderr


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("rank --target price", "price"),
        ("rank --target y --max-features 2", "--method forward"),
        ("matrix --columns a", "too few columns"),
        ("entropy --x a --sigma 1 --given b", "--sigma cannot go with"),
        ("entropy --x a --n-draws 3", "needs --sigma"),
        ("divergence --p a", "--reference"),
        ("total-correlation --x a", "two columns"),
    ],
)
def test_bad_input_exits_2(run, line, cause):
    result = run(line)
    assert (result.exit_code, result.stdout) == (2, "") and cause in result.stderr


@pytest.mark.parametrize(
    "line", ["mi --x a --y y", "divergence --p a --q y", "entropy --x a --sigma 1"]
)
def test_a_gap_code_is_refused_until_a_flag_settles_it(run, line):
    table = TABLE.assign(a=TABLE.a.mask(TABLE.index % 9 == 0, -9999))
    refused = run(line, table)
    assert refused.exit_code == 2 and "--not-missing -9999" in refused.stderr
    if "sigma" not in line:
        assert run(f"{line} --not-missing -9999 --estimator gaussian", table).exit_code == 0


def test_rank_keeps_gaps_whether_empty_found_or_declared(run):
    printed = [
        run(f"rank --target y {flag}", TABLE.assign(a=TABLE.a.mask(TABLE.y > 1, mark))).stdout
        for mark, flag in ((np.nan, "--nan-policy keep"), (-9999, ""), (7, "--missing 7"))
    ]
    assert printed[0] and printed[0] == printed[1] == printed[2]


def test_columns_of_q_that_were_chosen_go_by_position(run):
    assert run("divergence --p a,b --q b,y --estimator gaussian").exit_code == 0
