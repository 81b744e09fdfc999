"""Finished work is not lost, and no output replaces another file of the command."""

import errno
import os
from pathlib import Path

import click
import pandas as pd
import pytest
from click.testing import CliRunner
from series_examples import chain

import infoflow as fl
from infoflow._cli import main

GRAPH = "graph data.csv --lags 1 --estimator gaussian --seed 0"


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(chain(100)).rename(columns={"a": "Δp"}).to_csv("data.csv", index=False)


def run(words, **options):
    return CliRunner(**options).invoke(main, words.split())


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--save absent/a.json", "does not exist"),
        ("--graphml data.csv/a", "cannot be written"),
        (f"--csv {'a' * 300}", "cannot be written"),
        ("--csv data.csv", "would replace the file of 'FILE'"),
        ("--save a --graphml ./a", "would replace the file of '--graphml'"),
        ("--save a --checkpoint a", "would replace the file of '--checkpoint'"),
    ],
    ids=lambda words: words[:20],
)
def test_a_bad_output_is_named_before_any_work(flags, message, monkeypatch):
    monkeypatch.setattr("infoflow._cli.graph.directed_information_graph", None)
    done = run(f"{GRAPH} {flags}")
    assert done.exit_code == 2 and message in done.stderr
    assert list(Path().iterdir()) == [Path("data.csv")]


def test_a_failed_write_stops_neither_the_others_nor_the_answer(monkeypatch):
    def fail(graph, path):
        raise OSError(errno.ENOSPC, "No space left")

    monkeypatch.setattr(fl.InformationGraph, "save", fail)
    done = run(f"{GRAPH} --save a.json --csv a.csv --graphml a.graphml")
    assert done.exit_code == 2 and "a.json was not written: No space left" in done.stderr
    assert "Δp -> b" in done.stdout
    assert len(pd.read_csv("a.csv")) == 6 and "Δp" in Path("a.graphml").read_text("utf-8")


def test_files_are_written_before_anything_is_printed(monkeypatch):
    monkeypatch.setattr("infoflow._cli.graph._describe", None)
    assert run(f"{GRAPH} --save a.json").exit_code == 1
    assert fl.load("a.json").nodes == ("Δp", "b", "c")


def test_a_name_that_stdout_cannot_encode_is_spelled_out():
    done = run(GRAPH, charset="cp1252")
    assert done.exit_code == 0 and r"\u0394p -> b" in done.stdout


def test_on_windows_a_pattern_of_columns_is_not_one_of_files(monkeypatch, capsys):
    Path("b.txt").touch()
    windows = type("os", (), vars(os) | {"name": "nt"})
    monkeypatch.setattr(click.core, "os", windows)
    words = "infoflow mi data.csv --x b* --y c --estimator gaussian"
    monkeypatch.setattr("sys.argv", words.split())
    main(standalone_mode=False)
    assert capsys.readouterr().out.startswith("I(b ; c)")
