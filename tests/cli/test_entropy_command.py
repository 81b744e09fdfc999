import json

import numpy as np
import pytest
from click.testing import CliRunner

import infoflow as fl
from infoflow._cli import main

ROWS = np.random.default_rng(0).normal(size=(50, 2)).round(3)


@pytest.fixture
def entropy(tmp_path):
    np.savetxt(tmp_path / "rows.csv", ROWS, "%.3f", ",", header="a,b", comments="")
    return lambda flags: CliRunner().invoke(
        main, ["entropy", str(tmp_path / "rows.csv"), *flags.split()]
    )


def test_json_is_the_librarys_result(entropy):
    expected = fl.smoothed_entropy({"b": ROWS[:, 1]}, sigma=0.5, n_draws=9, rng=1).to_dict()
    assert json.loads(entropy("--x b --sigma 0.5 --n-draws 9 --seed 1 --json").stdout) == expected


def test_by_default_all_columns_are_used_and_the_bounds_are_shown(entropy):
    expected, printed = fl.smoothed_entropy(ROWS, sigma=0.5, rng=1), entropy("--sigma 0.5 --seed 1")
    assert f"= {expected.value:.4f} nats" in printed.stdout
    assert "Analytic bounds: {:.4f} to {:.4f}".format(*expected.bounds) in printed.stdout


def test_a_bad_sigma_exits_2(entropy):
    result = entropy("--sigma -1")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "sigma must be a positive" in result.stderr
