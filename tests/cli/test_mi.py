import gzip
import json

import numpy as np
import pytest
from click.testing import CliRunner

import infoflow as fl
from infoflow._cli import main, mi

X, NOISE, Z = np.random.default_rng(0).normal(size=(3, 200))
Y = X + NOISE
TEXT = "x,y,z\n" + "".join(f"{x},{y},{z}\n" for x, y, z in zip(X, Y, Z, strict=True))


@pytest.fixture
def run(tmp_path):
    def invoke(*flags, text=TEXT):
        path = tmp_path / "data [1]*.csv"  # a name is never a pattern
        path.write_text(text)
        usual = ["--x", "x", "--y", "y", "--estimator", "gaussian", "--seed", "0"]
        return CliRunner().invoke(main, ["mi", str(path), *usual, *flags])

    return invoke


def test_json_is_the_librarys_result(run):
    expected = fl.mutual_information(X, Y, given={"z": Z}, estimator="gaussian", rng=0)
    assert json.loads(run("--given", "Z", "--json").stdout) == expected.to_dict()


def test_the_saved_result_is_the_printed_one(run, tmp_path):
    printed = run("--unit", "bits", "--save", str(tmp_path / "out.json")).stdout
    assert printed.startswith(f"I(x ; y) = {fl.load(tmp_path / 'out.json').value:.4f} bits")


def test_gzipped_standard_input(run):
    flags = ["mi", "-", "--x", "x", "--y", "y", "--estimator", "gaussian", "--seed", "0"]
    piped = CliRunner().invoke(main, flags, input=gzip.compress(TEXT.encode()))
    assert piped.exit_code == 0 and piped.stdout == run().stdout


def test_omitted_rows_are_counted_on_stderr(run):
    result = run("--nan-policy", "omit", text=TEXT + "NA,1,1\n1,1,NA\n")
    assert "Omitted 1 of 202" in result.stderr and "rows: 201" in result.stdout


@pytest.mark.parametrize(
    ("flags", "text", "message"),
    [
        ([], TEXT + ",1,1\n", "'x' is missing (NaN) in row 200"),
        ([], TEXT + "1,inf,1\n", "'y' is infinite (inf) in row 200"),
        ([], TEXT + "1,2\n", "line 202 has 2"),
        ([], "x,y\n1.5,2\n2.5,1\n", "too few rows"),
        ([], "x,y\n", "no rows"),
        ([], "", "empty"),
        (["--given", "zz"], TEXT, "Did you mean 'z'"),
        (["--x", ""], TEXT, "x is empty"),
        (["--discrete", "z"], TEXT, "discrete must name columns in use"),
        (["--encoding", "hex"], TEXT, "--encoding"),
        (["--encoding", "utf-16"], TEXT, "Error"),
        (["--delimiter", ""], TEXT, "--delimiter"),
        (["--header", "999"], TEXT, "--header"),
        (["--save", "absent/out.json"], TEXT, "does not exist"),
        (["--n-jobs", "0"], TEXT, "n_jobs"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_bad_input_exits_2_with_one_message(run, flags, text, message):
    result = run(*flags, text=text)
    assert (result.exit_code, result.stdout, result.stderr.count("Error:")) == (2, "", 1)
    assert message in result.stderr


def test_a_url_is_only_a_file_name_that_does_not_exist():
    result = CliRunner().invoke(main, ["mi", "file:///data.csv", "--x", "x", "--y", "y"])
    assert result.exit_code == 2 and "does not exist" in result.stderr


def test_running_out_of_memory_is_one_message(run, monkeypatch):
    monkeypatch.setattr(mi, "mutual_information", lambda *a, **k: np.empty(2**58))
    result = run()
    assert result.exit_code == 2 and "out of memory (Unable to allocate" in result.stderr
