import json

import numpy as np
import pytest
from click.testing import CliRunner

import infoflow as fl
from infoflow._cli import main

X, Y, Z = np.random.default_rng(0).normal(size=(3, 200))
X, Y = X + Z, Y + Z


@pytest.fixture
def run(tmp_path):
    path = tmp_path / "data.csv"
    path.write_text("x,y,z\n" + "".join(f"{x},{y},{z}\n" for x, y, z in zip(X, Y, Z, strict=True)))
    usual = ["test", str(path), "--x", "x", "--y", "y", "--seed", "0"]
    return lambda *flags: CliRunner().invoke(main, [*usual, *flags])


def test_json_is_the_librarys_result(run):
    expected = fl.independence_test(X, Y, given={"z": Z}, n_resamples=19, rng=0)
    printed = run("--given", "z", "--n-resamples", "19", "--json").stdout
    assert json.loads(printed) == expected.to_dict()


def test_the_decision_is_in_words(run):
    assert "they are dependent" in run().stdout
    assert "no dependence was found" in run("--given", "z").stdout


@pytest.mark.parametrize("flags", [("--n-resamples", "0"), ("--given", "w")])
def test_bad_input_exits_2(run, flags):
    assert run(*flags).exit_code == 2
